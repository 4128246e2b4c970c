package management

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"postern/broker"
	"postern/broker/definitions"
)

type channel struct {
	*broker.ChannelInfo
	connection *broker.ConnectionInfo
}

func (c channel) name() string { return fmt.Sprintf("%s (%d)", c.connection.Name, c.Number) }

type consumer struct {
	*broker.ConsumerInfo
	channel channel
}

func (s *Server) connectionRoutes() []route {
	return []route{
		{"GET", "/api/connections", manager, s.listConnections},
		{"GET", "/api/vhosts/{vhost}/connections", manager, s.listConnections},
		{"GET", "/api/connections/{name}", manager, s.getConnection},
		{"DELETE", "/api/connections/{name}", manager, s.closeConnection},
		{"GET", "/api/connections/username/{user}", manager, s.listConnectionsOfUser},
		{"DELETE", "/api/connections/username/{user}", manager, s.closeConnectionsOfUser},
		{"GET", "/api/channels", manager, s.listChannels},
		{"GET", "/api/vhosts/{vhost}/channels", manager, s.listChannels},
		{"GET", "/api/connections/{name}/channels", manager, s.listChannelsOfConnection},
		{"GET", "/api/channels/{name}", manager, s.getChannel},
		{"GET", "/api/consumers", observer, s.listConsumers},
		{"GET", "/api/consumers/{vhost}", observer, s.listConsumers},
	}
}

func channelsOf(connections []broker.ConnectionInfo) (channels []channel) {
	for i := range connections {
		for j := range connections[i].Channels {
			channels = append(channels, channel{&connections[i].Channels[j], &connections[i]})
		}
	}
	return channels
}

func consumersOf(channels []channel) (consumers []consumer) {
	for _, c := range channels {
		for i := range c.Consumers {
			consumers = append(consumers, consumer{&c.Consumers[i], c})
		}
	}
	return consumers
}

// mayHandle refuses another user's connection to a caller without this role.
func (r *request) mayHandle(user string, others role) error {
	if user == r.caller.name || r.caller.is(others) {
		return nil
	}
	return unauthorised("User not authorised to access object")
}

// connections returns those that the caller may see.
func (r *request) connections() []broker.ConnectionInfo {
	return keep(r.server.broker.Connections(r.vhost), func(c broker.ConnectionInfo) bool { return r.mayHandle(c.User, monitor) == nil })
}

func (r *request) connection(others role) (broker.ConnectionInfo, error) {
	name := r.param("name")
	c, err := one(r.server.broker.Connections(r.vhost), func(c broker.ConnectionInfo) bool { return c.Name == name })
	return c, cmp.Or(err, r.mayHandle(c.User, others))
}

func (r *request) connectionsOfUser(others role) ([]broker.ConnectionInfo, error) {
	user := r.param("user")
	return keep(r.connections(), func(c broker.ConnectionInfo) bool { return c.User == user }), r.mayHandle(user, others)
}

func (s *Server) listOfConnections(r *request, connections []broker.ConnectionInfo) (any, error) {
	return list(r, connections, func(c broker.ConnectionInfo) string { return c.Name }, s.describeConnection)
}

func (s *Server) listConnections(r *request) (any, error) {
	return s.listOfConnections(r, r.connections())
}

func (s *Server) listConnectionsOfUser(r *request) (any, error) {
	connections, err := r.connectionsOfUser(monitor)
	if err != nil {
		return nil, err
	}
	return s.listOfConnections(r, connections)
}

func (s *Server) getConnection(r *request) (any, error) {
	c, err := r.connection(monitor)
	return s.describeConnection(c), err
}

func (s *Server) describeConnection(c broker.ConnectionInfo) object {
	kind, state := "network", "running"
	if c.Peer == nil {
		kind = "direct"
	}
	if _, blocked := s.broker.Blocked(); blocked {
		state = "blocking"
	}
	o := object{
		{"name", c.Name}, {"vhost", c.VHost}, {"user", c.User}, {"node", s.node}, {"protocol", c.Protocol},
		{"type", kind}, {"state", state}, {"ssl", c.TLS}, {"channels", len(c.Channels)},
		{"connected_at", c.ConnectedAt.UnixMilli()}, {"client_properties", definitions.PlainTable(c.Properties)},
	}.with("auth_mechanism", c.Mechanism).withAddress("peer_host", "peer_port", c.Peer).withAddress("host", "port", c.Local)
	if name, ok := c.Properties.Get("connection_name"); ok {
		text, _ := name.(string)
		o = o.with("user_provided_name", text)
	}
	if c.Peer != nil {
		o = append(o, member{"timeout", int(c.Heartbeat.Seconds())})
	}
	if c.FrameMax > 0 {
		o = append(o, member{"frame_max", c.FrameMax}, member{"channel_max", c.ChannelMax})
	}
	return o
}

func (o object) withAddress(host, port string, address net.Addr) object {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return append(o, member{host, tcp.IP.String()}, member{port, tcp.Port})
	}
	return o
}

func (r *request) evict(connections ...broker.ConnectionInfo) {
	reason := fmt.Sprintf("%.200s", strings.ToValidUTF8(cmp.Or(r.Header.Get("X-Reason"), "Closed via management plugin"), "?"))
	for _, c := range connections {
		c.Connection.Evict(broker.ConnectionForced.Errorf("%s", reason))
	}
}

func (s *Server) closeConnection(r *request) (any, error) {
	c, err := r.connection(administrator)
	if err == nil {
		r.evict(c)
	}
	return nil, err
}

func (s *Server) closeConnectionsOfUser(r *request) (any, error) {
	connections, err := r.connectionsOfUser(administrator)
	if err == nil {
		r.evict(connections...)
	}
	return nil, err
}

func (s *Server) listChannels(r *request) (any, error) {
	return list(r, channelsOf(r.connections()), channel.name, s.describeChannel)
}

func (s *Server) listChannelsOfConnection(r *request) (any, error) {
	c, err := r.connection(monitor)
	if err != nil {
		return nil, err
	}
	return list(r, channelsOf([]broker.ConnectionInfo{c}), channel.name, s.describeChannel)
}

func (s *Server) getChannel(r *request) (any, error) {
	name := r.param("name")
	c, err := one(channelsOf(s.broker.Connections(r.vhost)), func(c channel) bool { return c.name() == name })
	if err != nil {
		return nil, err
	}
	details := member{"consumer_details", describeAll(consumersOf([]channel{c}), s.describeConsumer)}
	return append(s.describeChannel(c), details), r.mayHandle(c.connection.User, monitor)
}

func (s *Server) describeChannel(c channel) object {
	from := c.connection
	return object{
		{"name", c.name()}, {"number", int(c.Number)}, {"vhost", from.VHost}, {"user", from.User}, {"node", s.node},
		{"state", "running"}, {"confirm", c.Confirming}, {"transactional", c.Transactional},
		{"prefetch_count", c.Prefetch}, {"global_prefetch_count", c.SharedPrefetch}, {"consumer_count", len(c.Consumers)},
		{"messages_unacknowledged", c.Unacked}, {"messages_uncommitted", c.UncommittedMessages}, {"acks_uncommitted", c.UncommittedAcks},
		{"connection_details", object{{"name", from.Name}}.withAddress("peer_host", "peer_port", from.Peer)},
	}.withTraffic(&c.Traffic, clientStatistics).withIdleSince(c.LastActive)
}

func (s *Server) listConsumers(r *request) (any, error) {
	connections := inView(r, observer, s.broker.Connections(r.vhost), func(c broker.ConnectionInfo) string { return c.VHost })
	return list(r, consumersOf(channelsOf(connections)), func(c consumer) string { return c.Tag }, s.describeConsumer)
}

func (s *Server) describeConsumer(c consumer) object {
	from, status := c.channel.connection, "up"
	if c.Waiting {
		status = "waiting"
	}
	return object{
		{"consumer_tag", c.Tag}, {"queue", object{{"name", c.Queue}, {"vhost", from.VHost}}},
		{"ack_required", !c.NoAck}, {"exclusive", c.Exclusive}, {"active", !c.Waiting}, {"activity_status", status},
		{"prefetch_count", c.Prefetch}, {"consumer_timeout", c.Timeout.Milliseconds()},
		{"arguments", definitions.PlainTable(c.Arguments)},
		{"channel_details", object{
			{"name", c.channel.name()}, {"number", int(c.channel.Number)}, {"connection_name", from.Name}, {"user", from.User}, {"node", s.node},
		}.withAddress("peer_host", "peer_port", from.Peer)},
	}
}
