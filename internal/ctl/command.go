// Package ctl is what "postern ctl" and "postern backup" do. It knows a server
// only through the management API, and keeps nothing between runs.
package ctl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A verb does its run or, without one, shows its list or sends its request.
type verb struct {
	// usage is its name and its arguments. One in brackets is optional, and "..."
	// takes all that remain. Their names decide how they are completed, and one
	// that is named JSON is checked.
	usage, summary string
	aliases        []string
	options        func(*pflag.FlagSet)

	list *listing
	// request is a method and a path under /api, in which {name} is an argument.
	request string
	body    func(*call) row
	run     func(*call) error
	// done is said after a success. It is a template like the path.
	done string
}

var groups = []struct {
	title string
	verbs []verb
}{
	{"The node", nodeVerbs},
	{"Users and permissions", userVerbs},
	{"Virtual hosts", vhostVerbs},
	{"Queues, exchanges and bindings", topologyVerbs},
	{"Messages", messageVerbs},
	{"Clients", clientVerbs},
	{"Policies, parameters and definitions", settingVerbs},
}

// defaultTimeout outlasts the server's own limit, so that it gets to say what happened.
const defaultTimeout = 150

// AddVerbs gives a command the verbs and the flags that they share. It calls
// locate once the flags are parsed.
func AddVerbs(parent *cobra.Command, locate func() Server) {
	f := parent.PersistentFlags()
	f.StringP("vhost", "p", "/", "virtual `host`")
	f.String("formatter", "table", "`format` of the output: "+strings.Join(formats, ", "))
	f.BoolP("quiet", "q", false, "leave out the lines that say what is happening")
	f.BoolP("silent", "s", false, "leave out those and a table's header")
	f.Bool("no-table-headers", false, "leave out a table's header")
	f.Uint32P("timeout", "t", defaultTimeout, "`seconds` to wait for the server")
	// These fail only for a flag that does not exist.
	_ = parent.RegisterFlagCompletionFunc("formatter", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	_ = parent.RegisterFlagCompletionFunc("vhost", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeName(command, locate(), "vhost", typed)
	})
	for _, group := range groups {
		parent.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, v := range group.verbs {
			command := &cobra.Command{
				Use: v.usage, Short: v.summary, Aliases: v.aliases, GroupID: group.title,
				RunE: func(command *cobra.Command, given []string) error { return v.execute(command, locate(), given) },
				ValidArgsFunction: func(command *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
					return v.complete(command, locate(), len(given), typed)
				},
			}
			if v.list != nil {
				command.Long = v.summary + ".\n\nColumns: " + strings.Join(v.list.names(), ", ") + "."
			}
			if v.options != nil {
				v.options(command.Flags())
			}
			parent.AddCommand(command)
		}
	}
}

type parameter struct {
	name               string
	optional, variadic bool
}

func (v *verb) parameters() (parameters []parameter) {
	for _, word := range strings.Fields(v.usage)[1:] {
		parameters = append(parameters, parameter{strings.ToLower(strings.Trim(word, "[].")), word[0] == '[', strings.Contains(word, "...")})
	}
	return parameters
}

// bind names the arguments.
func (v *verb) bind(c *call, given []string) error {
	misuse := errors.New("usage: postern ctl " + v.usage)
	if slices.ContainsFunc(given, func(text string) bool { return !utf8.ValidString(text) }) {
		return errors.New("an argument is not UTF-8, which is all that the management API takes")
	}
	for _, p := range v.parameters() {
		switch {
		case len(given) == 0 && !p.optional:
			return misuse
		case p.variadic:
			c.rest, given = given, nil
		case len(given) > 0:
			c.named[p.name], given = given[0], given[1:]
		}
	}
	if len(given) > 0 {
		return misuse
	}
	if text, ok := c.named["json"]; ok && !json.Valid([]byte(text)) { // It is not repeated, as it may hold a password.
		return errors.New(`the last argument is not JSON; put it in single quotes, as in '{"max-length":1000}'`)
	}
	return nil
}

func newCall(command *cobra.Command) *call {
	c := &call{ctx: command.Context(), Console: NewConsole(command), flags: command.Flags(), header: http.Header{}}
	c.named = map[string]string{"vhost": c.option("vhost")}
	c.format = c.option("formatter")
	c.quiet = c.is("quiet") || c.is("silent") || c.format == "json" || c.format == "csv"
	c.headless = c.is("silent") || c.is("no-table-headers")
	seconds, _ := c.flags.GetUint32("timeout")
	c.timeout = time.Duration(seconds) * time.Second
	return c
}

func (v *verb) execute(command *cobra.Command, server Server, given []string) (err error) {
	c := newCall(command)
	if !slices.Contains(formats, c.format) {
		return fmt.Errorf("unknown --formatter %q; use one of %s", c.format, strings.Join(formats, ", "))
	}
	if err := v.bind(c, given); err != nil {
		return err
	}
	if c.api, err = server.connect(c.Console); err != nil {
		return err
	}
	c.api.Client.Timeout = c.timeout // for each request, as a person may take long to answer a question
	defer c.api.Client.CloseIdleConnections()
	switch {
	case v.run != nil:
		err = v.run(c)
	case v.list != nil:
		err = v.list.show(c)
	case v.body != nil:
		err = c.do(v.request, v.body(c), nil)
	default:
		err = c.do(v.request, nil, nil)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the server did not answer in %v, and may still do as it was asked; --timeout waits longer", c.timeout)
	} else if err == nil && v.done != "" {
		c.say(v.done)
	}
	return errors.Join(err, c.out.Flush())
}

// jsonObject is a flag's value.
type jsonObject struct{ text string }

func (o *jsonObject) Type() string   { return "JSON" }
func (o *jsonObject) String() string { return o.text }

func (o *jsonObject) Set(text string) error {
	if json.Unmarshal([]byte(text), new(row)) != nil {
		return errors.New(`write a JSON object in single quotes, such as '{"name":"value"}'`)
	}
	o.text = text
	return nil
}

func addJSONOption(f *pflag.FlagSet, name, usage string) { f.Var(&jsonObject{"{}"}, name, usage) }
