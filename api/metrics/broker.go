package metrics

import (
	"github.com/prometheus/client_golang/prometheus/collectors"

	"postern/broker"
	"postern/broker/definitions"
	"postern/broker/store"
	"postern/shovel"
)

// rabbitProcess gives memory and file descriptors the names that RabbitMQ has for them.
var rabbitProcess = collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "rabbitmq"})

func (s scrape) node(n *Node, perQueue bool) {
	if s.add("postern_broker_running", oneIf(n != nil), "Whether the bundled broker is running."); n == nil {
		return
	}
	totals, health, endpoint := n.Broker.Totals(), n.Broker.Health(), "per-object"
	if !perQueue {
		endpoint = "aggregated"
		for _, each := range queueGauges {
			s.add(each.name, float64(each.of(totals.Depth)), each.help)
		}
	}
	s.family("rabbitmq_identity_info", "The names of the node and its cluster.", "rabbitmq_node", "rabbitmq_cluster", "rabbitmq_endpoint")(
		1, n.Name, n.Cluster, endpoint)
	s.family("rabbitmq_build_info", "The version of RabbitMQ that Postern behaves as.", "rabbitmq_version")(1, definitions.RabbitMQVersion)
	rabbitProcess.Collect(s)
	s.objects(&totals, health.Churn)
	s.traffic(&totals.Traffic)
	s.publishers(n.Broker.Publishers())
	s.resources(&health)
	s.store(&health.Store)
	s.shovels(n.Shovels.Statuses())
}

func (s scrape) objects(t *broker.Totals, c broker.Churn) {
	s.add("rabbitmq_connections", float64(t.Connections), "Open connections, of every protocol.")
	s.add("rabbitmq_connections_opened_total", float64(c.ConnectionsOpened), "Connections opened.")
	s.add("rabbitmq_connections_closed_total", float64(c.ConnectionsClosed), "Connections closed.")
	s.add("rabbitmq_channels", float64(t.Channels), "Open channels.")
	s.add("rabbitmq_channels_opened_total", float64(c.ChannelsOpened), "Channels opened.")
	s.add("rabbitmq_channels_closed_total", float64(c.ChannelsClosed), "Channels closed.")
	s.add("rabbitmq_queues", float64(t.Queues), "Queues.")
	s.add("rabbitmq_queues_declared_total", float64(c.QueuesDeclared), "Declarations of queues, new or not.")
	s.add("rabbitmq_queues_created_total", float64(c.QueuesCreated), "Queues created.")
	s.add("rabbitmq_queues_deleted_total", float64(c.QueuesDeleted), "Queues deleted.")
	for _, name := range []string{"rabbitmq_consumers", "rabbitmq_global_consumers", "rabbitmq_channel_consumers"} {
		s.add(name, float64(t.Consumers), "Consumers.")
	}
	s.add("postern_delayed_messages", float64(t.Delayed), "Messages that are not yet due.")
	s.add("postern_outbox_messages", float64(t.Outbox), "Messages that the upstream has yet to confirm.")
}

func (s scrape) traffic(t *broker.Traffic) {
	add := func(name, help string, counters ...broker.Counter) {
		var sum uint64
		for _, c := range counters {
			sum += t.Totals[c]
		}
		s.add(name, float64(sum), help)
	}
	const global = "rabbitmq_global_messages_"
	add(global+"received_total", "Messages published.", broker.CountPublished)
	add(global+"routed_total", "Messages that reached at least one queue.", broker.CountRouted)
	add(global+"unroutable_returned_total", "Mandatory messages that reached no queue.", broker.CountReturned)
	add(global+"unroutable_dropped_total", "Other messages that reached no queue.", broker.CountDropped)
	add(global+"delivered_total", "Deliveries of every kind.", broker.CountDelivered, broker.CountDeliveredNoAck, broker.CountGot, broker.CountGotNoAck)
	add(global+"delivered_consume_manual_ack_total", "Deliveries to consumers that acknowledge.", broker.CountDelivered)
	add(global+"delivered_consume_auto_ack_total", "Deliveries to consumers that do not acknowledge.", broker.CountDeliveredNoAck)
	add(global+"delivered_get_manual_ack_total", "Messages polled, to be acknowledged.", broker.CountGot)
	add(global+"delivered_get_auto_ack_total", "Messages polled, not to be acknowledged.", broker.CountGotNoAck)
	add(global+"get_empty_total", "Polls that found no message.", broker.CountGotEmpty)
	add(global+"redelivered_total", "Deliveries that were not a message's first.", broker.CountRedelivered)
	add(global+"acknowledged_total", "Deliveries acknowledged.", broker.CountAcknowledged)
	add("postern_messages_discarded_total", "Messages that expired, overflowed or were rejected, dead-lettered or not.", broker.CountDiscarded)
}

func (s scrape) publishers(p broker.Publishers) {
	s.add("rabbitmq_global_publishers", float64(p.Channels), "Open channels that have published.")
	s.add("rabbitmq_global_messages_received_confirm_total", float64(p.ConfirmsDue), "Messages published with confirms on.")
	s.add("rabbitmq_global_messages_confirmed_total", float64(p.ConfirmsSent), "Messages whose publisher was told the outcome.")
}

func (s scrape) resources(h *broker.Health) {
	if h.MemoryLimit > 0 {
		s.add("rabbitmq_resident_memory_limit_bytes", float64(h.MemoryLimit), "The memory above which publishers are blocked.")
	}
	s.add("rabbitmq_disk_space_available_bytes", float64(h.Store.DiskFree), "Free space on the data directory's disk.")
	s.add("rabbitmq_disk_space_available_limit_bytes", float64(h.Store.DiskReserve), "The free space below which publishers are blocked.")
	s.add("rabbitmq_alarms_memory_used_watermark", oneIf(h.MemoryAlarm), "Whether publishers are blocked for want of memory.")
	s.add("rabbitmq_alarms_free_disk_space_watermark", oneIf(h.DiskAlarm), "Whether publishers are blocked for want of disk.")
}

func (s scrape) store(stats *store.Stats) {
	s.histogram("postern_store_sync_duration_seconds", store.SyncBounds[:], stats.Syncs[:], stats.SyncTime, "Time to write and sync one commit.")
	s.add("postern_store_logged_bytes_total", float64(stats.LoggedBytes), "Bytes written to the log.")
	s.add("postern_store_checkpoints_total", float64(stats.Checkpoints), "Checkpoints.")
	s.add("postern_store_memory_bytes", float64(stats.MemoryBytes), "Memory that messages take.")
	s.add("postern_store_segment_bytes", float64(stats.SegmentBytes), "Disk that backlogs take.")
}

// shovels has labels that only administrators can add to.
func (s scrape) shovels(statuses []shovel.Status) {
	labels := []string{"vhost", "shovel"}
	running := s.family("postern_shovel_running", "Whether both ends of a shovel or an outbox are in order.", labels...)
	forwarded := s.family("postern_shovel_forwarded_total", "Messages that the destination has confirmed.", labels...)
	parked := s.family("postern_shovel_parked_total", "Messages that the destination kept refusing.", labels...)
	pending := s.family("postern_shovel_pending", "Messages that it has in hand.", labels...)
	for _, each := range statuses {
		if each.Name == "" {
			each.Name = broker.OutboxQueue
		}
		running(oneIf(each.State == shovel.Running), each.VHost, each.Name)
		forwarded(float64(each.Forwarded), each.VHost, each.Name)
		parked(float64(each.Parked), each.VHost, each.Name)
		pending(float64(each.Pending), each.VHost, each.Name)
	}
}
