package stomp

import (
	"strconv"
	"strings"

	"postern/broker"
	"postern/broker/stomp/wire"
	"postern/message"
)

const (
	prefixQueue    = "/queue/"     // a queue that is declared on first use
	prefixExisting = "/amq/queue/" // one that must exist
	prefixTopic    = "/topic/"
	prefixExchange = "/exchange/"
	prefixTemp     = "/temp-queue/"  // in reply-to: a private queue for replies
	prefixReply    = "/reply-queue/" // that queue, as its repliers see it

	topicExchange = "amq.topic"
)

// A destination's strings may share a frame's memory.
type destination struct {
	prefix        string
	exchange, key string // the key of a queue is its name
}

func (d destination) isQueue() bool { return d.exchange == "" && d.prefix != prefixExchange }

var (
	escapeSlashes   = strings.NewReplacer("/", "%2F").Replace
	unescapeSlashes = strings.NewReplacer("%2F", "/").Replace
)

func destinationOf(frame *wire.Frame) (d destination, _ error) {
	text, ok := frame.Lookup("destination")
	if !ok {
		return d, refuse("Missing destination", "%q must include a 'destination' header", frame.Command)
	}
	for _, prefix := range [...]string{prefixQueue, prefixExisting, prefixTopic, prefixExchange, prefixReply, prefixTemp} {
		if d.key, ok = strings.CutPrefix(text, prefix); ok {
			d.prefix = prefix
			break
		}
	}
	valid := d.key != ""
	switch d.prefix {
	case "":
		return d, refuse("Unknown destination", "'%.300s' is not a valid destination.\nValid destination types are: "+
			"/temp-queue, /exchange, /topic, /queue, /amq/queue, /reply-queue/.", text)
	case prefixTemp:
		return d, refuse("Invalid destination", "'%.300s' is not a valid destination for '%s'; use it in reply-to", text, frame.Command)
	case prefixExchange:
		d.exchange, d.key, _ = strings.Cut(d.key, "/")
	case prefixTopic:
		d.exchange = topicExchange
	}
	valid = valid && (d.prefix == prefixReply || !strings.Contains(d.key, "/"))
	if strings.Contains(text, "%2F") {
		d.exchange, d.key = unescapeSlashes(d.exchange), unescapeSlashes(d.key)
	}
	if !valid || len(d.exchange) > message.MaxName || len(d.key) > message.MaxName {
		return d, refuse("Invalid destination", "'%.300s' is not a valid destination: a name has 1 to %d bytes, with each / written as %%2F",
			text, message.MaxName)
	}
	return d, nil
}

// appendDestination appends the header that says where a message was sent.
func (e *encoder) appendDestination(dst []byte, m message.Message) []byte {
	switch exchange, key := m.Exchange(), escapeSlashes(m.RoutingKey()); {
	case exchange == "":
		return e.version.AppendHeader(dst, "destination", prefixQueue, key)
	case exchange == topicExchange:
		return e.version.AppendHeader(dst, "destination", prefixTopic, key)
	case key == "":
		return e.version.AppendHeader(dst, "destination", prefixExchange, escapeSlashes(exchange))
	default:
		return e.version.AppendHeader(dst, "destination", prefixExchange, escapeSlashes(exchange), "/", key)
	}
}

// queueArguments are the headers that become a queue's arguments, and whether
// each is a number.
var queueArguments = map[string]bool{
	"x-expires": true, "x-message-ttl": true, "x-max-length": true, "x-max-length-bytes": true, "x-max-priority": true,
	"x-delivery-limit": true, "x-dead-letter-exchange": false, "x-dead-letter-routing-key": false, "x-overflow": false,
	"x-queue-type": false,
}

// queueSpec returns the queue that a frame's headers make of the defaults.
func queueSpec(frame *wire.Frame, spec broker.QueueSpec) (broker.QueueSpec, error) {
	spec.Name = strings.Clone(spec.Name)
	for name, flag := range map[string]*bool{"durable": &spec.Durable, "auto-delete": &spec.AutoDelete, "exclusive": &spec.Exclusive} {
		if value, ok := frame.Lookup(name); ok {
			*flag = isTrue(value)
		}
	}
	for _, h := range frame.Headers {
		numeric, known := queueArguments[h.Name]
		if _, repeated := spec.Arguments.Get(h.Name); !known || repeated {
			continue
		}
		var value any = strings.Clone(h.Value)
		if numeric {
			var err error
			if value, err = number(h, 63); err != nil {
				return spec, err
			}
		}
		spec.Arguments = append(spec.Arguments, message.Field{Name: strings.Clone(h.Name), Value: value})
	}
	return spec, nil
}

func number(h wire.Header, bits int) (int64, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(h.Value), 10, bits)
	if err != nil {
		return 0, refuse("Invalid header", "'%s' is %.40q; it must be a whole number from 0 to %d", h.Name, h.Value, uint64(1)<<bits-1)
	}
	return int64(n), nil
}
