package message

import (
	"fmt"
	"math/bits"
)

// RawProperties are properties in wire form: two bytes of flags, then the value
// of each property that is present.
type RawProperties []byte

var errLeftOver = fmt.Errorf("%w: the property flags do not account for the data", ErrMalformed)

// A Summary holds the properties that a broker acts on. It shares memory with
// the raw properties, and costs no allocation.
type Summary struct {
	Present      Flags
	DeliveryMode uint8
	Priority     uint8
	Headers      RawTable
	ReplyTo      string
	Expiration   string
	UserID       string
}

// Has reports whether a property is present, without looking at any value.
func (p RawProperties) Has(flag Flags) bool {
	return len(p) >= 2 && (Flags(p[0])<<8|Flags(p[1]))&flag != 0
}

// Summarize fills in s. It checks the layout, but not the inside of the headers.
func (p RawProperties) Summarize(s *Summary) error {
	*s = Summary{}
	return p.each(func(flag Flags, value []byte) {
		s.Present |= flag
		switch flag {
		case HasHeaders:
			s.Headers = value
		case HasDeliveryMode:
			s.DeliveryMode = value[0]
		case HasPriority:
			s.Priority = value[0]
		case HasReplyTo:
			s.ReplyTo = share(value)
		case HasExpiration:
			s.Expiration = share(value)
		case HasUserID:
			s.UserID = share(value)
		}
	})
}

// Decode returns all the properties, sharing no memory with p.
func (p RawProperties) Decode() (Properties, error) {
	var d Properties
	var headers RawTable
	err := p.each(func(flag Flags, value []byte) {
		d.Present |= flag
		switch flag {
		case HasHeaders:
			headers = value
		case HasDeliveryMode:
			d.DeliveryMode = value[0]
		case HasPriority:
			d.Priority = value[0]
		case HasTimestamp:
			d.Timestamp = Timestamp((&reader{data: value}).uint(8))
		default:
			*d.text(flag) = string(value)
		}
	})
	if err == nil && d.Present&HasHeaders != 0 {
		d.Headers, err = headers.Decode()
	}
	return d, err
}

// each visits the properties that are present, in wire order.
func (p RawProperties) each(visit func(flag Flags, value []byte)) error {
	r := reader{data: p}
	flags := Flags(r.uint(2))
	for flags >= HasClusterID {
		flag := flags.first()
		flags &^= flag
		value := r.property(flag)
		if r.err != nil {
			return r.err
		}
		visit(flag, value)
	}
	if flags != 0 || r.more() {
		return errLeftOver
	}
	return r.err
}

func (f Flags) first() Flags { return 1 << (bits.Len16(uint16(f)) - 1) }

func (r *reader) property(flag Flags) []byte {
	switch flag {
	case HasHeaders:
		return r.long()
	case HasDeliveryMode, HasPriority:
		return r.take(1)
	case HasTimestamp:
		return r.take(8)
	}
	return r.short()
}

// text returns the field of a string property.
func (p *Properties) text(flag Flags) *string {
	switch flag {
	case HasContentType:
		return &p.ContentType
	case HasContentEncoding:
		return &p.ContentEncoding
	case HasCorrelationID:
		return &p.CorrelationID
	case HasReplyTo:
		return &p.ReplyTo
	case HasExpiration:
		return &p.Expiration
	case HasMessageID:
		return &p.MessageID
	case HasType:
		return &p.Type
	case HasUserID:
		return &p.UserID
	case HasAppID:
		return &p.AppID
	default:
		return &p.ClusterID
	}
}
