package postern

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"

	"postern/api/dashboard"
	"postern/api/management"
	"postern/broker"
	"postern/broker/amqp"
	"postern/broker/frontend"
	"postern/broker/mqtt"
	"postern/broker/stomp"
	"postern/broker/store"
	"postern/gateway"
	"postern/pool"
	"postern/pool/local"
	"postern/shovel"
)

// A node is the bundled broker and all that stands on it, from one start to the next stop.
type node struct {
	log               *zap.Logger
	broker            *broker.Broker
	backend           pool.Backend
	shovels           *shovel.Manager
	amqp, mqtt, stomp *frontend.Server
	management        *management.Server
	listeners         listeners

	cancel     context.CancelFunc // says that what ends from now on is meant to
	background sync.WaitGroup
}

// startNode serves on the listeners, and closes them when it stops.
func (b *bundled) startNode(initial *broker.Definitions, listeners listeners) (_ *node, err error) {
	c := b.config
	n := &node{log: c.Logger, listeners: listeners}
	maxMessageSize := cmp.Or(c.Gateway.MaxBody, gateway.DefaultMaxBody)
	n.broker, err = broker.Open(broker.Config{
		FS: b.directory, Store: store.Options{DiskReserve: c.DiskReserve}, MemoryLimit: uint64(c.MemoryLimit),
		User: c.User, Password: c.Password, AllowGuest: b.listeners.local(), Definitions: initial,
		Components:      map[string]broker.ParameterCheck{shovel.Component: shovel.Check},
		ConsumerTimeout: c.ConsumerTimeout, Idempotency: c.Gateway.Idempotency, MaxMessageSize: maxMessageSize, Logger: n.log,
	})
	if err != nil {
		return nil, err
	}
	if n.backend = local.New(n.broker); c.Upstream.Outbox {
		n.backend = local.NewOutbox(n.broker)
	}
	mqttConfig := c.MQTTLimits
	mqttConfig.Logger = n.log
	n.amqp = amqp.NewServer(n.broker, amqp.Config{Logger: n.log})
	n.stomp = stomp.NewServer(n.broker, stomp.Config{Logger: n.log})
	n.mqtt = mqtt.NewServer(n.broker, mqttConfig)
	n.shovels = shovel.Start(n.broker, shovel.Config{Outbox: c.Upstream.URLs, Logger: n.log})
	described, certificates := b.listeners.describe()
	n.management = management.NewServer(management.Options{
		Broker: n.broker, Shovels: n.shovels, Listeners: described, Certificates: certificates, Dashboard: dashboard.Management,
		MaxMessageSize: maxMessageSize, ConfirmTimeout: cmp.Or(c.Gateway.ConfirmTimeout, gateway.DefaultConfirmTimeout),
		StallTimeout: c.StallTimeout, Logger: n.log,
	})
	n.serve(b.fail)
	return n, nil
}

func (n *node) serve(fail func(error)) {
	running, cancel := context.WithCancel(context.Background())
	n.cancel = cancel
	for _, l := range n.listeners {
		n.background.Go(func() {
			if err := l.service.byBroker(n, l.Listener.Listener); running.Err() == nil {
				fail(l.stoppedBy(err))
			}
		})
	}
	n.background.Go(func() {
		select {
		case <-n.broker.Failed():
			fail(n.broker.Err())
		case <-running.Done():
		}
	})
}

// stop lets clients finish until ctx ends, and leaves everything durable.
func (n *node) stop(ctx context.Context) error {
	n.cancel()
	warnOfCutOff(n.log, errors.Join(n.management.Shutdown(ctx), n.mqtt.Shutdown(ctx), n.stomp.Shutdown(ctx), n.amqp.Shutdown(ctx)))
	n.management.Close()
	n.listeners.close()
	n.shovels.Close()
	err := n.broker.Close()
	n.background.Wait()
	return cmp.Or(n.broker.Err(), err)
}
