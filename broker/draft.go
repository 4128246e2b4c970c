package broker

import (
	"slices"

	"postern/message"
)

// summarize is for messages that were checked when they were published.
func summarize(m message.Message) (summary message.Summary) {
	_ = m.Properties().Summarize(&summary)
	return summary
}

// A draft is a checked message, taken apart so that a changed copy can be made.
// It stays in wire form, so a change costs little however many headers there are.
type draft struct {
	message.Parts
	message.Summary
	space []byte // empty, with room for the next changed table
}

func draftOf(m message.Message) draft { return draft{Parts: m.Parts(), Summary: summarize(m)} }

func (d *draft) setHeaders(fields ...message.Field) {
	d.Headers, d.Present = d.with(d.Headers, fields...), d.Present|message.HasHeaders
}

func (d *draft) setHeader(name string, value any) {
	d.setHeaders(message.Field{Name: name, Value: value})
}

func (d *draft) annotate(name string, value any) {
	d.Annotations = d.with(d.Annotations, message.Field{Name: name, Value: value})
}

// with is for fields that were decoded, or that the broker has made.
func (d *draft) with(table message.RawTable, fields ...message.Field) message.RawTable {
	const usualFieldSize = 64
	table, err := table.AppendWith(slices.Grow(d.space, len(table)+usualFieldSize*len(fields)), fields...)
	checked(err)
	d.space = table[len(table):]
	return table
}

func (d *draft) textHeader(name string) string {
	value, _ := d.Headers.Get(name)
	return as[string](value)
}

func (d *draft) dropExpiration() { d.Present &^= message.HasExpiration }

func (d *draft) message() message.Message {
	parts := d.Parts
	parts.Properties = d.Properties.AppendEdited(make([]byte, 0, 1<<10), &d.Summary)
	return message.New(parts)
}
