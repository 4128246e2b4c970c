package gateway

import (
	"cmp"
	"strings"
	"time"

	"postern/message"
	"postern/pool"
)

// A draft gathers a message from the parts of a request. Its body and strings
// point into buffers that the next request reuses.
type draft struct {
	options     *Options
	destination pool.Destination

	exchange   string
	routingKey string
	properties message.Properties
	trace      message.Table // headers that differ from one try to the next
	body       []byte
	hasBody    bool

	mandatory bool
	declare   bool
	raw       bool
	batch     batchFormat
	delay     delay
	reply     time.Duration

	given       fieldSet
	headerBytes int // a lower bound, to stop early on a flood of headers
}

// ExchangeNamed returns the exchange that a caller means by a name.
func ExchangeNamed(name string) string {
	if name == "-" || name == "amq.default" {
		return ""
	}
	return name
}

// start takes in all that is known before the content is read. It overwrites query.
func (d *draft) start(g *Gateway, request *Request, query []byte) *Problem {
	d.options, d.destination = &g.options, g.destination
	d.exchange, d.routingKey = request.Exchange, request.RoutingKey
	d.mandatory = !g.options.AllowUnroutable
	d.properties.DeliveryMode = message.Persistent
	switch {
	case len(d.exchange) > message.MaxName:
		return tooLong("the exchange", d.exchange)
	case len(d.routingKey) > message.MaxName:
		return tooLong("the routing key", d.routingKey)
	}
	if request.TraceParent != "" {
		d.trace = append(d.trace, message.Field{Name: "traceparent", Value: request.TraceParent})
	}
	if request.TraceState != "" {
		d.trace = append(d.trace, message.Field{Name: "tracestate", Value: request.TraceState})
	}
	for name, value := range formFields(query) {
		if problem := d.set(inQuery, view(name), value); problem != nil {
			return problem
		}
	}
	return nil
}

// check looks at the request's fields together. An object of a JSON batch can
// still change them, so there the options are checked for each.
func (d *draft) check(keyed bool) *Problem {
	if problem := d.checkReply(keyed); problem != nil {
		return problem
	}
	if d.batch != single && len(d.body) > d.options.MaxBatch {
		return d.contentTooLarge()
	}
	if problem := d.checkHeaders(); problem != nil || d.batch == jsonBatch {
		return problem
	}
	return d.checkOptions()
}

// checkOptions refuses those that contradict each other, or that the destination lacks.
func (d *draft) checkOptions() *Problem {
	outbox := d.destination == pool.Outbox
	switch {
	case d.declare && outbox:
		return problemf(Unsupported, "declare does not work through the outbox; declare the queue on the upstream broker")
	case d.properties.UserID != "" && outbox:
		return problemf(Unsupported, "user_id does not work through the outbox, which forwards under its own login; use app_id or a header")
	case d.delay.text != "" && d.destination == pool.Upstream:
		return problemf(Unsupported, "delay needs a disk, and this gateway keeps nothing; start it with --outbox, or leave delay out")
	case d.declare && d.exchange != "":
		return malformed("declare works only on the default exchange, not on %q; publish to /{vhost}/-/{queue}, or leave it out", d.exchange)
	case d.declare && (d.routingKey == "" || strings.ContainsAny(d.routingKey, "\r\n")):
		// A broker would make up a name, or drop the line break, and the key would miss the queue.
		return malformed("declare needs a routing key, with no line break, to name the queue; publish to /{vhost}/-/{queue}")
	}
	return nil
}

// setBody takes the body, and what describes it unless a field does.
func (d *draft) setBody(body []byte, contentType, contentEncoding string) {
	switch d.batch {
	case linesBatch:
		contentType = typeOfLines(contentType)
	case jsonBatch:
		contentType, contentEncoding = "", ""
	case single:
	}
	d.body, d.hasBody = body, true
	d.properties.ContentType = cmp.Or(d.properties.ContentType, contentType)
	d.properties.ContentEncoding = cmp.Or(d.properties.ContentEncoding, contentEncoding)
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
