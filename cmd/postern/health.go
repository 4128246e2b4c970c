package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"postern/internal/client"
	"postern/internal/settings"
)

func newHealthCommand() *cobra.Command {
	var target client.Target
	var ready bool
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "health",
		Short: "Ask whether a gateway is up, as a container's health check does",
		Long: `Ask a gateway's /healthz, or with --ready its /readyz. It needs no login.

The exit status is 0 if the answer is 200, and otherwise 1.`,
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(command.Context(), timeout)
			defer cancel()
			if ready {
				return client.Probe(ctx, target, "/readyz")
			}
			return client.Probe(ctx, target, "/healthz")
		},
	}
	f := command.Flags()
	f.SortFlags = false
	f.BoolVar(&ready, "ready", false, "ask whether a publish could succeed now")
	f.Var(settings.Timeout(&timeout, 5*time.Second), "timeout", "how long to wait for the answer")
	addTargetFlags(command, &target, "POSTERN_HTTP_URL", "http://localhost:8000")
	for _, login := range []string{"vhost", "user", "password"} {
		f.Lookup(login).Hidden = true
	}
	return command
}
