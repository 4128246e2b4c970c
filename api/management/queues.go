package management

import (
	"cmp"
	"slices"
	"time"

	"postern/broker"
	"postern/broker/definitions"
)

func (s *Server) queueRoutes() []route {
	return []route{
		{"GET", "/api/queues", manager, s.listQueues},
		{"GET", "/api/queues/detailed", manager, s.listQueues},
		{"GET", "/api/queues/{vhost}", manager, s.listQueues},
		{"GET", "/api/queues/{vhost}/{name}", manager, s.getQueue},
		{"PUT", "/api/queues/{vhost}/{name}", manager, s.declareQueue},
		{"DELETE", "/api/queues/{vhost}/{name}", manager, s.deleteQueue},
		{"DELETE", "/api/queues/{vhost}/{name}/contents", manager, s.purgeQueue},
	}
}

// queue returns the queue that the path names.
func (r *request) queue() (*broker.QueueInfo, error) {
	if q := r.server.broker.Queue(r.vhost, r.param("name")); q != nil {
		return q, nil
	}
	return nil, errNotFound
}

func (s *Server) listQueues(r *request) (any, error) {
	queues := inView(r, manager, s.broker.Queues(r.vhost), func(q *broker.QueueInfo) string { return q.VHost })
	return list(r, queues, func(q *broker.QueueInfo) string { return q.Name }, s.describeQueue)
}

func (s *Server) describeQueue(q *broker.QueueInfo) object {
	arguments := definitions.PlainTable(q.Arguments)
	arguments["x-queue-type"] = q.Type
	o := append(make(object, 0, 24), object{
		{"name", q.Name}, {"vhost", q.VHost}, {"node", s.node}, {"type", q.Type}, {"state", "running"},
		{"durable", q.Durable}, {"auto_delete", q.AutoDelete}, {"exclusive", q.Exclusive}, {"arguments", arguments},
		{"effective_policy_definition", q.Definition()}, {"consumers", q.Consumers}, {"message_bytes_ready", q.ReadyBytes},
		{"warnings", describeAll(q.Warnings, describeWarning)},
	}...)
	o = append(o, messageCounts(q.Ready, q.Unacked)...).withPolicies(q.AppliedPolicies)
	if arguments["x-single-active-consumer"] == true {
		o = o.with("single_active_consumer_tag", q.ActiveConsumer)
	} else {
		o = o.with("exclusive_consumer_tag", q.ActiveConsumer)
	}
	if q.Owner != "" {
		o = append(o, member{"owner_pid_details", object{{"name", q.Owner}}})
	}
	if q.Type == broker.QuorumQueue {
		alone := []string{s.node}
		o = append(o, object{{"replicated", false}, {"leader", s.node}, {"members", alone}, {"online", alone}}...)
	}
	last := slices.MaxFunc([]time.Time{q.LastUsed, q.LastActive}, time.Time.Compare)
	return o.withTraffic(&q.Traffic, queueStatistics).withIdleSince(last)
}

func (s *Server) getQueue(r *request) (any, error) {
	q, err := r.queue()
	if err != nil {
		return nil, err
	}
	var consumers []consumer
	if q.Consumers > 0 {
		consumers = keep(consumersOf(channelsOf(s.broker.Connections(r.vhost))), func(c consumer) bool { return c.Queue == q.Name })
	}
	return append(s.describeQueue(q), member{"consumer_details", describeAll(consumers, s.describeConsumer)}), nil
}

// A declaration is the body of a PUT of a queue or an exchange.
type declaration struct {
	Type       string `json:"type"`
	Durable    flag   `json:"durable"`
	AutoDelete flag   `json:"auto_delete"`
	Internal   flag   `json:"internal"`
	Arguments  table  `json:"arguments"`
}

func (s *Server) declareQueue(r *request) (any, error) {
	var body declaration
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	spec := broker.QueueSpec{Name: r.param("name"), Durable: bool(body.Durable), AutoDelete: bool(body.AutoDelete), Arguments: body.Arguments.Table}
	if err := broker.CheckName(spec.Name); err != nil {
		return nil, badRequest("%v", err)
	}
	if _, named := spec.Arguments.Get("x-queue-type"); !named && body.Type != "" {
		spec.Arguments = spec.Arguments.With("x-queue-type", body.Type)
	}
	existed := s.broker.Queue(r.vhost, spec.Name) != nil
	return stored(existed, r.do(func(channel *broker.Channel) error {
		_, err := channel.DeclareQueue(spec)
		return err
	}))
}

// onQueue is [request.do] for the queue that the path names.
func (r *request) onQueue(use func(channel *broker.Channel, name string) error) error {
	q, err := r.queue()
	if err != nil {
		return err
	}
	return r.do(func(channel *broker.Channel) error { return use(channel, q.Name) })
}

func (s *Server) deleteQueue(r *request) (any, error) {
	ifUnused, unusedErr := r.condition("if-unused")
	ifEmpty, emptyErr := r.condition("if-empty")
	if err := cmp.Or(unusedErr, emptyErr); err != nil {
		return nil, err
	}
	return nil, r.onQueue(func(channel *broker.Channel, name string) error {
		_, err := channel.DeleteQueue(name, ifUnused, ifEmpty)
		return err
	})
}

func (s *Server) purgeQueue(r *request) (any, error) {
	return nil, r.onQueue(func(channel *broker.Channel, name string) error {
		_, err := channel.PurgeQueue(name)
		return err
	})
}
