package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"postern/internal/version"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, and what this binary was built from",
		Args:  arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(command.OutOrStdout(), versionLine())
			return err
		},
	}
}

func versionLine() string {
	var commit, modified string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				commit = fmt.Sprintf(", commit %.12s", setting.Value)
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				modified = " with changes"
			}
		}
	}
	return fmt.Sprintf("postern %s (%s, %s/%s%s%s)\n", version.Number, runtime.Version(), runtime.GOOS, runtime.GOARCH, commit, modified)
}
