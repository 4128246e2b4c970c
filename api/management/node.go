package management

import (
	"encoding/json"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"time"

	"postern/broker"
	"postern/broker/definitions"
	"postern/broker/routing"
	"postern/internal/version"
)

const clusterNameParameter = "cluster_name"

func (s *Server) nodeRoutes() []route {
	none := constant([]object{})
	return []route{
		{"GET", "/api/overview", manager, s.overview},
		{"GET", "/api/nodes", monitor, s.listNodes},
		{"GET", "/api/nodes/{name}", monitor, s.getNode},
		{"GET", "/api/cluster-name", manager, func(*request) (any, error) { return object{{"name", s.clusterName()}}, nil }},
		{"PUT", "/api/cluster-name", administrator, s.putClusterName},
		{"GET", "/api/version", anybody, constant(definitions.RabbitMQVersion)},
		{"GET", "/api/extensions", manager, none},
		{"GET", "/api/feature-flags", manager, none},
		{"GET", "/api/deprecated-features", manager, none},
		{"GET", "/api/deprecated-features/used", manager, none},
	}
}

var exchangeTypes = describeAll(
	[]string{routing.Direct, routing.Fanout, routing.Headers, routing.Topic, routing.ConsistentHash, broker.DelayedExchange},
	func(name string) object { return object{{"name", name}, {"enabled", true}} })

func (s *Server) overview(r *request) (any, error) {
	var totals broker.Totals
	for _, v := range r.vhosts() {
		totals.Add(v.Totals)
	}
	listeners := s.options.Listeners
	if !r.caller.is(monitor) {
		own := r.connections()
		totals.Connections, totals.Channels, listeners = len(own), len(channelsOf(own)), nil
	}
	health := s.broker.Health()
	var syncs uint64
	for _, count := range health.Store.Syncs {
		syncs += count
	}
	return object{
		{"product_name", "Postern"}, {"product_version", version.Number},
		{"rabbitmq_version", definitions.RabbitMQVersion}, {"management_version", definitions.RabbitMQVersion},
		{"cluster_name", s.clusterName()}, {"node", s.node}, {"rates_mode", "basic"}, {"default_queue_type", broker.ClassicQueue},
		{"exchange_types", exchangeTypes}, {"listeners", describeAll(listeners, s.describeListener)},
		{"object_totals", object{
			{"connections", totals.Connections}, {"channels", totals.Channels}, {"consumers", totals.Consumers},
			{"exchanges", totals.Exchanges}, {"queues", totals.Queues},
		}},
		{"queue_totals", messageCounts(totals.Ready, totals.Unacked)},
		messageStats(&totals.Traffic, clientStatistics),
		{"churn_rates", describeChurn(health.Churn)},
		{"postern", object{
			{"delayed", totals.Delayed}, {"outbox", totals.Outbox}, {"disk_alarm", health.DiskAlarm}, {"memory_alarm", health.MemoryAlarm},
			{"sync", object{{"count", syncs}, {"seconds", health.Store.SyncTime.Seconds()}}},
		}},
	}, nil
}

func describeChurn(c broker.Churn) object {
	return object{
		{"connection_created", c.ConnectionsOpened}, {"connection_closed", c.ConnectionsClosed},
		{"channel_created", c.ChannelsOpened}, {"channel_closed", c.ChannelsClosed},
		{"queue_created", c.QueuesCreated}, {"queue_deleted", c.QueuesDeleted},
	}
}

func (s *Server) describeListener(l Listener) object {
	o := object{{"node", s.node}, {"protocol", l.Protocol}, {"tls", l.Address.TLS}}
	if address, ok := l.tcp(); ok {
		return append(o, member{"ip_address", address.Addr().String()}, member{"port", int(address.Port())})
	}
	return o.with("path", l.Address.Location)
}

func (l Listener) tcp() (address netip.AddrPort, ok bool) {
	address, err := netip.ParseAddrPort(l.Address.Location)
	return address, err == nil && l.Address.Network == "tcp"
}

func (s *Server) listNodes(r *request) (any, error) {
	return listAll(r, []broker.Health{s.broker.Health()}, s.describeNode)
}

func (s *Server) getNode(r *request) (any, error) {
	if r.param("name") != s.node {
		return nil, errNotFound
	}
	return s.describeNode(s.broker.Health()), nil
}

func (s *Server) describeNode(health broker.Health) object {
	o := object{
		{"name", s.node}, {"type", "disc"}, {"running", true}, {"partitions", []object{}}, {"cluster_links", []object{}},
		{"os_pid", strconv.Itoa(os.Getpid())}, {"uptime", time.Since(s.started).Milliseconds()}, {"processors", runtime.GOMAXPROCS(0)},
		{"rates_mode", "basic"}, {"exchange_types", exchangeTypes}, {"mem_used", health.Memory}, {"mem_alarm", health.MemoryAlarm},
		{"disk_free", health.Store.DiskFree}, {"disk_free_limit", health.Store.DiskReserve}, {"disk_free_alarm", health.DiskAlarm},
	}
	if health.MemoryLimit > 0 {
		o = append(o, member{"mem_limit", health.MemoryLimit})
	}
	return append(o, describeChurn(health.Churn)...)
}

func (s *Server) clusterName() string {
	var name string
	if value, _ := s.broker.GlobalParameter(clusterNameParameter); json.Unmarshal([]byte(value), &name) != nil {
		return s.node
	}
	return name
}

func (s *Server) putClusterName(r *request) (any, error) {
	var body struct{ Name string }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if err := broker.CheckName(body.Name); err != nil {
		return nil, badRequest("%v", err)
	}
	return nil, s.broker.PutGlobalParameter(clusterNameParameter, appendString(nil, body.Name))
}
