package ctl

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"strings"

	"github.com/spf13/pflag"
)

var topologyVerbs = []verb{
	{
		usage: "list_queues [COLUMN...]", summary: "List queues",
		list: &listing{
			path: "/queues/{vhost}", note: "Listing queues for vhost {vhost} ...", usual: "name messages",
			more: "messages_ready messages_unacknowledged message_bytes_ready consumers type state durable auto_delete exclusive arguments " +
				"policy operator_policy effective_policy_definition exclusive_consumer_tag owner_pid=owner_pid_details.name " +
				"leader members online idle_since warnings",
		},
	}, {
		usage: "declare_queue NAME", summary: "Create a queue, or check that the one of that name is the same",
		options: func(f *pflag.FlagSet) { declarationOptions(f, "", "classic or quorum (default: the vhost's)") },
		request: "PUT /queues/{vhost}/{name}", body: declaration, done: "Declared the queue {name} in vhost {vhost}",
	}, {
		usage: "purge_queue QUEUE", summary: "Delete a queue's ready messages",
		request: "DELETE /queues/{vhost}/{queue}/contents", done: "Purged the queue {queue} in vhost {vhost}",
	}, {
		usage: "delete_queue QUEUE", summary: "Delete a queue and its messages", done: "Deleted the queue {queue} in vhost {vhost}",
		options: func(f *pflag.FlagSet) {
			f.BoolP("if-empty", "e", false, "only if it has no messages")
			f.Bool("if-unused", false, "only if it has no consumers")
		},
		run: func(c *call) error {
			return c.do("DELETE /queues/{vhost}/{queue}?if-empty="+c.option("if-empty")+"&if-unused="+c.option("if-unused"), nil, nil)
		},
	}, {
		usage: "list_exchanges [COLUMN...]", summary: "List exchanges",
		list: &listing{
			path: "/exchanges/{vhost}", note: "Listing exchanges for vhost {vhost} ...", usual: "name type",
			more: "durable auto_delete internal arguments policy warnings",
		},
	}, {
		usage: "declare_exchange NAME", summary: "Create an exchange, or check that the one of that name is the same",
		options: func(f *pflag.FlagSet) {
			declarationOptions(f, "direct", "direct, topic, fanout, headers, x-consistent-hash or x-delayed-message")
			f.Bool("internal", false, "take messages only from other exchanges")
		},
		request: "PUT /exchanges/{vhost}/{name}", done: "Declared the exchange {name} in vhost {vhost}",
		body: func(c *call) row {
			body := declaration(c)
			body["internal"] = c.is("internal")
			return body
		},
	}, {
		usage: "delete_exchange EXCHANGE", summary: "Delete an exchange and its bindings", done: "Deleted the exchange {exchange} in vhost {vhost}",
		options: func(f *pflag.FlagSet) { f.Bool("if-unused", false, "only if nothing is bound to it") },
		run: func(c *call) error {
			return c.do("DELETE /exchanges/{vhost}/{exchange}?if-unused="+c.option("if-unused"), nil, nil)
		},
	}, {
		usage: "list_bindings [COLUMN...]", summary: "List bindings",
		list: &listing{
			path: "/bindings/{vhost}", note: "Listing bindings for vhost {vhost} ...",
			usual: "source_name=source source_kind destination_name=destination destination_kind=destination_type routing_key arguments",
		},
	}, {
		usage: "bind EXCHANGE DESTINATION [KEY]", summary: "Route from an exchange to a queue, or to another exchange", options: bindingOptions,
		run: func(c *call) error {
			return c.do("POST "+bindingsPath(c), row{"routing_key": c.named["key"], "arguments": json.RawMessage(c.option("arguments"))}, nil)
		},
		done: "Bound {destination} to {exchange} with the key {key}",
	}, {
		usage: "unbind EXCHANGE DESTINATION [KEY]", summary: "Remove a binding", options: bindingOptions, run: unbind,
		done: "Unbound {destination} from {exchange} with the key {key}",
	},
}

func declarationOptions(f *pflag.FlagSet, usualType, types string) {
	f.String("type", usualType, "its `type`: "+types)
	f.Bool("durable", true, "outlive a restart")
	f.Bool("auto-delete", false, "go when its last user does")
	addJSONOption(f, "arguments", "its arguments, as an object")
}

func declaration(c *call) row {
	return row{"type": c.option("type"), "durable": c.is("durable"), "auto_delete": c.is("auto-delete"), "arguments": json.RawMessage(c.option("arguments"))}
}

func bindingOptions(f *pflag.FlagSet) {
	f.Bool("to-exchange", false, "the destination is an exchange")
	addJSONOption(f, "arguments", "the binding's arguments, as an object")
}

func bindingsPath(c *call) string {
	if c.is("to-exchange") {
		return "/bindings/{vhost}/e/{exchange}/e/{destination}"
	}
	return "/bindings/{vhost}/e/{exchange}/q/{destination}"
}

func unbind(c *call) error {
	var arguments row
	_ = decode(strings.NewReader(c.option("arguments")), &arguments) // The flag has checked it.
	bindings, err := get[[]row](c, bindingsPath(c))
	if err != nil {
		return err
	}
	for _, b := range bindings {
		if b["routing_key"] == c.named["key"] && reflect.DeepEqual(b["arguments"], arguments) {
			return c.do("DELETE "+bindingsPath(c)+"/"+url.PathEscape(cell(b["properties_key"])), nil, nil)
		}
	}
	return fmt.Errorf("no binding between the two has the key %q and those arguments; see list_bindings", c.named["key"])
}
