package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/internal/ctl"
	"postern/internal/settings"
)

func newCtlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ctl VERB",
		Short: "Administer the broker, with rabbitmqctl's verbs",
		Long: `Administer the broker, with rabbitmqctl's verbs.

A server on this machine is reached through a socket in its data directory, with
no login. Any other is reached by the URL of its management address.`,
		Example: `  postern ctl list_queues name messages consumers
  postern ctl --data-dir /var/lib/postern change_password admin
  postern ctl --url https://mq.example.com:15671 --user admin --ask-password status`,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE: func(command *cobra.Command, given []string) error {
			if len(given) == 0 {
				return command.Help()
			}
			for _, nearest := range command.SuggestionsFor(given[0]) {
				return fmt.Errorf("unknown verb %q; did you mean %s?", given[0], nearest)
			}
			return fmt.Errorf(`unknown verb %q; see "postern ctl --help"`, given[0])
		},
	}
	ctl.AddVerbs(command, addServerFlags(command.PersistentFlags()))
	return command
}

// addServerFlags adds the flags that ctl and backup share. What it returns reads
// them and their variables, and a flag beats a variable.
func addServerFlags(f *pflag.FlagSet) func() ctl.Server {
	var server ctl.Server
	f.StringVar(&server.DataDir, "data-dir", defaultDataDir, "`directory` of a server on this machine; also $POSTERN_DATA_DIR")
	f.StringVar(&server.Remote.URL, "url", "", "`URL` of a server's management address, instead; also $POSTERN_MANAGEMENT_URL")
	addLoginFlags(f, &server.Remote)
	f.BoolVarP(&server.AskPassword, "ask-password", "W", false, "take that password from a prompt, or from a line of standard input")
	return func() ctl.Server {
		if !f.Changed("data-dir") {
			server.DataDir = cmp.Or(os.Getenv(settings.Variable("data-dir")), defaultDataDir)
			server.Remote.URL = cmp.Or(server.Remote.URL, os.Getenv("POSTERN_MANAGEMENT_URL"))
		}
		readLoginVariables(&server.Remote)
		return server
	}
}
