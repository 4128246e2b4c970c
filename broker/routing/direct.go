package routing

import "postern/message"

// direct matches the bindings whose key equals the routing key.
type direct[D any] map[string]bindingList[D]

func (d direct[D]) KeyOnly() bool { return true }

func (d direct[D]) Add(b *Binding[D]) error {
	list := d[b.Key]
	list.add(b)
	d[b.Key] = list
	return nil
}

func (d direct[D]) Remove(b *Binding[D]) {
	list := d[b.Key]
	if list.remove(b); len(list) == 0 {
		delete(d, b.Key)
	} else {
		d[b.Key] = list
	}
}

func (d direct[D]) Match(dst []*Binding[D], key string, _ message.RawProperties) []*Binding[D] {
	return append(dst, d[key]...)
}
