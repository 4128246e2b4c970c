package main

import (
	"errors"

	"github.com/spf13/cobra"

	"postern/internal/client"
)

func newPublishCommand() *cobra.Command {
	var target client.Target
	var route client.Route
	var lines bool
	command := &cobra.Command{
		Use:   "publish KEY [BODY]",
		Short: "Publish a message over HTTP",
		Long: `Publish a message over HTTP, and exit with 0 once the broker has confirmed it.

KEY is the routing key: without --exchange, the name of a queue. Without BODY,
the message is all of standard input.`,
		Example: `  postern publish --declare hello hi
  postern publish -e amq.topic -p content_type=application/json order.paid <order.json
  seq 100 | postern publish --lines jobs`,
		Args: arguments(1, 2),
		RunE: func(command *cobra.Command, given []string) error {
			route.RoutingKey = given[0]
			publisher, err := client.NewPublisher(target, route)
			switch {
			case err != nil:
				return err
			case lines && len(given) == 2:
				return errors.New("--lines reads standard input; leave BODY out")
			case lines:
				return publisher.PublishLines(command.Context(), command.InOrStdin())
			case len(given) == 2:
				return publisher.Publish(command.Context(), []byte(given[1]))
			}
			return publisher.PublishAll(command.Context(), command.InOrStdin())
		},
	}
	f := command.Flags()
	f.SortFlags = false
	f.StringVarP(&route.Exchange, "exchange", "e", "", "`name` of the exchange to publish to")
	f.BoolVar(&route.Declare, "declare", false, "first create the queue KEY, durable, if there is none")
	f.StringArrayVarP(&route.Properties, "property", "p", nil, "a property or option as `NAME=VALUE`, such as priority=5; may be repeated")
	f.StringArrayVarP(&route.Headers, "header", "H", nil, "a message header as `NAME=VALUE`; may be repeated")
	f.BoolVarP(&lines, "lines", "l", false, "publish each non-empty line of standard input as a message")
	addTargetFlags(command, &target, "POSTERN_HTTP_URL", "http://localhost:8000")
	return command
}
