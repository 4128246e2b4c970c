package ctl

import "github.com/spf13/pflag"

// Where rabbitmqctl shows an Erlang process, these show its name.
var clientVerbs = []verb{
	{
		usage: "list_connections [COLUMN...]", summary: "List the connections to every vhost",
		list: &listing{
			path: "/connections", note: "Listing connections ...", usual: "user peer_host peer_port state",
			more: "name pid=name vhost protocol host port ssl auth_mechanism channels channel_max frame_max timeout connected_at " +
				"client_properties user_provided_name",
		},
	}, {
		usage: "list_channels [COLUMN...]", summary: "List the channels in every vhost",
		list: &listing{
			path: "/channels", note: "Listing channels ...", usual: "pid=name user consumer_count messages_unacknowledged",
			more: "name connection=connection_details.name number vhost confirm transactional prefetch_count global_prefetch_count " +
				"messages_uncommitted acks_uncommitted",
		},
	}, {
		usage: "list_consumers [COLUMN...]", summary: "List consumers",
		list: &listing{
			path: "/consumers/{vhost}", note: "Listing consumers in vhost {vhost} ...", more: "activity_status exclusive consumer_timeout",
			usual: "queue_name=queue.name channel_pid=channel_details.name consumer_tag ack_required prefetch_count active arguments",
		},
	}, {
		usage: "close_connection CONNECTION [REASON]", summary: "Close a connection, by its name", done: "Closed the connection {connection}",
		run: func(c *call) error { return disconnect(c, "/connections/{connection}") },
	}, {
		usage: "close_all_user_connections USER [REASON]", summary: "Close a user's connections", done: "Closed the connections of {user}",
		run: func(c *call) error { return disconnect(c, "/connections/username/{user}") },
	}, {
		usage: "close_all_connections [REASON]", summary: "Close the connections to a vhost", run: closeAllConnections,
		options: func(f *pflag.FlagSet) { f.Bool("global", false, "to every vhost") },
	},
}

func disconnect(c *call, path string) error {
	c.header.Set("X-Reason", printable(c.named["reason"]))
	return c.do("DELETE "+path, nil, nil)
}

func closeAllConnections(c *call) error {
	path := "/vhosts/{vhost}/connections"
	if c.is("global") {
		path = "/connections"
	}
	connections, err := get[[]struct{ Name string }](c, path+"?columns=name")
	if err != nil {
		return err
	}
	for _, each := range connections {
		c.named["connection"] = each.Name
		if err := disconnect(c, "/connections/{connection}"); err != nil && !isAbsence(err) { // It may have left by itself.
			return err
		}
	}
	c.notef("Closed %d connections", len(connections))
	return nil
}
