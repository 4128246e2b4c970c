package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"strconv"
)

const (
	// batchBytes bounds a batch, unless one line is longer.
	batchBytes = 1 << 20
	// maxMessage is the most that is held in memory. No broker takes more.
	maxMessage = 512 << 20
)

var errTooLong = errors.New("the message is over 512 MiB; split it")

// An Input is what to publish.
type Input struct {
	// Paths name files, and "-" names Stdin.
	Paths []string
	Stdin io.Reader
	// BatchLines is how many lines go in a request, each as a message. With 0,
	// each file is one message.
	BatchLines int
}

// PublishInput publishes in order, and stops at a failure.
func (p *Publisher) PublishInput(ctx context.Context, input Input) error {
	size, err := input.size()
	if err != nil {
		return err
	}
	p.Console.begin(size)
	defer p.Console.end()
	for _, path := range input.Paths {
		if err := p.publishFile(ctx, input, path); err != nil {
			return err
		}
	}
	return nil
}

// size finds a misspelt name before anything is sent. It returns 0 for a stream.
func (input Input) size() (total int64, _ error) {
	var stream bool
	for _, path := range input.Paths {
		if path == "-" {
			stream = true
			continue
		}
		file, err := os.Stat(path)
		if err != nil {
			return 0, fmt.Errorf("%w; nothing was published", err)
		}
		if file.IsDir() {
			return 0, fmt.Errorf("%s is a directory; name the files in it", path)
		}
		total, stream = total+file.Size(), stream || !file.Mode().IsRegular()
	}
	if stream {
		return 0, nil
	}
	return total, nil
}

func (p *Publisher) publishFile(ctx context.Context, input Input, path string) (err error) {
	name, content := "standard input", input.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		name, content = path, file
	}
	if input.BatchLines > 0 {
		err = p.publishLines(ctx, content, input.BatchLines)
	} else {
		err = p.publishWhole(ctx, content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// publishWhole reads first, because the server drops an upload that stalls as a pipe may.
func (p *Publisher) publishWhole(ctx context.Context, r io.Reader) error {
	body, err := io.ReadAll(io.LimitReader(r, maxMessage+1))
	if err != nil {
		return err
	}
	if len(body) > maxMessage {
		return errTooLong
	}
	if err := p.Publish(ctx, body); err != nil {
		return err
	}
	p.Console.advance(1, "files", len(body))
	return nil
}

// publishLines leaves blank lines, CRLF and byte-order marks to the server.
func (p *Publisher) publishLines(ctx context.Context, r io.Reader, batchLines int) error {
	query := maps.Clone(p.query)
	if !query.Has("batch") {
		query.Set("batch", "lines")
	}
	batches, first := bufio.NewScanner(r), 1
	batches.Buffer(make([]byte, batchBytes), maxMessage)
	batches.Split(wholeLines(batchLines))
	for batches.Scan() && batches.Err() == nil { // after a failed read comes half a line
		batch := batches.Bytes()
		lines := bytes.Count(batch[:len(batch)-1], []byte("\n")) + 1
		if f := p.post(ctx, query, batch); f != nil {
			return f.inLines(first, first+lines-1)
		}
		first += lines
		p.Console.advance(lines, "lines", len(batch))
	}
	err := batches.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = errTooLong
	}
	if err != nil {
		return fmt.Errorf("line %d: %w; every line before it was published", first, err)
	}
	return nil
}

// wholeLines splits off as many lines as have arrived, up to the limits. It
// never waits for more, so a line from a slow pipe goes out at once.
func wholeLines(limit int) bufio.SplitFunc {
	searched := 0 // bytes known to hold no line end
	return func(data []byte, atEOF bool) (end int, batch []byte, _ error) {
		for range limit {
			length := bytes.IndexByte(data[searched:], '\n') + 1
			if length == 0 || (end > 0 && searched+length > batchBytes) {
				break
			}
			end, searched = searched+length, searched+length
		}
		if end == 0 && atEOF {
			end = len(data)
		}
		if end == 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return end, data[:end], nil
	}
}

var placeInBatch = regexp.MustCompile(`line (\d+) \(index \d+\)`)

// inLines tells of a batch's failure by the input's own line numbers.
func (f *failure) inLines(first, last int) error {
	cause := placeInBatch.ReplaceAllStringFunc(f.cause, func(place string) string {
		line, _ := strconv.Atoi(placeInBatch.FindStringSubmatch(place)[1])
		return "line " + strconv.Itoa(first+line-1)
	})
	published := "None of its lines was published"
	switch {
	case f.doubtful && first == 1:
		published = fmt.Sprintf("Perhaps some of lines 1 to %d were published, and none after", last)
	case f.doubtful:
		published = fmt.Sprintf("Everything before line %d was published, and perhaps some of lines %[1]d to %d", first, last)
	case first > 1:
		published = fmt.Sprintf("Everything before line %d was published, and nothing from there on", first)
	}
	return errors.New(cause + "\n" + published)
}
