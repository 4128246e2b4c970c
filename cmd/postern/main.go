// Postern is an HTTP-to-AMQP publishing gateway with a broker built in. This
// command holds only its flags and signals.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/internal/settings"
)

const defaultDataDir = "./postern-data"

func main() {
	if err := newRootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "postern:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "postern",
		Short:         "An HTTP-to-AMQP publishing gateway with a broker built in",
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}")
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(newServeCommand(), newPublishCommand(), newConsumeCommand(), newCtlCommand(), newBackupCommand(), newCheckCommand(), newBenchCommand(),
		newHealthCommand(), newVersionCommand())
	return root
}

func explainFlagError(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		if name := settings.Nearest(command.Flags(), unknown.GetSpecifiedName()); name != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, name)
		}
	}
	return fmt.Errorf("%w; see %q", err, command.CommandPath()+" --help")
}

// arguments accepts from least to most arguments, and otherwise shows how it goes.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, given []string) error {
		if len(given) < least || len(given) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}

// untilSignal ends at SIGINT or SIGTERM. A second signal kills the process.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
