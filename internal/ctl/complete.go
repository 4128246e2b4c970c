package ctl

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completionTimeout keeps a server that does not answer from hanging the shell.
const completionTimeout = 2 * time.Second

// nameSources are where the names for an argument are listed.
var nameSources = map[string]string{
	"user": "/users", "vhost": "/vhosts", "connection": "/connections",
	"queue": "/queues/{vhost}", "destination": "/queues/{vhost}", "exchange": "/exchanges/{vhost}",
	"policy": "/policies/{vhost}", "shovel": "/shovels/{vhost}",
}

func (v *verb) complete(command *cobra.Command, server Server, position int, typed string) ([]string, cobra.ShellCompDirective) {
	var name string
	for i, p := range v.parameters() {
		if i == position || i < position && p.variadic {
			name = p.name
		}
	}
	switch name {
	case "file":
		return nil, cobra.ShellCompDirectiveDefault
	case "column":
		return offer(v.list.names(), typed)
	case "tag":
		return offer([]string{"administrator", "management", "monitoring", "policymaker"}, typed)
	case "destination":
		if toExchange, _ := command.Flags().GetBool("to-exchange"); toExchange {
			name = "exchange"
		}
	}
	return completeName(command, server, name, typed)
}

// completeName offers nothing on an error, which has no place in a prompt.
func completeName(command *cobra.Command, server Server, kind, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	var err error
	c := newCall(command)
	server.AskPassword = false
	if c.api, err = server.connect(c.Console); err == nil && nameSources[kind] != "" {
		c.api.Client.Timeout = completionTimeout
		defer c.api.Client.CloseIdleConnections()
		found, _ := get[[]struct{ Name string }](c, nameSources[kind]+"?columns=name")
		for _, each := range found {
			names = append(names, each.Name)
		}
	}
	return offer(names, typed)
}

// offer leaves out a name that a terminal or a shell might act on, since any
// client can name a queue, and bash's completion expands what it is given.
func offer(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool {
		return name == "" || !strings.HasPrefix(name, typed) || printable(name) != name || strings.ContainsAny(name, "$`(;&|\\")
	}), cobra.ShellCompDirectiveNoFileComp
}
