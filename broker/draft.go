package broker

import (
	"slices"
	"sync"

	"postern/message"
)

// summarize is for messages that were checked when they were published.
func summarize(m message.Message) (summary message.Summary) {
	_ = m.Properties().Summarize(&summary)
	return summary
}

// A draft is a checked message, decoded so that a changed copy can be made.
type draft struct {
	exchange, key string
	message.Properties
	annotations message.Table
	body        []byte
}

func draftOf(m message.Message) *draft {
	d := &draft{exchange: m.Exchange(), key: m.RoutingKey(), body: m.Body()}
	d.Properties, _ = m.Properties().Decode()
	d.annotations, _ = m.Annotations().Decode()
	return d
}

// setHeader is With, without the copy: a death sets seven headers.
func (d *draft) setHeader(name string, value any) {
	d.Headers = slices.DeleteFunc(d.Headers, func(f message.Field) bool { return f.Name == name })
	if len(d.Headers) == cap(d.Headers) {
		d.Headers = slices.Grow(d.Headers, 8)
	}
	d.Headers = append(d.Headers, message.Field{Name: name, Value: value})
}

func (d *draft) dropExpiration() {
	d.Expiration = ""
	d.Present &^= message.HasExpiration
}

var encodingBuffers = sync.Pool{New: func() any { return new([4 << 10]byte) }}

func (d *draft) message() message.Message {
	buffer := encodingBuffers.Get().(*[4 << 10]byte)
	defer encodingBuffers.Put(buffer)
	// They were decoded, and the broker adds only what encodes.
	properties, err := d.Append(buffer[:0])
	checked(err)
	annotations, err := d.annotations.Append(properties[len(properties):])
	checked(err)
	return message.New(message.Parts{
		Exchange: d.exchange, RoutingKey: d.key, Properties: properties, Annotations: annotations, Body: d.body,
	})
}
