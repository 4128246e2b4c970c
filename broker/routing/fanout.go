package routing

import "postern/message"

// fanout matches every binding.
type fanout[D any] struct {
	bindings bindingList[D]
}

func (f *fanout[D]) KeyOnly() bool { return true }

func (f *fanout[D]) Add(b *Binding[D]) error {
	f.bindings.add(b)
	return nil
}

func (f *fanout[D]) Remove(b *Binding[D]) { f.bindings.remove(b) }

func (f *fanout[D]) Match(dst []*Binding[D], _ string, _ message.RawProperties) []*Binding[D] {
	return append(dst, f.bindings...)
}
