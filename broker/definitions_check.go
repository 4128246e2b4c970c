package broker

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"postern/broker/auth"
	"postern/message"
)

// A rehearsal tries definitions out on stand-ins for the vhosts, which know
// their exchanges and queues and never touch the store.
type rehearsal struct {
	vhosts   map[string]*vhost
	users    map[string]bool
	problems []string
}

// checkDefinitions returns all that is wrong with them, and changes nothing. It
// counts on what the start is about to create.
func (b *Broker) checkDefinitions(d *Definitions, newVHosts []VHostSpec, newUser string) error {
	r := rehearsal{vhosts: map[string]*vhost{}, users: map[string]bool{newUser: newUser != ""}}
	for _, user := range b.users.Users() {
		r.users[user.Name] = true
	}
	for name, v := range b.vhosts {
		r.vhosts[name] = v.standIn()
	}
	for _, spec := range append(newVHosts, d.VHosts...) {
		r.note(checkVHost(spec))
		if r.vhosts[spec.Name] == nil {
			r.vhosts[spec.Name] = b.newVHost(spec)
		}
		r.vhosts[spec.Name].spec = spec
	}
	r.tryAccess(d)
	r.trySettings(d)
	r.tryTopology(d)

	const mostShown = 10
	if more := len(r.problems) - mostShown; more > 0 {
		r.problems = append(r.problems[:mostShown], fmt.Sprintf("and %d more", more))
	}
	if len(r.problems) > 0 {
		return fmt.Errorf("%s: nothing was loaded:\n  %s", d.Source, strings.Join(r.problems, "\n  "))
	}
	return nil
}

func (v *vhost) standIn() *vhost {
	standIn := v.broker.newVHost(v.spec)
	maps.Copy(standIn.queues, v.queues)
	for _, original := range v.exchanges {
		x, err := standIn.newExchange(original.ExchangeSpec)
		checked(err)
		standIn.addExchange(x)
	}
	return standIn
}

func (r *rehearsal) note(problem error) {
	if problem != nil {
		r.problems = append(r.problems, AsError(problem).Text)
	}
}

// try runs a check of the entry in its vhost.
func (r *rehearsal) try(entry resource, check func(*vhost) error) {
	err := errors.New(`there is no such vhost; add it to "vhosts"`)
	if v := r.vhosts[entry.vhost]; v != nil {
		err = check(v)
	}
	if err != nil && !strings.Contains(err.Error(), entry.String()) {
		err = invalid(entry, err)
	}
	r.note(err)
}

func (r *rehearsal) tryAccess(d *Definitions) {
	for _, user := range d.Users {
		r.note(checkUser(user))
		r.users[user.Name] = true
	}
	tryGrant := func(kind, user, vhostName string, validate func() error) {
		r.try(resource{kind + " of user", user, vhostName}, func(*vhost) error {
			if !r.users[user] {
				return fmt.Errorf(`there is %w; add the user to "users"`, auth.ErrUnknownUser)
			}
			return validate()
		})
	}
	for _, p := range d.Permissions {
		tryGrant("permission", p.User, p.VHost, p.Validate)
	}
	for _, p := range d.TopicPermissions {
		tryGrant("topic permission", p.User, p.VHost, p.Validate)
	}
}

func (r *rehearsal) trySettings(d *Definitions) {
	hasVHost := func(name string) bool { return r.vhosts[name] != nil }
	for _, p := range d.Parameters {
		r.try(p.resource(), func(v *vhost) error { return v.broker.checkParameter(p, hasVHost) })
	}
	for _, limits := range d.VHostLimits {
		r.try(resource{"parameter", "vhost-limits", limits.VHost}, func(*vhost) error {
			return checkLimits(limits.Spec, vhostLimits)
		})
	}
	for kind, policies := range d.policies() {
		for _, p := range policies {
			r.try(resource{policyKind(kind).String(), p.Name, p.VHost}, func(*vhost) error {
				_, err := checkPolicy(policyKind(kind), p)
				return err
			})
		}
	}
}

func (r *rehearsal) tryTopology(d *Definitions) {
	for _, x := range d.Exchanges {
		r.try(resource{"exchange", x.Spec.Name, x.VHost}, func(v *vhost) error { return v.tryExchange(x.Spec) })
	}
	for _, q := range d.Queues {
		r.try(resource{"queue", q.Spec.Name, q.VHost}, func(v *vhost) error { return v.tryQueue(q.Spec) })
	}
	for _, b := range d.Bindings {
		entry := resource{"binding from '" + b.Spec.Source + "' to", b.Spec.Destination, b.VHost}
		r.try(entry, func(v *vhost) error { return v.tryBinding(b.Spec) })
	}
}

func (v *vhost) tryExchange(spec ExchangeSpec) error {
	if spec.Name == "" || isRabbitMQsOwn(spec) {
		return nil
	}
	x, err := v.newExchange(spec)
	if err != nil {
		return fmt.Errorf("%s; change or remove the exchange", AsError(err).Text)
	}
	if v.exchanges[x.Name] == nil {
		v.addExchange(x)
	}
	return CheckName(x.Name)
}

func (v *vhost) tryQueue(spec QueueSpec) error {
	// Even a bad queue is added, so that its bindings are not reported too.
	v.queues[spec.Name] = &queue{QueueSpec: spec, vhost: v}
	if _, err := v.checkQueue(spec); err != nil {
		return fmt.Errorf("%s; change or remove the queue", AsError(err).Text)
	}
	// A durable queue that the broker named is exported like any other.
	if strings.HasPrefix(spec.Name, "amq.") && !strings.HasPrefix(spec.Name, "amq.gen-") {
		return errors.New("names that start with 'amq.' are reserved; rename the queue")
	}
	return CheckName(spec.Name)
}

func (v *vhost) tryBinding(spec BindingSpec) error {
	switch {
	case spec.Source == "":
		return nil
	case spec.Destination == "":
		return errors.New("the default exchange takes no bindings; name a destination")
	case len(spec.Key) > message.MaxName:
		return fmt.Errorf("the routing key is longer than %d bytes", message.MaxName)
	}
	b, err := v.newBinding(spec)
	if err != nil && AsError(err).Code == NotFound {
		return fmt.Errorf("%s; define it, or remove the binding", AsError(err).Text)
	}
	if err != nil {
		return err
	}
	return b.source.router.Add(&b.Binding)
}
