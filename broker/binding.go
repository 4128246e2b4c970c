package broker

import (
	"postern/broker/routing"
	"postern/message"
)

// A BindingSpec describes a binding from an exchange to a queue or an exchange.
type BindingSpec struct {
	Source      string
	Destination string
	ToExchange  bool
	Key         string
	Arguments   message.Table
}

// A destination is a queue or an exchange.
type destination struct {
	queue    *queue
	exchange *exchange
}

func (d destination) endpoint() *endpoint {
	if d.queue != nil {
		return &d.queue.endpoint
	}
	return &d.exchange.endpoint
}

func (d destination) resource() resource {
	if d.queue != nil {
		return d.queue.resource()
	}
	return d.exchange.resource()
}

func (d destination) survivesRestart() bool {
	if d.queue != nil {
		return d.queue.survivesRestart()
	}
	return d.exchange.Durable
}

// An endpoint knows the bindings that lead to a queue or an exchange.
type endpoint struct {
	incoming map[*binding]struct{}
}

func (e *endpoint) unbindAll() {
	for b := range e.incoming {
		b.remove()
	}
}

type bindingID struct {
	destination    destination
	key, arguments string
}

type binding struct {
	routing.Binding[destination]
	id     bindingID
	source *exchange
}

// newBinding finds both ends, and changes nothing.
func (v *vhost) newBinding(spec BindingSpec) (*binding, error) {
	source := v.exchanges[spec.Source]
	if source == nil {
		return nil, v.exchangeResource(spec.Source).notFound()
	}
	var to destination
	if spec.ToExchange {
		if to.exchange = v.exchanges[spec.Destination]; to.exchange == nil {
			return nil, v.exchangeResource(spec.Destination).notFound()
		}
	} else if to.queue = v.visibleQueue(spec.Destination); to.queue == nil {
		return nil, v.queueResource(spec.Destination).notFound()
	}
	arguments := spec.Arguments.Sorted()
	encoded, err := arguments.Append(nil)
	if err != nil {
		return nil, PreconditionFailed.Errorf("%v", err)
	}
	b := &binding{id: bindingID{to, spec.Key, string(encoded)}, source: source}
	b.Key, b.Arguments, b.Destination, b.Name = spec.Key, arguments, to, to.resource().kind+" "+spec.Destination
	return b, nil
}

func (b *binding) durable() bool { return b.source.Durable && b.Destination.survivesRestart() }

func (b *binding) catalogKey() string {
	return catalogKey(bindingRecord, b.source.vhost.name, b.source.Name, b.Name, b.Key, b.id.arguments)
}

// add puts the binding to work, unless there is one like it.
func (b *binding) add() (added bool, err error) {
	if b.source.bindings[b.id] != nil {
		return false, nil
	}
	b.source.vhost.rewire(func() { err = b.source.router.Add(&b.Binding) })
	if err != nil {
		return false, PreconditionFailed.Errorf("%v", err)
	}
	b.source.bindings[b.id] = b
	to := b.Destination.endpoint()
	if to.incoming == nil {
		to.incoming = map[*binding]struct{}{}
	}
	to.incoming[b] = struct{}{}
	return true, nil
}

// check returns why add would fail, and changes nothing.
func (b *binding) check() error {
	trial, err := b.source.vhost.newExchange(b.source.ExchangeSpec)
	if err == nil {
		err = trial.router.Add(&b.Binding)
	}
	if err != nil {
		return PreconditionFailed.Errorf("%v", err)
	}
	return nil
}

// create adds the binding, durably if both its ends are durable.
func (b *binding) create() error {
	added, err := b.add()
	if v := b.source.vhost; added && b.durable() {
		v.broker.save(b.catalogKey(), record{
			"vhost": v.name, "source": b.source.Name, "destination": b.Destination.resource().name,
			"to-exchange": b.Destination.exchange != nil, "key": b.Key, "arguments": []byte(b.id.arguments),
		}.encode())
	}
	return err
}

func (v *vhost) restoreBinding(r record) error {
	b, err := v.newBinding(BindingSpec{
		Source: r.text("source"), Destination: r.text("destination"), ToExchange: r.flag("to-exchange"),
		Key: r.text("key"), Arguments: r.arguments(),
	})
	if err == nil {
		_, err = b.add()
	}
	return err
}

func (b *binding) remove() {
	source := b.source
	source.vhost.rewire(func() { source.router.Remove(&b.Binding) })
	delete(source.bindings, b.id)
	delete(b.Destination.endpoint().incoming, b)
	if b.durable() {
		source.vhost.broker.store.Delete(b.catalogKey())
	}
	if source.AutoDelete && len(source.bindings) == 0 {
		source.delete()
	}
}
