package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"postern/internal/client"
)

func newPublishCommand() *cobra.Command {
	var target client.Target
	var route client.Route
	var files []string
	var lines bool
	var batch int
	var retry time.Duration
	command := &cobra.Command{
		Use:   "publish KEY [BODY]",
		Short: "Publish messages over HTTP",
		Long: `Publish messages over HTTP, and exit with 0 once the server has them safe.

KEY is the routing key: without --exchange, the name of a queue. Without BODY,
the message is all of standard input. With --file or --lines, the arguments
after KEY are files, and - is standard input.`,
		Example: `  postern publish --declare hello hi
  postern publish -e amq.topic -p content_type=application/json order.paid <order.json
  postern publish uploads --file *.png
  postern publish --lines events monday.jsonl tuesday.jsonl
  tail -f app.log | postern publish --lines logs`,
		Args: arguments(1, math.MaxInt),
		RunE: func(command *cobra.Command, given []string) error {
			route.RoutingKey, given = given[0], given[1:]
			publisher, err := client.NewPublisher(target, route)
			if err != nil {
				return err
			}
			publisher.Retry, publisher.Replies = retry, os.Stdout
			publisher.Console = &client.Console{Out: os.Stderr, Terminal: term.IsTerminal(int(os.Stderr.Fd()))}
			input := client.Input{Paths: append(files, given...), Stdin: os.Stdin}
			switch {
			case batch < 1:
				return fmt.Errorf("--batch is %d; it must be at least 1", batch)
			case lines:
				input.BatchLines = batch
			case command.Flags().Changed("batch"):
				return errors.New("--batch counts lines; add --lines")
			case files == nil && len(given) == 1:
				return publisher.Publish(command.Context(), []byte(given[0]))
			case files == nil && len(given) > 1:
				return fmt.Errorf("there are %d arguments after KEY; quote one BODY, or add --file if they are files", len(given))
			}
			if len(input.Paths) == 0 {
				input.Paths = []string{"-"}
			}
			return publisher.PublishInput(command.Context(), input)
		},
	}
	f := command.Flags()
	f.SortFlags = false
	f.StringVarP(&route.Exchange, "exchange", "e", "", "`name` of the exchange to publish to")
	f.BoolVar(&route.Declare, "declare", false, "first create the queue KEY, durable, if there is none")
	f.StringArrayVarP(&route.Properties, "property", "p", nil, "a property or option as `NAME=VALUE`, such as priority=5; may be repeated")
	f.StringArrayVarP(&route.Headers, "header", "H", nil, "a message header as `NAME=VALUE`; may be repeated")
	f.StringArrayVarP(&files, "file", "f", nil, "publish the file at this `path` as one message; may be repeated")
	f.BoolVarP(&lines, "lines", "l", false, "publish each line that is not blank as a message")
	f.IntVar(&batch, "batch", 1000, "largest `number` of lines in one request")
	f.DurationVar(&retry, "retry", 30*time.Second, "how long to retry a request, under an idempotency key; 0 tries once")
	addTargetFlags(command, &target, "POSTERN_HTTP_URL", "http://localhost:8000")
	return command
}
