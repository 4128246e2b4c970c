package shovel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"go.uber.org/zap"

	"postern/broker"
)

// Config says what a [Manager] runs beside the broker's shovels.
type Config struct {
	// Outbox are the URLs of the cluster that every vhost's outbox drains to, as
	// [CheckOutbox] has passed them. Without any, outboxes keep their messages.
	Outbox []string
	// Logger may be nil, for silence.
	Logger *zap.Logger
}

// A Manager keeps a shovel running for each of a broker's [Component] parameters.
// It is safe for concurrent use, and checks no permission: a shovel can reach
// every vhost and any address, so only administrators may define one.
type Manager struct {
	broker  *broker.Broker
	config  Config
	closing context.Context
	cancel  context.CancelFunc
	watcher sync.WaitGroup

	changing sync.Mutex // held while shovels start and stop, which may take seconds
	mutex    sync.Mutex
	shovels  map[identity]*shovel // written with both locks held, read with either
}

// An identity has no name if it is an outbox's.
type identity struct{ vhost, name string }

// Start starts the shovels of a broker whose Components have [Check], and follows
// its changes. Close the manager before the broker.
func Start(b *broker.Broker, config Config) *Manager {
	config.Logger = cmp.Or(config.Logger, zap.NewNop())
	m := &Manager{broker: b, config: config, shovels: map[identity]*shovel{}}
	m.closing, m.cancel = context.WithCancel(context.Background())
	if len(config.Outbox) == 0 {
		for vhost, length := range b.OutboxLengths() {
			config.Logger.Warn("an outbox holds messages, which stay there until Postern is started with --outbox",
				zap.String("vhost", vhost), zap.Int("messages", length))
		}
	}
	changed := b.Changed()
	m.reconcile()
	m.watcher.Go(func() {
		for {
			select {
			case <-changed:
				changed = b.Changed()
				m.reconcile()
			case <-m.closing.Done():
				return
			}
		}
	})
	return m
}

// Put checks a shovel's definition, stores it durably and starts it, in place of
// any of that name. Its errors are the broker's.
func (m *Manager) Put(vhost, name string, value json.RawMessage) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	if err := m.broker.PutParameter(broker.Parameter{VHost: vhost, Component: Component, Name: name, Value: value}); err != nil {
		return err
	}
	m.halt([]identity{{vhost, name}}) // even if it is unchanged, as it may have terminated
	m.follow()
	return nil
}

// Delete deletes a shovel, and returns once it has stopped.
func (m *Manager) Delete(vhost, name string) error {
	defer m.reconcile()
	return m.broker.DeleteParameter(broker.Parameter{VHost: vhost, Component: Component, Name: name})
}

// List returns the shovels' definitions by vhost and name, with passwords redacted.
func (m *Manager) List() []broker.Parameter {
	parameters := m.broker.Parameters(Component)
	for i := range parameters {
		parameters[i].Value = redactValue(parameters[i].Value)
	}
	return parameters
}

// Statuses describes the outboxes and shovels, by vhost and name.
func (m *Manager) Statuses() []Status {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	statuses := make([]Status, 0, len(m.shovels))
	for _, s := range m.shovels {
		statuses = append(statuses, s.record.snapshot())
	}
	slices.SortFunc(statuses, func(a, b Status) int { return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name)) })
	return statuses
}

// Close stops every shovel. What they have not passed on stays at its source.
func (m *Manager) Close() {
	m.cancel()
	m.watcher.Wait()
	m.reconcile()
}

func (m *Manager) reconcile() {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.follow()
}

// follow makes the shovels that run those that should. It needs changing held.
func (m *Manager) follow() {
	wanted := m.wanted()
	var stale []identity
	for id, s := range m.shovels {
		if p, ok := wanted[id]; !ok || !bytes.Equal(p.Value, s.parameter.Value) {
			stale = append(stale, id)
		}
	}
	m.halt(stale)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for id, p := range wanted {
		if m.shovels[id] == nil {
			m.shovels[id] = m.start(p)
		}
	}
}

func (m *Manager) wanted() map[identity]broker.Parameter {
	if m.closing.Err() != nil {
		return nil
	}
	wanted := map[identity]broker.Parameter{}
	for _, p := range m.broker.Parameters(Component) {
		wanted[identity{p.VHost, p.Name}] = p
	}
	if len(m.config.Outbox) > 0 {
		for _, vhost := range m.broker.VHostNames() {
			wanted[identity{vhost: vhost}] = broker.Parameter{VHost: vhost}
		}
	}
	return wanted
}

func (m *Manager) start(p broker.Parameter) *shovel {
	logger := m.config.Logger.With(zap.String("vhost", p.VHost))
	if p.Name == "" {
		return start(m.broker, logger.Named("outbox"), p, func(p broker.Parameter) (*spec, error) {
			return outboxSpec(p.VHost, m.config.Outbox), nil
		})
	}
	return start(m.broker, logger.Named("shovel").With(zap.String("name", p.Name)), p, parse)
}

// halt stops shovels side by side, and waits for them. It needs changing held.
func (m *Manager) halt(ids []identity) {
	ids = slices.DeleteFunc(ids, func(id identity) bool { return m.shovels[id] == nil })
	for _, id := range ids {
		m.shovels[id].stop()
	}
	for _, id := range ids {
		<-m.shovels[id].done
		m.mutex.Lock()
		delete(m.shovels, id)
		m.mutex.Unlock()
	}
}
