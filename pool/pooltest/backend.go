// Package pooltest scripts a pool's backend for tests. It routes and keeps nothing.
package pooltest

import (
	"context"
	"sync/atomic"
	"time"

	"postern/message"
	"postern/pool"
)

// A Backend asks its functions what happens. A nil one means success.
type Backend struct {
	OnDial        func(ctx context.Context, login pool.Login) error
	OnOpenChannel func(ctx context.Context) error
	OnPublish     func(deadline time.Time, m message.Message, mandatory bool) error
	OnDeclare     func(queue string) error
	OnReady       func() error

	// Dials counts the logins tried. Connections and Channels count those now open.
	Dials, Connections, Channels atomic.Int64

	connectionEra, channelEra atomic.Int64
}

// BreakConnections makes the connections that are open now unusable.
func (b *Backend) BreakConnections() { b.connectionEra.Add(1) }

// BreakChannels makes the channels that are open now unusable.
func (b *Backend) BreakChannels() { b.channelEra.Add(1) }

// Ready implements [pool.Backend].
func (b *Backend) Ready() error {
	if b.OnReady == nil {
		return nil
	}
	return b.OnReady()
}

// Dial implements [pool.Backend].
func (b *Backend) Dial(ctx context.Context, login pool.Login) (pool.Connection, error) {
	b.Dials.Add(1)
	if b.OnDial != nil {
		if err := b.OnDial(ctx, login); err != nil {
			return nil, err
		}
	}
	b.Connections.Add(1)
	return connection{b, b.connectionEra.Load()}, nil
}

type connection struct {
	*Backend
	era int64
}

func (c connection) Usable() bool { return c.era == c.connectionEra.Load() }
func (c connection) Close()       { c.Connections.Add(-1) }

func (c connection) OpenChannel(ctx context.Context) (pool.Channel, error) {
	if c.OnOpenChannel != nil {
		if err := c.OnOpenChannel(ctx); err != nil {
			return nil, err
		}
	}
	c.Channels.Add(1)
	return channel{c.Backend, c.channelEra.Load()}, nil
}

type channel struct {
	*Backend
	era int64
}

func (c channel) Usable() bool { return c.era == c.channelEra.Load() }
func (c channel) Close()       { c.Channels.Add(-1) }

func (c channel) Publish(deadline time.Time, batch []pool.Publishing) {
	for i := range batch {
		if batch[i].Outcome = nil; c.OnPublish != nil {
			batch[i].Outcome = c.OnPublish(deadline, batch[i].Message, batch[i].Mandatory)
		}
	}
}

// Request has the request itself come back as the reply.
func (c channel) Request(deadline time.Time, request pool.Publishing, call *pool.Call) error {
	batch := call.Stamp(request, "pooltest")
	c.Publish(deadline, batch)
	properties, _ := batch[0].Message.Properties().Decode() // Stamp has just encoded them
	call.Inbox().Deliver(properties.CorrelationID, batch[0].Message)
	return batch[0].Outcome
}

func (c channel) CheckExchanges(time.Time, []pool.Publishing) (string, error) { return "", nil }

func (c channel) Declare(_ time.Time, queue string) error {
	if c.OnDeclare == nil {
		return nil
	}
	return c.OnDeclare(queue)
}
