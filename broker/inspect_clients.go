package broker

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"time"

	"postern/message"
)

// Details describe a client to operators. The broker acts on none of them, and
// a front end leaves out what it does not have.
type Details struct {
	Peer, Local net.Addr
	TLS         bool
	Mechanism   string        // of the login
	Properties  message.Table // as the client gave them
	Heartbeat   time.Duration
	FrameMax    int
	ChannelMax  int
}

// name is RabbitMQ's for a TCP connection, and otherwise made unique by a number.
func (c *Connection) name() string {
	if peer, ok := c.client.Peer.(*net.TCPAddr); ok {
		return fmt.Sprint(peer, " -> ", c.client.Local)
	}
	return fmt.Sprint(c.client.Protocol, " ", c.serial)
}

// ConnectionInfo describes a connection.
type ConnectionInfo struct {
	Name string
	Client
	ConnectedAt time.Time
	Channels    []ChannelInfo // by number
	// Connection is for [Connection.Evict].
	Connection *Connection
}

// ChannelInfo describes a channel.
type ChannelInfo struct {
	Number                    uint16
	Confirming, Transactional bool
	Prefetch, SharedPrefetch  int
	Unacked                   int
	UncommittedMessages       int
	UncommittedAcks           int
	Consumers                 []ConsumerInfo // by tag
	Traffic
}

// ConsumerInfo describes a consumer.
type ConsumerInfo struct {
	ConsumerSpec // Its Prefetch is the one in force.
	// Waiting says that another is the queue's single active consumer.
	Waiting bool
	Timeout time.Duration
}

// Connections returns connections, oldest first, with their channels and consumers.
func (b *Broker) Connections(vhostName string) (infos []ConnectionInfo) {
	b.begin()
	for c := range b.connections {
		if !c.client.Unlisted && (vhostName == AllVHosts || vhostName == c.vhost.name) {
			info := ConnectionInfo{Client: c.client, ConnectedAt: time.UnixMilli(c.connectedAt), Connection: c}
			for ch := range c.channels {
				info.Channels = append(info.Channels, ch.info())
			}
			infos = append(infos, info)
		}
	}
	b.end()
	slices.SortFunc(infos, func(a, b ConnectionInfo) int { return cmp.Compare(a.Connection.serial, b.Connection.serial) })
	for i := range infos {
		infos[i].Name = infos[i].Connection.name()
		slices.SortFunc(infos[i].Channels, func(a, b ChannelInfo) int { return cmp.Compare(a.Number, b.Number) })
		for _, ch := range infos[i].Channels {
			slices.SortFunc(ch.Consumers, func(a, b ConsumerInfo) int { return cmp.Compare(a.Tag, b.Tag) })
		}
	}
	return infos
}

func (ch *Channel) info() ChannelInfo {
	info := ChannelInfo{
		Number: ch.id, Confirming: ch.confirming, Prefetch: ch.prefetch, SharedPrefetch: ch.sharedPrefetch,
		Unacked: ch.unacked.open, Traffic: ch.meter.read(ch.broker.now),
	}
	if t := ch.transaction; t != nil {
		info.Transactional, info.UncommittedMessages, info.UncommittedAcks = true, len(t.parcels), len(t.deliveries)
	}
	for _, c := range ch.consumers {
		q, name := c.queue, c.queue.Name
		if isReplyAddress(name) {
			name = DirectReplyTo // The rest is a secret.
		}
		info.Consumers = append(info.Consumers, ConsumerInfo{
			Queue: name, Tag: c.tag, NoAck: c.noAck, Exclusive: c.exclusive, Arguments: c.arguments,
			Prefetch: cmp.Or(c.prefetch, ch.prefetch),
			Waiting:  q.rules.singleActive && q.active != c,
			Timeout:  time.Duration(q.rules.consumerTimeout) * time.Millisecond,
		})
	}
	return info
}

// Publishers are the figures of those who publish.
type Publishers struct {
	// Channels are the open ones that have published.
	Channels int
	// ConfirmsDue counts what was published with confirms on since the broker
	// started, and ConfirmsSent those of them that were answered.
	ConfirmsDue, ConfirmsSent uint64
}

// Publishers returns the present figures.
func (b *Broker) Publishers() Publishers {
	b.begin()
	defer b.end()
	p := Publishers{ConfirmsDue: b.confirmsDue, ConfirmsSent: b.confirmsSent.Load()}
	for c := range b.connections {
		for ch := range c.channels {
			if !c.client.Unlisted && ch.meter.totals[CountPublished] > 0 {
				p.Channels++
			}
		}
	}
	return p
}
