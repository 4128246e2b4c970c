package broker

import (
	"cmp"
	"strings"

	"postern/broker/auth"
)

var errDefaultExchange = AccessRefused.Errorf("operation not permitted on the default exchange")

// DeclareExchange creates an exchange, or checks that the one of that name is
// the same.
func (ch *Channel) DeclareExchange(spec ExchangeSpec) error {
	v := ch.vhost
	spec.Name = cleanName(spec.Name)
	r := v.exchangeResource(spec.Name)
	if err := checkExchangeKind(spec.Kind); err != nil && !spec.Passive {
		return err
	}
	return ch.do(func() (bool, error) {
		existing := v.exchanges[spec.Name]
		switch {
		case spec.Name == "":
			return false, errDefaultExchange
		case spec.Passive && existing == nil:
			return false, r.notFound()
		case spec.Passive:
			return false, nil
		}
		if err := ch.connection.permit(auth.Configure, r); err != nil {
			return false, err
		}
		if existing != nil {
			return existing.Durable, existing.checkEquivalent(spec)
		}
		if err := checkNewName(r); err != nil {
			return false, err
		}
		if err := ch.permitFlow(r, spec.Arguments, "alternate-exchange"); err != nil {
			return false, err
		}
		x, err := v.newExchange(spec)
		if err != nil {
			return false, err
		}
		v.createExchange(x)
		return x.Durable, nil
	})
}

// DeleteExchange deletes an exchange, if there is one, and its bindings.
func (ch *Channel) DeleteExchange(name string, ifUnused bool) error {
	r := ch.vhost.exchangeResource(cleanName(name))
	return ch.do(func() (bool, error) {
		switch {
		case r.name == "":
			return false, errDefaultExchange
		case strings.HasPrefix(r.name, "amq."):
			return false, AccessRefused.Errorf("deletion of system %v not allowed", r)
		}
		if err := ch.connection.permit(auth.Configure, r); err != nil {
			return false, err
		}
		x := ch.vhost.exchanges[r.name]
		switch {
		case x == nil:
			return alreadyGone(r.notFound())
		case ifUnused && len(x.bindings) > 0:
			return false, PreconditionFailed.Errorf("%v in use", r)
		}
		x.delete()
		return x.Durable, nil
	})
}

// Bind adds a binding, unless there is one like it.
func (ch *Channel) Bind(spec BindingSpec) error {
	return ch.do(func() (bool, error) {
		if err := ch.permitBinding(&spec); err != nil {
			return false, err
		}
		b, err := ch.vhost.newBinding(spec)
		if err != nil {
			return false, err
		}
		if locked := ch.checkBindingOwner(b); locked != nil {
			return false, cmp.Or(b.check(), locked) // RabbitMQ looks at the arguments first.
		}
		return b.durable(), b.create()
	})
}

// CheckBind refuses a binding whose source is missing or that is not permitted.
// Its destination need not exist yet.
func (ch *Channel) CheckBind(spec BindingSpec) error {
	return ch.do(func() (bool, error) {
		err := ch.permitBinding(&spec)
		if err == nil && ch.vhost.exchanges[spec.Source] == nil {
			err = ch.vhost.exchangeResource(spec.Source).notFound()
		}
		return false, err
	})
}

// TopologyVersion changes whenever a queue, an exchange or a binding of the vhost
// comes or goes. It may be called at any time.
func (ch *Channel) TopologyVersion() uint64 { return ch.vhost.version.Load() }

// Unbind removes a binding, if there is one.
func (ch *Channel) Unbind(spec BindingSpec) error {
	return ch.do(func() (bool, error) {
		if err := ch.permitBinding(&spec); err != nil {
			return false, err
		}
		b, err := ch.vhost.newBinding(spec)
		if err != nil {
			return alreadyGone(err)
		}
		if existing := b.source.bindings[b.id]; existing != nil {
			if err := ch.checkBindingOwner(b); err != nil {
				return false, err
			}
			existing.remove()
		}
		return b.durable(), nil
	})
}

// permitBinding also resolves the spec's names.
func (ch *Channel) permitBinding(spec *BindingSpec) error {
	v := ch.vhost
	to := v.exchangeResource(cleanName(spec.Destination))
	if !spec.ToExchange {
		name, err := ch.queueName(spec.Destination)
		if err != nil {
			return err
		}
		if to = v.queueResource(cleanName(name)); spec.Destination == "" && spec.Key == "" {
			spec.Key = name
		}
	}
	spec.Source, spec.Destination = cleanName(spec.Source), to.name
	if err := ch.connection.permit(auth.Write, to); err != nil {
		return err
	}
	if spec.Source == "" || spec.Destination == "" {
		return errDefaultExchange
	}
	if err := ch.connection.permit(auth.Read, v.exchangeResource(spec.Source)); err != nil {
		return err
	}
	if source := v.exchanges[spec.Source]; source != nil && source.topic {
		return ch.connection.permitTopic(auth.Read, source.resource(), spec.Key)
	}
	return nil
}

func (ch *Channel) checkBindingOwner(b *binding) error {
	if q := b.Destination.queue; q != nil {
		return ch.checkOwner(q)
	}
	return nil
}
