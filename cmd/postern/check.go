package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"postern/broker"
	"postern/broker/store/vfs"
	"postern/internal/settings"
)

func newCheckCommand() *cobra.Command {
	var dataDir, saveTo string
	command := &cobra.Command{
		Use:   "check",
		Short: "Look for damage in a stopped server's data directory, and save the rest",
		Long: `Read all of a stopped server's data and report any damage, with its file and
offset. The directory is never changed. With --save-to, all that is intact is
copied to a new directory, which a server can start from.

The exit status is 1 if there is damage and it was not saved around.`,
		Example: `  postern check --data-dir /var/lib/postern
  postern check --data-dir /var/lib/postern --save-to /var/lib/postern.saved`,
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := settings.FromEnvironment(command.Flags()); err != nil {
				return err
			}
			return check(command, dataDir, saveTo)
		},
	}
	command.Flags().StringVar(&dataDir, "data-dir", defaultDataDir, "`directory` to check")
	command.Flags().StringVar(&saveTo, "save-to", "", "new `directory` for all that is intact")
	return command
}

func check(command *cobra.Command, dataDir, saveTo string) error {
	if _, err := os.Stat(dataDir); err != nil {
		return fmt.Errorf("%w; name the data directory with --data-dir", err)
	}
	data, err := vfs.OpenDir(dataDir)
	if err != nil {
		return err
	}
	defer data.Close()
	var saved vfs.FS
	if saveTo != "" {
		dir, err := vfs.OpenEmptyDir(saveTo)
		if err != nil {
			return err
		}
		defer dir.Close()
		saved = dir
	}
	logger, err := openLog("warn", "console")
	if err != nil {
		return err
	}
	report, err := broker.Check(data.ReadOnly(), saved, logger)
	out := command.OutOrStdout()
	for _, loss := range report.Losses {
		if fmt.Fprintln(out, loss.Err); loss.Lane != "" {
			fmt.Fprintf(out, "  lost there: up to %d messages of %q\n", loss.Messages, loss.Lane)
		}
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "intact: %d messages and %d other records; damaged places: %d\n", report.Messages, report.Records, len(report.Losses))
	switch {
	case saveTo != "":
		fmt.Fprintln(out, "saved to", saveTo)
	case len(report.Losses) > 0:
		return errors.New("the data is damaged; restore a backup, or copy the rest with --save-to DIRECTORY")
	}
	return nil
}
