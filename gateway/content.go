package gateway

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
)

// A format says how a request's content holds the message.
type format int

const (
	verbatim format = iota
	urlEncoded
	multipartForm
)

const (
	jsonType       = "application/json"
	urlEncodedType = "application/x-www-form-urlencoded"
	byteOrderMark  = "\ufeff"
	sendVerbatim   = "to publish the bytes as sent, set another Content-Type or add ?raw=true"
)

func (d *draft) formatOf(contentType string) format {
	mediaType, _, _ := strings.Cut(contentType, ";")
	switch mediaType = strings.TrimSpace(mediaType); {
	case d.raw:
		return verbatim
	case equalFold(mediaType, urlEncodedType):
		return urlEncoded
	case equalFold(mediaType, "multipart/form-data"):
		return multipartForm
	default:
		return verbatim
	}
}

func equalFold(a, b string) bool { return len(a) == len(b) && (a == b || strings.EqualFold(a, b)) }

// contentLimit returns the most content that can hold a message, or a batch, within the limits.
func (d *draft) contentLimit(f format) int {
	const escapeGrowth, framing = 3, 64 << 10
	options, size := d.options, d.options.MaxBody
	if d.batch != single {
		size = options.MaxBatch
	}
	switch f {
	case urlEncoded:
		size = escapeGrowth*(size+options.MaxProperties) + framing
	case multipartForm:
		size += options.MaxProperties + framing
	case verbatim:
	}
	return min(size, options.MaxInFlight/2)
}

func (d *draft) contentTooLarge() *Problem {
	if d.batch == single {
		return bodyTooLarge(d.options)
	}
	return problemf(TooLarge, "the batch is over the limit of %d bytes; split it", min(d.options.MaxBatch, d.options.MaxInFlight/2))
}

// readContent finds the body and any fields in content, which it may overwrite.
func (d *draft) readContent(f format, request *Request, content []byte) *Problem {
	switch {
	case d.batch != single && isEncoded(request):
		return errEncodedBatch
	case d.raw:
	case len(content) == 0:
		return malformed("the request has no content; send the message as the content or in a body field, " +
			"or for an empty message send body= or add ?raw=true")
	case f == multipartForm:
		return d.readMultipart(request, content)
	case looksMultipart(content):
		return malformed("the content is a multipart form, but its Content-Type is %.64q; let the client set that header "+
			"(PHP curl sends an array as multipart: pass a string instead), or add ?raw=true", request.ContentType)
	case f == urlEncoded:
		return d.readURLEncoded(request, content)
	}
	d.setBody(content, request.ContentType, request.ContentEncoding)
	return nil
}

// readURLEncoded cannot trust the type: curl and PHP put it on any string.
func (d *draft) readURLEncoded(request *Request, content []byte) *Problem {
	text := bytes.TrimPrefix(content, []byte(byteOrderMark))
	switch {
	case d.batch == linesBatch && !bytes.ContainsAny(content, "\r\n"):
		return errNoNewline
	case d.batch == linesBatch, d.batch == jsonBatch && opensAsJSON(text):
		d.setBody(content, "", "")
		return nil
	case opensAsJSON(text) && json.Valid(text):
		d.setBody(content, jsonType, request.ContentEncoding)
		return nil
	case bytes.IndexByte(content, '=') < 0:
		d.setBody(content, "", request.ContentEncoding)
		return nil
	case isEncoded(request):
		return errEncodedForm
	case opensAsJSON(text): // no field has such a name
		return malformed("the content is sent as a form, and is neither one nor valid JSON (%s); correct it, or, %s", jsonFault(text), sendVerbatim)
	}
	var first *Problem
	for name, value := range formFields(content) {
		if first == nil {
			first = d.set(inForm, view(name), value)
		}
		if first != nil && (d.hasBody || view(name) == "body" || isNestedBody(view(name))) {
			return first
		}
	}
	// With no body this is hardly a form, so what is wrong with a field is beside the point.
	switch {
	case d.hasBody:
		return nil
	case d.batch == jsonBatch:
		return errNoJSONBatch
	case len(content) > d.options.MaxBody:
		return d.contentTooLarge()
	default:
		return errNoBody
	}
}

var (
	errNoBody    = malformed("the form has no body field; put the message in one, or, %s", sendVerbatim)
	errNoNewline = malformed("batch=lines was sent as a form with no line end in it, as curl -d @file strips them; use --data-binary @file, " +
		"or end the last line, or give batch as a form field beside body")
	errNoJSONBatch = malformed("the content is neither a JSON batch nor a form with a body field; " +
		"send UTF-8 that opens with [ or {, with no comment or other text before it")
	errEncodedBatch = malformed("a batch cannot have a Content-Encoding; send it as it is, and use content_encoding for the messages' property")
	errEncodedForm  = malformed("a form cannot have a Content-Encoding; use the content_encoding field, or, %s", sendVerbatim)
)

func isEncoded(request *Request) bool {
	return request.ContentEncoding != "" && !equalFold(request.ContentEncoding, "identity")
}

// opensAsJSON reports whether text begins as an object or an array does.
func opensAsJSON(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// jsonFault says what is wrong with text that is not valid JSON, and where.
func jsonFault(text []byte) string {
	decoder := newDecoder(text)
	_, err := decoder.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprintf("%.100v, at byte %d", syntax.Err, syntax.ByteOffset+1)
	}
	return fmt.Sprintf("more follows its end, at byte %d", decoder.InputOffset()+1)
}

// looksMultipart reports whether content opens with a boundary and the headers of a form's part.
func looksMultipart(content []byte) bool {
	if !bytes.HasPrefix(content, []byte("--")) {
		return false
	}
	head, _, complete := bytes.Cut(content[:min(len(content), 2048)], []byte("\r\n\r\n"))
	return complete && bytes.Contains(bytes.ToLower(head), []byte("\r\ncontent-disposition: form-data"))
}

func (d *draft) readMultipart(request *Request, content []byte) *Problem {
	if isEncoded(request) {
		return errEncodedForm
	}
	_, parameters, _ := mime.ParseMediaType(request.ContentType)
	boundary := parameters["boundary"]
	if boundary == "" {
		return malformed("the Content-Type multipart/form-data has no boundary; let the client set that header, and add no other")
	}
	// The library takes a form that ends inside a part's headers for a whole one.
	if bytes.LastIndex(content, []byte("--"+boundary+"--")) < 0 {
		return malformed("the multipart form has no closing boundary; check that it is whole, and that its boundary matches the Content-Type")
	}
	parts := multipart.NewReader(bytes.NewReader(content), boundary)
	// A value is never longer than the content that the reader has already
	// copied out, so the values can take the content's place.
	values := content[:0]
	var bodyType string
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a form that was cut short.
			break
		}
		start := len(values)
		if err == nil {
			values, err = appendAll(values, part)
		}
		if err != nil {
			return malformed("the multipart form does not parse (%.100q); check that its boundary matches the Content-Type", err)
		}
		if problem := d.set(inForm, part.FormName(), values[start:]); problem != nil {
			return problem
		}
		if part.FormName() == "body" {
			bodyType = part.Header.Get("Content-Type")
		}
	}
	if !d.hasBody {
		return errNoBody
	}
	d.setBody(d.body, bodyType, "")
	return nil
}

// appendAll reads r to its end into the spare capacity of dst, which must be enough.
func appendAll(dst []byte, r io.Reader) ([]byte, error) {
	for {
		n, err := r.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
		if errors.Is(err, io.EOF) {
			return dst, nil
		} else if err != nil {
			return nil, err
		}
	}
}
