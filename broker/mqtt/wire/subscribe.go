package wire

import (
	"encoding/binary"
	"iter"
	"strings"
)

// Options are the options of one subscription.
type Options byte

// The options beside the QoS. Versions before 5 have none of them.
const (
	NoLocal Options = 4 << iota
	RetainAsPublished
	RetainedOnlyIfNew
	NoRetained
)

// QoS returns the highest QoS that the subscriber wants.
func (o Options) QoS() byte { return byte(o & 3) }

// Has reports whether all these options are set.
func (o Options) Has(options Options) bool { return o&options == options }

// Filters are a SUBSCRIBE or an UNSUBSCRIBE packet.
type Filters struct {
	ID         uint16
	Properties Properties

	list        []byte
	withOptions bool
}

// Filters decodes a SUBSCRIBE or an UNSUBSCRIBE.
func (p Packet) Filters(v Version) (Filters, error) {
	f, allowed := p.open(v), propertySet(0)
	s := Filters{withOptions: p.Type == TypeSubscribe}
	if s.withOptions {
		allowed = ofSubscribe
	}
	s.ID, s.Properties = f.packetID(), f.properties(allowed)
	if s.list = f.rest; len(s.list) == 0 {
		f.fail(ProtocolError.Errorf("%v has no topic filter", p.Type))
	}
	for len(f.rest) > 0 {
		filter, options := f.filter(s.withOptions)
		group, _, valid := SplitFilter(filter)
		switch {
		case options >= NoRetained<<1, v < V5 && options >= NoLocal:
			f.fail(MalformedPacket.Errorf("a subscription has the reserved options %08b", options))
		case options.QoS() > 2, options.Has(RetainedOnlyIfNew | NoRetained), options.Has(NoLocal) && group != "":
			f.fail(ProtocolError.Errorf("%.80q cannot have the options %08b", filter, options))
		case !valid:
			f.fail(TopicFilterInvalid.Errorf("%.80q is not a topic filter", filter))
		}
	}
	return s, f.err
}

func (f *fields) filter(withOptions bool) (filter string, options Options) {
	if filter = string(f.text()); withOptions {
		options = Options(f.number(1))
	}
	return filter, options
}

// All yields each topic filter, in a SUBSCRIBE with its options.
func (s Filters) All() iter.Seq2[string, Options] {
	return func(yield func(string, Options) bool) {
		for f := (fields{rest: s.list}); len(f.rest) > 0; {
			if !yield(f.filter(s.withOptions)) {
				return
			}
		}
	}
}

// SplitFilter returns a shared subscription's group, or "", and the filter that
// topics must match.
func SplitFilter(filter string) (group, topics string, valid bool) {
	topics, shared := strings.CutPrefix(filter, "$share/")
	if shared {
		if group, topics, _ = strings.Cut(topics, "/"); group == "" || strings.ContainsAny(group, "+#") {
			return "", "", false
		}
	}
	for rest, more := topics, true; more; {
		var level string
		level, rest, more = strings.Cut(rest, "/")
		if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || more) {
			return "", "", false
		}
	}
	return group, topics, topics != ""
}

// AppendSubscribe appends a SUBSCRIBE to one filter.
func AppendSubscribe(dst []byte, v Version, id uint16, filter string, options Options) []byte {
	body := Properties(nil).appendTo(binary.BigEndian.AppendUint16(nil, id), v)
	return appendPacket(dst, TypeSubscribe, append(appendBinary(body, filter), byte(options)))
}

// AppendOutcomes appends a SUBACK or an UNSUBACK. A granted QoS is its own reason.
func AppendOutcomes(dst []byte, v Version, t Type, id uint16, properties Properties, reasons []Reason) []byte {
	body := properties.appendTo(binary.BigEndian.AppendUint16(nil, id), v)
	for _, reason := range reasons {
		if v == V5 {
			body = append(body, byte(reason))
		} else if t == TypeSuback {
			body = append(body, byte(min(reason, UnspecifiedError)))
		}
	}
	return appendPacket(dst, t, body)
}
