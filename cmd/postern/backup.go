package main

import (
	"github.com/spf13/cobra"

	"postern/internal/ctl"
)

func newBackupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup DIRECTORY",
		Short: "Copy a running server's data to a new directory",
		Long: `Copy a running server's data to a new directory, which a server can start from.

The copy is of one moment, and has all that was confirmed before the command.`,
		Example: `  postern backup --data-dir /var/lib/postern /backups/monday
  postern serve --data-dir /backups/monday`,
		Args: arguments(1, 1),
	}
	locate := addServerFlags(command.Flags())
	command.RunE = func(command *cobra.Command, given []string) error {
		ctx, stop := untilSignal(command.Context())
		defer stop()
		return ctl.Backup(ctx, locate(), ctl.NewConsole(command), given[0])
	}
	return command
}
