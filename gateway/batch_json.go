package gateway

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"io"

	"postern/message"
)

// A jsonReader reads a batch of objects: in an array, or one after another.
type jsonReader struct {
	decoder *jsontext.Decoder
	text    []byte
	shared  *draft // what the request says of every message
	entry   draft
	scratch []byte // the entry's values that had to be decoded

	index   int
	line    int // of text[counted]
	counted int
}

func readJSON(shared *draft, add addFunc) *Problem {
	text, problem := batchText(shared.body)
	if problem != nil {
		return problem
	}
	if len(bytes.TrimSpace(text)) == 0 && !shared.raw {
		return errNoLines
	}
	r := jsonReader{decoder: newDecoder(text), text: text, shared: shared, line: 1}
	for {
		var err error
		switch kind := r.decoder.PeekKind(); {
		case kind == ']' || kind == 0 || (kind == '[' && r.decoder.StackDepth() == 0):
			_, err = r.decoder.ReadToken() // 0 is the end or a fault, which this tells apart
		default:
			problem, err = r.readEntry(add)
		}
		switch {
		case err == io.EOF: //nolint:errorlint // A wrapped EOF is a batch that was cut short.
			return nil
		case err != nil:
			return r.explainSyntax(err)
		case problem != nil:
			return problem.at(r.line, r.index)
		}
	}
}

// newDecoder reads text where it lies. Repeated names are for its caller to find,
// who can say more of them.
func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
}

func (r *jsonReader) advanceTo(offset int64) {
	end := max(r.counted, min(int(offset), len(r.text)))
	r.line += bytes.Count(r.text[r.counted:end], []byte("\n"))
	r.counted = end
}

func (r *jsonReader) explainSyntax(err error) *Problem {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		r.advanceTo(syntax.ByteOffset)
		err = syntax.Err
	}
	column := r.counted - bytes.LastIndexByte(r.text[:r.counted], '\n')
	return malformed("the batch is not valid JSON at byte %d of the line (%.100v); correct it, and put bytes that are not UTF-8 in body_base64",
		column, err).at(r.line, r.index)
}

var (
	errNotObject   = malformed(`each message of batch=json is an object such as {"body":"text"}; to publish each line as it is, use batch=lines`)
	errNoEntryBody = malformed("the object has no body or body_base64; add one, or, to publish each line as it is, use batch=lines")
)

// readEntry returns what is wrong with a message, or else with its syntax.
func (r *jsonReader) readEntry(add addFunc) (*Problem, error) {
	opening, err := r.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if r.advanceTo(r.decoder.InputOffset()); opening.Kind() != '{' {
		return errNotObject, nil
	}
	r.entry, r.scratch = *r.shared, r.scratch[:0]
	d := &r.entry
	d.given, d.hasBody, d.properties.Headers, d.headerBytes = 0, false, nil, 0
	for r.decoder.PeekKind() != '}' {
		name, err := r.next()
		if err != nil {
			return nil, err
		}
		value, err := r.next()
		if err != nil {
			return nil, err
		}
		if problem := r.setMember(view(r.unquote(name)), value); problem != nil {
			return problem, nil
		}
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return nil, err
	}
	if !d.hasBody {
		return errNoEntryBody, nil
	}
	if problem := d.inherit(r.shared); problem != nil {
		return problem, nil
	}
	if problem := add(d, r.line); problem != nil {
		return problem, nil
	}
	r.index++
	return nil, nil
}

// next returns a value as a part of the text, so that it outlasts the next read.
func (r *jsonReader) next() (jsontext.Value, error) {
	value, err := r.decoder.ReadValue()
	end := int(r.decoder.InputOffset())
	return r.text[end-len(value) : end], err
}

// unquote returns what a string holds, and any other value as it is written.
func (r *jsonReader) unquote(value jsontext.Value) []byte {
	switch {
	case value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	start := len(r.scratch)
	r.scratch, _ = jsontext.AppendUnquote(r.scratch, value) // the decoder has checked it
	return r.scratch[start:]
}

func (r *jsonReader) setMember(name string, value jsontext.Value) *Problem {
	d, kind, text := &r.entry, value.Kind(), r.unquote(value)
	if kind == 'n' {
		return nil
	}
	if name == "body" {
		if kind != '"' {
			d.properties.ContentType = cmp.Or(d.properties.ContentType, jsonType)
		}
		return d.setBodyField(inEntry, text)
	}
	if _, known := fieldIndex[name]; known && name != "headers" && (kind == '{' || kind == '[') {
		return malformed("%s is a JSON object or array; send a string or a number", name)
	}
	switch name {
	case "body_base64", "body-base64":
		start := len(r.scratch)
		decoded, err := base64.RawStdEncoding.AppendDecode(r.scratch, bytes.TrimRight(text, "=\r\n"))
		if err != nil || kind != '"' {
			return malformed("%s is not a string in the standard base64 alphabet; encode the body as base64_encode or b64encode does", name)
		}
		r.scratch = decoded
		return d.setBodyField(inEntry, decoded[start:])
	case "exchange":
		problem := d.setAddress(exchangeGiven, name, &d.exchange, kind, text)
		d.exchange = ExchangeNamed(d.exchange)
		return problem
	case "routing_key", "routing-key":
		return d.setAddress(routingKeyGiven, name, &d.routingKey, kind, text)
	case "priority", "delivery_mode", "delivery-mode", "expiration", "expire":
		if kind == '0' {
			text = bytes.TrimSuffix(text, []byte(".0")) // a data frame writes a column with gaps as floats
		}
	}
	return d.set(inEntry, name, text)
}

// Bits of a fieldSet, above those of fields.
const (
	exchangeGiven fieldSet = 1 << (len(fields) + iota)
	routingKeyGiven
)

// setAddress differs from other fields in that an empty value counts: it is the
// default exchange, or the empty key.
func (d *draft) setAddress(bit fieldSet, name string, part *string, kind jsontext.Kind, value []byte) *Problem {
	switch {
	case d.given&bit != 0:
		return repeated(name, inEntry)
	case kind != '"' && kind != '0':
		return malformed("%s is %.64s; send a string", name, value)
	case len(value) > message.MaxName:
		return tooLong(name, view(value))
	}
	d.given, *part = d.given|bit, view(value)
	return nil
}

// inherit checks an entry, and gives it the request's headers that it does not set.
func (d *draft) inherit(shared *draft) *Problem {
	own := d.properties.Headers
	if len(own) == 0 {
		d.properties.Headers = shared.properties.Headers
		return d.checkOptions()
	}
	if problem := d.checkHeaders(); problem != nil {
		return problem
	}
	if len(shared.properties.Headers) > 0 {
		names := make(map[string]bool, len(own))
		for _, header := range own {
			names[header.Name] = true
		}
		for _, header := range shared.properties.Headers {
			if !names[header.Name] {
				d.properties.Headers = append(d.properties.Headers, header)
			}
		}
	}
	return d.checkOptions()
}
