package stomp

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"postern/broker"
	"postern/broker/stomp/wire"
	"postern/message"
)

// A consumer's tag is one of these, and the subscription's id or, in STOMP 1.0,
// where there may be none, its destination.
const (
	tagOfID          = "T_"
	tagOfDestination = "Q_"
)

const maxSubscriptions = 4096

type subscription struct {
	cumulative bool   // ack:client
	ownQueue   string // that was made for it, or empty
}

func tagOf(frame *wire.Frame) (tag string, ok bool) {
	if id, ok := frame.Lookup("id"); ok {
		return tagOfID + id, true
	}
	destination, ok := frame.Lookup("destination")
	return tagOfDestination + destination, ok
}

func (s *session) subscribe(frame *wire.Frame) error {
	from, err := destinationOf(frame)
	if err != nil {
		return err
	}
	spec, sub, err := consumerOf(frame)
	switch {
	case err != nil:
		return err
	case s.subscriptions[spec.Tag] != nil:
		return refuse("Duplicated subscription identifier", "A subscription identified by '%.300s' already exists.", spec.Tag)
	case len(s.subscriptions) == maxSubscriptions:
		return refuse("Too many subscriptions", "A session may have at most %d subscriptions", maxSubscriptions)
	case from.prefix == prefixQueue:
		err = s.ensureQueue(frame, from.key)
	case !from.isQueue():
		sub.ownQueue, err = s.bindOwnQueue(frame, from, spec.Tag)
	}
	if err != nil {
		return err
	}
	spec.Queue = cmp.Or(sub.ownQueue, strings.Clone(from.key))
	s.link.AwaitConfirms()
	s.link.Reply(func(dst []byte) []byte {
		_, err = s.channel.Consume(spec)
		if id, ok := frame.Lookup("receipt"); ok && err == nil {
			return s.out.appendReceipt(dst, id)
		}
		return dst
	})
	if s.subscriptions == nil {
		s.subscriptions = map[string]*subscription{}
	}
	s.subscriptions[spec.Tag] = sub
	return err
}

func consumerOf(frame *wire.Frame) (spec broker.ConsumerSpec, sub *subscription, err error) {
	spec.Tag, _ = tagOf(frame)
	spec.SettlesAlone, sub = true, &subscription{}
	switch mode := frame.Get("ack"); mode {
	case "", "auto":
		spec.NoAck = true
	case "client", "client-individual":
		sub.cumulative = mode == "client"
	default:
		return spec, nil, refuse("Invalid header", "'ack' is %.40q; use auto, client or client-individual", mode)
	}
	var n int64
	if value, ok := frame.Lookup("prefetch-count"); ok {
		n, err = number(wire.Header{Name: "prefetch-count", Value: value}, 16)
		spec.Prefetch = int(n)
	}
	if value, ok := frame.Lookup("x-priority"); ok && err == nil {
		n, err = number(wire.Header{Name: "x-priority", Value: value}, 31)
		spec.Arguments = message.Table{{Name: "x-priority", Value: n}}
	}
	return spec, sub, err
}

func isDurable(frame *wire.Frame) bool {
	return isTrue(cmp.Or(frame.Get("durable"), frame.Get("persistent")))
}

// bindOwnQueue makes the queue of a subscription to a topic or an exchange.
func (s *session) bindOwnQueue(frame *wire.Frame, from destination, tag string) (string, error) {
	durable := isDurable(frame)
	if durable && !strings.HasPrefix(tag, tagOfID) {
		return "", refuse("Missing Header", "Header 'id' is required for durable subscriptions")
	}
	name, named := frame.Lookup("x-queue-name")
	if !named {
		// A durable subscription is found again by its destination and id.
		identity := frame.Get("destination") + "\x00" + tag
		if !durable {
			identity += s.out.session
		}
		sum := sha256.Sum256([]byte(identity))
		name = "stomp-subscription-" + base64.RawURLEncoding.EncodeToString(sum[:16])
	} else if name == "" || len(name) > message.MaxName {
		return "", refuse("Invalid header", "'x-queue-name' must have 1 to %d bytes", message.MaxName)
	}
	exclusive := from.prefix == prefixExchange && !durable && !named
	spec, err := queueSpec(frame, broker.QueueSpec{Name: name, Durable: durable, AutoDelete: true, Exclusive: exclusive})
	if err != nil {
		return "", err
	}
	binding := broker.BindingSpec{Source: strings.Clone(from.exchange), Destination: spec.Name, Key: strings.Clone(from.key)}
	// A queue that never gets its consumer would never be deleted.
	if err := s.channel.CheckBind(binding); err != nil {
		return "", err
	}
	if _, err := s.channel.DeclareQueue(spec); err != nil {
		return "", err
	}
	return spec.Name, s.channel.Bind(binding)
}

func (s *session) unsubscribe(frame *wire.Frame) error {
	tag, ok := tagOf(frame)
	sub := s.subscriptions[tag]
	switch {
	case !ok:
		return refuse("Missing destination or id", "UNSUBSCRIBE must include a 'destination' or 'id' header")
	case sub == nil:
		return refuse("No subscription found", "UNSUBSCRIBE must refer to an existing subscription; there is none of '%.300s'", tag[len(tagOfID):])
	}
	delete(s.subscriptions, tag)
	err := s.channel.Cancel(tag)
	if err == nil && sub.ownQueue != "" && isDurable(frame) {
		_, err = s.channel.DeleteQueue(sub.ownQueue, false, false)
	}
	return err
}
