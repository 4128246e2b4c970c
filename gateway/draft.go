package gateway

import (
	"cmp"
	"strings"
	"time"

	"postern/message"
	"postern/pool"
)

// A draft gathers a message from the parts of a request. Its body and strings,
// the message id apart, point into buffers that the next request reuses.
type draft struct {
	options *Options

	exchange   string
	routingKey string
	properties message.Properties
	body       []byte
	hasBody    bool

	mandatory bool
	declare   bool
	raw       bool

	given       fieldSet
	headerBytes int // a lower bound, to stop early on a flood of headers
}

// start takes in all that is known before the content is read. It overwrites query.
func (d *draft) start(options *Options, request *Request, query []byte) *Problem {
	d.options, d.exchange, d.routingKey = options, request.Exchange, request.RoutingKey
	d.mandatory = !options.AllowUnroutable
	d.properties.DeliveryMode = message.Persistent
	switch {
	case len(d.exchange) > message.MaxName:
		return tooLong("the exchange", d.exchange)
	case len(d.routingKey) > message.MaxName:
		return tooLong("the routing key", d.routingKey)
	case request.IdempotencyKey != "":
		return unsupported("the Idempotency-Key header")
	}
	for name, value := range formFields(query) {
		if problem := d.set(inQuery, view(name), value); problem != nil {
			return problem
		}
	}
	return nil
}

// finish checks the draft as a whole, and fills in what the caller left out.
func (d *draft) finish(request *Request, now time.Time) *Problem {
	switch {
	case len(d.body) > d.options.MaxBody:
		return bodyTooLarge(d.options)
	case d.declare && d.exchange != "":
		return malformed("declare works only on the default exchange, not on %q; publish to /{vhost}/-/{queue}, or leave it out", d.exchange)
	case d.declare && (d.routingKey == "" || strings.ContainsAny(d.routingKey, "\r\n")):
		// A broker would make up a name, or drop the line break, and the key would miss the queue.
		return malformed("declare needs a routing key, with no line break, to name the queue; publish to /{vhost}/-/{queue}")
	}
	p := &d.properties
	if p.MessageID == "" {
		p.MessageID = newMessageID(now)
	}
	if p.Present&message.HasTimestamp == 0 {
		p.Timestamp = message.Timestamp(now.Unix())
	}
	d.defaultHeader("traceparent", request.TraceParent)
	d.defaultHeader("tracestate", request.TraceState)
	return checkHeaders(p.Headers)
}

// checkSupport refuses what the destination cannot do.
func (d *draft) checkSupport(destination pool.Destination) *Problem {
	switch {
	case destination != pool.Outbox:
	case d.declare:
		return problemf(Unsupported, "declare does not work through the outbox; declare the queue on the upstream broker")
	case d.properties.UserID != "":
		return problemf(Unsupported, "user_id does not work through the outbox, which forwards under its own login; use app_id or a header")
	}
	return nil
}

func (d *draft) defaultHeader(name, value string) {
	if value == "" {
		return
	}
	if _, given := d.properties.Headers.Get(name); !given {
		d.properties.Headers = append(d.properties.Headers, message.Field{Name: name, Value: value})
	}
}

// setBody takes the body, and what describes it unless a field does.
func (d *draft) setBody(body []byte, contentType, contentEncoding string) {
	d.body, d.hasBody = body, true
	d.properties.ContentType = cmp.Or(d.properties.ContentType, contentType)
	d.properties.ContentEncoding = cmp.Or(d.properties.ContentEncoding, contentEncoding)
}

func (d *draft) appendProperties(dst []byte) (message.RawProperties, *Problem) {
	properties, err := d.properties.Append(dst)
	if err != nil {
		return nil, malformed("%v; shorten it", err)
	}
	if len(properties) > d.options.MaxProperties {
		return nil, propertiesTooLarge(d.options)
	}
	return properties, nil
}

func tooLong(what, value string) *Problem {
	return malformed("%s is %d bytes long; shorten it to %d", what, len(value), message.MaxName)
}

func bodyTooLarge(options *Options) *Problem {
	return problemf(TooLarge, "the message is over the limit of %d bytes; send a smaller one, or a reference to the data", options.MaxBody)
}

func propertiesTooLarge(options *Options) *Problem {
	return problemf(TooLarge, "the properties and headers are over the limit of %d bytes; move the data into the body", options.MaxProperties)
}

func unsupported(what string) *Problem {
	return problemf(Unsupported, "this version of Postern does not support %s; leave it out", what)
}
