package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/loadtest"
)

func newBenchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "bench",
		Short: "Measure a gateway or a broker under load",
		Long: `Measure a gateway or a broker under load.

A run makes queues of its own and removes them afterwards. It fails unless every
message that was confirmed has been consumed or is still in a queue.`,
	}
	command.AddCommand(newBenchHTTPCommand(), newBenchAMQPCommand(), newBenchChurnCommand())
	return command
}

func newBenchHTTPCommand() *cobra.Command {
	var options loadtest.Options
	var workload loadtest.HTTP
	var keys bool
	command := &cobra.Command{
		Use:   "http URL",
		Short: "POST messages to a gateway",
		Long: `POST messages to a gateway.

With --amqp, the run posts to a queue of its own and accounts for every message.
Otherwise it posts to the URL's path, counts the answers, and leaves the messages.`,
		Example: `  postern bench http http://localhost:8000 --amqp amqp://localhost
  postern bench http 'http://user:password@localhost:8000/-/-/jobs?declare=true' --rate 5000`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if options.HTTP = args[0]; keys {
				workload.Keys = loadtest.FreshKeys
			}
			if options.AMQP == "" {
				if target, err := url.Parse(args[0]); err == nil && len(target.Path) <= 1 || workload.Queues.Consumers > 0 {
					return errors.New("name the broker with --amqp, or post without consumers to a path such as /-/-/jobs?declare=true")
				}
				fmt.Fprintln(command.ErrOrStderr(), "Without --amqp, only the answers are counted.")
			}
			return runBench(command, workload, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.AMQP, "amqp", "", "`URL` of the broker behind the gateway")
	flags.IntVarP(&workload.Connections, "connections", "c", 64, "requests in flight, each on its own connection")
	flags.BoolVar(&workload.Reconnect, "reconnect", false, "open a connection for every request")
	flags.IntVar(&workload.Batch, "batch", 0, "send this `number` of messages in each request, as lines; --count is rounded up to suit")
	flags.BoolVar(&keys, "keys", false, "give every request a new idempotency key")
	flags.StringVar(&options.Socket, "unix-socket", "", "reach the gateway through the socket at this `path`")
	addBenchLimitFlags(flags, &options)
	addBenchMessageFlags(flags, &workload.Messages, &workload.Queues, 0)
	return command
}

func newBenchAMQPCommand() *cobra.Command {
	var options loadtest.Options
	var workload loadtest.AMQP
	command := &cobra.Command{
		Use:   "amqp URL",
		Short: "Publish and consume over AMQP 0-9-1",
		Example: `  postern bench amqp amqp://localhost
  postern bench amqp amqp://localhost --size 16 --persistent=false --unconfirmed 0 --auto-ack`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			options.AMQP = args[0]
			return runBench(command, workload, options)
		},
	}
	flags := command.Flags()
	flags.IntVar(&workload.Publishers, "publishers", 1, "publishing connections")
	flags.IntVar(&workload.Unconfirmed, "unconfirmed", 2000, "confirms that each publisher may await; 0 turns confirms off")
	flags.IntVar(&workload.Queues.Count, "queues", 1, "queues to make")
	flags.StringVar(&workload.Queues.Exchange, "exchange", "default", "route through a default, fanout or topic exchange")
	flags.IntVar(&workload.Queues.Bindings, "bindings", 1000, "bindings of the topic exchange")
	flags.BoolVar(&workload.Queues.Library, "library", false, "use amqp091-go instead of pre-encoded frames")
	addBenchLimitFlags(flags, &options)
	addBenchMessageFlags(flags, &workload.Messages, &workload.Queues, 1)
	return command
}

func newBenchChurnCommand() *cobra.Command {
	var options loadtest.Options
	var workload loadtest.Churn
	command := &cobra.Command{
		Use:     "churn URL",
		Short:   "Make and remove AMQP connections, channels, queues or bindings",
		Example: "  postern bench churn amqp://localhost --of queue",
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			options.AMQP = args[0]
			return runBench(command, workload, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&workload.Of, "of", "connection", "connection, channel, queue or binding")
	flags.IntVarP(&workload.Workers, "connections", "c", 16, "connections at work at once")
	addBenchLimitFlags(flags, &options)
	return command
}

func addBenchLimitFlags(flags *pflag.FlagSet, options *loadtest.Options) {
	flags.DurationVarP(&options.Duration, "duration", "d", 10*time.Second, "stop after this long")
	flags.Int64VarP(&options.Count, "count", "n", 100_000_000, "stop after this many")
	flags.Float64Var(&options.Rate, "rate", 0, "offer this many a second (default: as many as the server takes)")
}

func addBenchMessageFlags(flags *pflag.FlagSet, messages *loadtest.Messages, queues *loadtest.Queues, consumers int) {
	flags.IntVar(&messages.Size, "size", 256, "`bytes` in each body")
	flags.BoolVar(&messages.Persistent, "persistent", true, "publish persistent messages")
	flags.StringVar(&queues.Type, "queue-type", "classic", "classic or quorum")
	flags.IntVar(&queues.Consumers, "consumers", consumers, "consuming connections")
	flags.BoolVar(&queues.AutoAck, "auto-ack", false, "consume without acknowledging")
	flags.IntVar(&queues.Prefetch, "prefetch", 2000, "unacknowledged messages that each consumer may hold")
}

func runBench(command *cobra.Command, workload loadtest.Workload, options loadtest.Options) error {
	options.Progress = loadtest.PrintProgress(command.ErrOrStderr())
	ctx, stop := untilSignal(command.Context())
	defer stop()
	result, err := workload.Run(ctx, options)
	if err != nil {
		return err
	}
	result.Print(command.OutOrStdout(), options.Rate)
	return nil
}
