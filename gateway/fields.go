package gateway

import (
	"strings"

	"postern/message"
)

// A place is where in a request a field stood.
type place string

const (
	inQuery place = "query parameter"
	inForm  place = "form field"
	inEntry place = "name" // in an object of a JSON batch
)

// A fieldSet has a bit for each entry of fields.
type fieldSet uint32

type field struct {
	name string
	// set is given a value that is not empty.
	set func(d *draft, name, value string) *Problem
}

// fields are the properties and options that a request may carry.
var fields = [...]field{
	{"app_id", text(func(p *message.Properties) *string { return &p.AppID })},
	{"content_encoding", text(func(p *message.Properties) *string { return &p.ContentEncoding })},
	{"content_type", text(func(p *message.Properties) *string { return &p.ContentType })},
	{"correlation_id", text(func(p *message.Properties) *string { return &p.CorrelationID })},
	{"reply_to", text(func(p *message.Properties) *string { return &p.ReplyTo })},
	{"type", text(func(p *message.Properties) *string { return &p.Type })},
	{"user_id", text(func(p *message.Properties) *string { return &p.UserID })},
	{"message_id", text(func(p *message.Properties) *string { return &p.MessageID })},
	{"delivery_mode", (*draft).setDeliveryMode},
	{"priority", (*draft).setPriority},
	{"timestamp", (*draft).setTimestamp},
	{"expiration", (*draft).setExpiration},
	{"headers", (*draft).setHeaders},
	{"routing_key", (*draft).setRoutingKey},
	{"mandatory", flag(func(d *draft) *bool { return &d.mandatory })},
	{"declare", flag(func(d *draft) *bool { return &d.declare })},
	{"raw", flag(func(d *draft) *bool { return &d.raw })},
	{"delay", (*draft).setDelay},
	{"reply", (*draft).setReply},
	{"batch", (*draft).setBatch},
}

// fieldIndex finds a field under each of its spellings.
var fieldIndex = func() map[string]int {
	index := map[string]int{}
	for i, f := range fields {
		index[f.name] = i
		index[strings.ReplaceAll(f.name, "_", "-")] = i
	}
	index["expire"] = index["expiration"] // statelessd's name
	return index
}()

// set takes in one form field or query parameter.
func (d *draft) set(where place, name string, value []byte) *Problem {
	if name == "body" {
		return d.setBodyField(where, value)
	}
	i, known := fieldIndex[name]
	switch {
	case !known && (strings.HasPrefix(name, "headers[") || strings.HasPrefix(name, "headers.")):
		return d.setHeader(name, view(value))
	case !known:
		return unknownField(where, name)
	case len(value) == 0:
		return nil
	case d.given&(1<<i) != 0:
		return repeated(fields[i].name, where)
	case where == inForm && name == "raw":
		return malformed("raw cannot be a form field; add ?raw=true to the URL")
	case where == inEntry && isForWholeRequest(name):
		return malformed("%s is for the request as a whole; put it in the URL", name)
	}
	d.given |= 1 << i
	return fields[i].set(d, fields[i].name, view(value))
}

func (d *draft) setBodyField(where place, value []byte) *Problem {
	if where == inQuery {
		return malformed("body cannot be a query parameter; send it as the request's content or as a form field")
	}
	if d.hasBody {
		return repeated("body", where)
	}
	d.body, d.hasBody = value, true
	return nil
}

func isForWholeRequest(name string) bool { return name == "raw" || name == "batch" || name == "reply" }

func repeated(name string, where place) *Problem {
	if where == inEntry {
		return malformed("%s is given more than once in the object; give it once", name)
	}
	return malformed("%s is given more than once; give it once, in the form or in the query", name)
}

// isNestedBody recognises what PHP's http_build_query makes of an array in body.
func isNestedBody(name string) bool { return strings.HasPrefix(name, "body[") }

func unknownField(where place, name string) *Problem {
	if isNestedBody(name) {
		return malformed("%.64q is a nested field, but body must be one string; encode it first, as with json_encode", name)
	}
	names := make([]string, 0, len(fields))
	for _, f := range fields {
		if where != inEntry || !isForWholeRequest(f.name) {
			names = append(names, f.name)
		}
	}
	if where == inEntry {
		return malformed("unknown name %.64q; to publish each line as it is, use batch=lines; otherwise use one of body, body_base64, exchange, %s",
			name, strings.Join(names, ", "))
	}
	return malformed("unknown %s %.64q; if it is part of a value, write the & before it as %%26 (curl --data-urlencode); "+
		"otherwise use one of %s", where, name, strings.Join(names, ", "))
}

func text(property func(*message.Properties) *string) func(*draft, string, string) *Problem {
	return func(d *draft, _, value string) *Problem {
		*property(&d.properties) = value // encoding checks the length
		return nil
	}
}

func flag(option func(*draft) *bool) func(*draft, string, string) *Problem {
	return func(d *draft, name, value string) *Problem {
		switch {
		case value == "1" || equalFold(value, "true"):
			*option(d) = true
		case value == "0" || equalFold(value, "false"):
			*option(d) = false
		default:
			return malformed("%s is %.64q; use true, false, 1 or 0", name, value)
		}
		return nil
	}
}
