package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"postern/internal/client"
	"postern/internal/settings"
)

func newConsumeCommand() *cobra.Command {
	var target client.Target
	var subscription client.Subscription
	var format string
	command := &cobra.Command{
		Use:   "consume QUEUE",
		Short: "Take messages from a queue over AMQP and print them",
		Long: `Take messages from a queue over AMQP and print them, until interrupted.

A message is acknowledged, and so leaves the queue, only after it is written out.`,
		Example: `  postern consume hello
  postern consume --count 1 --format raw uploads >upload.bin
  postern consume --idle 1s --format json jobs | jq .headers`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, given []string) (err error) {
			subscription.Queue = given[0]
			if subscription.Format, err = client.ParseFormat(format); err != nil {
				return err
			}
			signal.Ignore(syscall.SIGPIPE) // so that the acknowledgements so far still arrive
			ctx, stop := untilSignal(command.Context())
			defer stop()
			return client.Consume(ctx, target, subscription, command.OutOrStdout())
		},
	}
	f := command.Flags()
	f.SortFlags = false
	f.UintVarP(&subscription.Count, "count", "n", 0, "stop after this `number` of messages")
	f.Var(settings.Timeout(&subscription.Idle, 0), "idle", "stop when no message has come for this long; an error if --count is not reached")
	f.StringVarP(&format, "format", "f", "lines", "`name` of the output format: lines, raw (bodies alone) or json (with properties)")
	f.BoolVar(&subscription.Declare, "declare", false, "first create the queue, durable, if there is none")
	addTargetFlags(command, &target, "POSTERN_AMQP_URL", "amqp://localhost:5672")
	return command
}
