package management

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"postern/broker/definitions"
	"postern/message"
)

const (
	maxBodySize = 1 << 20
	// contentCopies is what a byte of content costs, in a growing buffer and decoded.
	contentCopies = 4
)

// read returns the content, which may be limit bytes long.
func (r *request) read(limit int) ([]byte, error) {
	tooLarge := &refusal{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the content may be %d bytes at most", limit)}
	if r.ContentLength > int64(limit) {
		return nil, tooLarge
	}
	const step = 64 << 10
	var content bytes.Buffer
	for {
		_, err := io.CopyN(&content, r.Body, step)
		switch {
		case content.Len() > limit:
			return nil, tooLarge
		case errors.Is(err, io.EOF):
			return content.Bytes(), nil
		case err != nil:
			return nil, badRequest("the content was cut short or came too slowly; send it again")
		}
		if err := r.reserve(contentCopies * step); err != nil {
			return nil, err
		}
		// This fails only on a connection that has no deadlines to move.
		_ = http.NewResponseController(r.writer).SetReadDeadline(time.Now().Add(r.server.options.StallTimeout))
	}
}

// decode reads a JSON object into a struct. No content is the same as {}.
func (r *request) decode(into any, options ...jsonv2.Options) error {
	return r.decodeUpTo(maxBodySize, into, options...)
}

func (r *request) decodeUpTo(limit int, into any, options ...jsonv2.Options) error {
	content, err := r.read(limit)
	if err != nil || len(content) == 0 {
		return err
	}
	return unmarshal(content, into, options...)
}

// tolerant reads as encoding/json does, but its errors say where the fault is.
var tolerant = jsonv2.JoinOptions(json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false))

// errWrongKind is for an UnmarshalJSON whose type is in kindNames.
var errWrongKind = errors.New("wrong kind of value")

// unmarshal never passes on the decoder's own text, which may quote a password.
func unmarshal(content []byte, into any, options ...jsonv2.Options) error {
	if !utf8.Valid(content) { // encoding/json would replace the bytes without a word
		return badRequest("the content is not UTF-8; send a binary payload as base64")
	}
	err := jsonv2.Unmarshal(content, into, tolerant, jsonv2.JoinOptions(options...))
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return badRequest("not_json: the fault is at byte %d", fault.ByteOffset+1)
	}
	mismatch, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok {
		return err
	}
	path := strings.Join(slices.Collect(mismatch.JSONPointer.Tokens()), ".")
	switch cause := mismatch.Err; {
	case errors.Is(cause, jsonv2.ErrUnknownName):
		return badRequest("there is no member %.64q", path)
	case cause != nil && !errors.Is(cause, errWrongKind) && !errors.Is(cause, strconv.ErrRange):
		return badRequest("%v", cause) // It is from one of our own types.
	case mismatch.JSONPointer == "":
		return badRequest("the content must be a JSON object")
	}
	return badRequest("%.300s must be %s", path, kindNames[mismatch.GoType.Kind()])
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int64: "a whole number", reflect.String: "a string",
	reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object", reflect.Float64: "made of numbers that fit 64 bits",
}

// required refuses a body in which one of these members, by name, is nil.
func required(members object) error {
	for _, m := range members {
		if reflect.ValueOf(m.value).IsNil() {
			return badRequest("%q is missing; add it", m.name)
		}
	}
	return nil
}

// A flag and a number may be in quotes, as rabbitmqadmin sends them so.
type (
	flag   bool
	number int64
)

func (f *flag) UnmarshalJSON(data []byte) error {
	switch strings.Trim(string(data), `"`) {
	case "true":
		*f = true
	case "false", "null":
	default:
		return errWrongKind
	}
	return nil
}

func (n *number) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	const exactInFloat = 1 << 53
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil || value != math.Trunc(value) || math.Abs(value) > exactInFloat {
		return errWrongKind
	}
	*n = number(value)
	return nil
}

// A table is a field table that can go on the wire.
type table struct{ message.Table }

func (t *table) UnmarshalJSON(data []byte) (err error) {
	if !bytes.HasPrefix(data, []byte("{")) && !isNothing(data) {
		return errWrongKind
	}
	if t.Table, err = definitions.ReadArguments(data); err == nil {
		_, err = t.Append(nil)
	}
	return err
}

// isNothing is true of null, and of the [] that PHP writes for an empty object.
func isNothing(data []byte) bool {
	var list []json.RawMessage
	return json.Unmarshal(data, &list) == nil && len(list) == 0
}
