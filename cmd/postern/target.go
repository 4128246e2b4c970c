package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/internal/client"
	"postern/internal/settings"
)

// addTargetFlags adds the flags that publish and consume share.
func addTargetFlags(command *cobra.Command, target *client.Target, urlVariable, defaultURL string) {
	f := command.Flags()
	f.StringVar(&target.URL, "url", defaultURL, "the server's `URL`, or unix:PATH; also $"+urlVariable)
	f.StringVar(&target.VHost, "vhost", "", "virtual `host` (default /)")
	addLoginFlags(f, target)

	// Variables are read late, or --help would show a password as the default.
	command.PreRun = func(*cobra.Command, []string) {
		if !f.Changed("url") {
			target.URL = cmp.Or(os.Getenv(urlVariable), defaultURL)
		}
		readLoginVariables(target)
	}
}

func addLoginFlags(f *pflag.FlagSet, target *client.Target) {
	f.StringVarP(&target.User, "user", "u", "", "user `name`; also $POSTERN_USER (default: the URL's, or guest)")
	f.StringVar(&target.Password, "password", "", "password; also $POSTERN_PASSWORD")
	f.StringVar(&target.CAFile, "tls-ca", "", "PEM `file` with the authorities to trust instead of the system's")
	f.StringVar(&target.CertFile, "tls-cert", "", "PEM `file` with a client certificate")
	f.StringVar(&target.KeyFile, "tls-key", "", "PEM `file` with its private key")
}

func readLoginVariables(target *client.Target) {
	target.DefaultUser = os.Getenv(settings.Variable("user"))
	target.DefaultPassword = os.Getenv(settings.Variable("password"))
}
