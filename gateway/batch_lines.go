package gateway

import (
	"bytes"
	"strings"
)

// An addFunc takes a message that began at a line of a batch. It keeps nothing of the draft.
type addFunc func(d *draft, line int) *Problem

var (
	errUTF16      = malformed("the batch is UTF-16; save it as UTF-8")
	errReturnOnly = malformed("the lines of the batch end in a carriage return alone; end them in LF or CRLF")
	errNoLines    = malformed("the batch has only blank lines; send a message on each line, or add ?raw=true to allow an empty batch")
)

// batchText returns a batch without its byte-order mark.
func batchText(body []byte) ([]byte, *Problem) {
	if bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff")) {
		return nil, errUTF16
	}
	return bytes.TrimPrefix(body, []byte(byteOrderMark)), nil
}

// readLines makes a message of each line of the draft's body that is not blank.
func readLines(d *draft, add addFunc) *Problem {
	text, problem := batchText(d.body)
	if problem != nil {
		return problem
	}
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(text, "\r"), '\r') >= 0 {
		return errReturnOnly
	}
	index := 0
	for line := 1; len(text) > 0; line++ {
		d.body, text, _ = bytes.Cut(text, []byte("\n"))
		if d.body = bytes.TrimRight(d.body, "\r"); isBlank(d.body) {
			continue
		}
		if problem := add(d, line); problem != nil {
			return problem.at(line, index)
		}
		index++
	}
	if index == 0 && !d.raw {
		return errNoLines
	}
	return nil
}

func isBlank(line []byte) bool {
	return len(line) == 0 || (line[0] <= ' ' && len(bytes.TrimLeft(line, " \t")) == 0)
}

// typeOfLines returns the content type of each line of a text that has this one.
func typeOfLines(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	switch strings.ToLower(strings.TrimSpace(mediaType)) {
	case "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines", "application/jsonlines":
		return jsonType
	case urlEncodedType:
		return ""
	}
	return contentType
}
