package broker

import (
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

func (d *draft) setHeader(name string, value any) { d.Headers = d.Headers.With(name, value) }

func (d *draft) dropExpiration() {
	d.Expiration = ""
	d.Present &^= message.HasExpiration
}

func (d *draft) message() message.Message {
	properties, err := d.Append(nil)
	if err != nil {
		panic(err) // They were decoded, and the broker adds only what encodes.
	}
	return message.New(message.Parts{
		Exchange: d.exchange, RoutingKey: d.key, Properties: properties, Annotations: encodeTable(d.annotations), Body: d.body,
	})
}
