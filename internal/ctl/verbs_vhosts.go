package ctl

import (
	"maps"
	"strings"

	"github.com/spf13/pflag"
)

var vhostVerbs = []verb{
	{
		usage: "list_vhosts [COLUMN...]", summary: "List virtual hosts",
		list: &listing{
			path: "/vhosts", note: "Listing vhosts ...", usual: "name",
			more: "description tags default_queue_type tracing cluster_state messages messages_ready messages_unacknowledged",
		},
	}, {
		usage: "add_vhost NAME", summary: "Add a virtual host, unless there is one of that name",
		options: vhostOptions, run: addVHost, done: "Added the vhost {name}",
	}, {
		usage: "update_vhost_metadata VHOST", summary: "Change a vhost's description, tags or default type of queue", options: vhostOptions,
		run: func(c *call) error { return editVHost(c, vhostMetadata(c)) }, done: "Updated the vhost {vhost}",
	}, {
		usage: "set_vhost_tags VHOST [LABEL...]", summary: "Replace a vhost's tags",
		run: func(c *call) error { return editVHost(c, row{"tags": strings.Join(c.rest, ",")}) }, done: "Set the tags of vhost {vhost}",
	}, {
		usage: "delete_vhost VHOST", summary: "Delete a virtual host with all that is in it",
		request: "DELETE /vhosts/{vhost}", done: "Deleted the vhost {vhost}",
	}, {
		usage: "list_vhost_limits", summary: "List a vhost's limits",
		list: &listing{path: "/vhost-limits/{vhost}", note: "Listing limits for vhost {vhost} ...", usual: "vhost limits=value"},
	}, {
		usage: "set_vhost_limits JSON", summary: "Replace a vhost's max-connections and max-queues",
		request: "PUT /parameters/vhost-limits/{vhost}/limits", body: jsonValue, done: "Set the limits of vhost {vhost}",
	}, {
		usage: "clear_vhost_limits", summary: "Lift a vhost's limits",
		request: "PUT /parameters/vhost-limits/{vhost}/limits", body: func(*call) row { return row{"value": row{}} },
		done: "Cleared the limits of vhost {vhost}",
	},
}

func vhostOptions(f *pflag.FlagSet) {
	f.String("description", "", "`text` that says what it is for")
	f.String("tags", "", "`list` of tags, parted by commas")
	f.String("default-queue-type", "", "`type` of durable queues that name none: classic or quorum")
}

// vhostMetadata returns what the options change.
func vhostMetadata(c *call) row {
	changes := row{}
	for _, name := range []string{"description", "tags", "default-queue-type"} {
		if c.flags.Changed(name) {
			changes[strings.ReplaceAll(name, "-", "_")] = c.option(name)
		}
	}
	return changes
}

func addVHost(c *call) error {
	c.named["vhost"] = c.named["name"]
	if err := editVHost(c, vhostMetadata(c)); !isAbsence(err) {
		return err
	}
	return c.do("PUT /vhosts/{vhost}", vhostMetadata(c), nil)
}

func editVHost(c *call, changes row) error {
	vhost, err := get[row](c, "/vhosts/{vhost}?columns=description,tags")
	if err != nil {
		return err
	}
	maps.Copy(vhost, changes)
	return c.do("PUT /vhosts/{vhost}", vhost, nil)
}
