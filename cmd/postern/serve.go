package main

import (
	"fmt"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"postern"
	"postern/internal/gctune"
	"postern/internal/memory"
	"postern/internal/settings"
)

// leastMemoryLimit catches a limit of 0, and a share that lacks its percent sign.
const leastMemoryLimit = 32 << 20

func newServeCommand() *cobra.Command {
	var options serveOptions
	var configFile string
	flags := options.flags()
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway and the broker",
		Long: `Run the gateway and the broker.

An address is HOST:PORT, unix:PATH or off. Put tls://, proxy:// or proxy+tls://
before it for TLS or the PROXY protocol.

Each flag is also a variable (--data-dir is POSTERN_DATA_DIR) and a key in the
YAML file of --config. A flag beats a variable, and a variable beats the file.`,
		Example: `  postern serve
  POSTERN_PASSWORD=... postern serve --user admin --http :8000 --amqp :5672`,
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := settings.FromEnvironment(command.Flags()); err != nil {
				return err
			}
			if configFile != "" {
				if err := settings.FromFile(flags, configFile); err != nil {
					return err
				}
			}
			return serve(command, options)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&configFile, "config", "", "YAML `file` of settings")
	command.Flags().AddFlagSet(flags)
	return command
}

func serve(command *cobra.Command, options serveOptions) (err error) {
	options.Gateway.AllowUnroutable, options.DiskReserve = !options.mandatory, int64(options.diskReserve)
	if options.memoryLimit != "off" {
		if options.MemoryLimit, err = memory.Parse(options.memoryLimit); err != nil {
			return fmt.Errorf("--memory-limit: %w, or off", err)
		} else if options.MemoryLimit < leastMemoryLimit {
			return fmt.Errorf("--memory-limit %s would block every publisher; give it at least 32MiB, or write off", options.memoryLimit)
		}
		gctune.KeepBelow(options.MemoryLimit)
	}
	if options.Logger, err = openLog(options.logLevel, options.logFormat); err == nil && options.accessLog {
		options.AccessLog, err = openAccessLog(options.logFormat)
	}
	if err != nil {
		return err
	}
	gctune.Start()
	ctx, stop := untilSignal(command.Context())
	defer stop()
	server, err := postern.Start(options.Config)
	if err != nil {
		return err
	}
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil { // Without systemd it does nothing.
		options.Logger.Warn("cannot tell systemd that the server is ready", zap.Error(err))
	}
	select {
	case <-ctx.Done():
	case <-server.Done():
	}
	return server.Close()
}
