package main

import (
	"fmt"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// openLog writes to standard error with no buffer, and thins out floods of one line.
func openLog(level, format string) (*zap.Logger, error) {
	config := logConfig(format)
	if config.Level.UnmarshalText([]byte(level)) != nil {
		return nil, fmt.Errorf("unknown --log-level %q; use debug, info, warn or error", level)
	}
	if format != "console" && format != "json" {
		return nil, fmt.Errorf("unknown --log-format %q; use console or json", format)
	}
	return config.Build()
}

// openAccessLog writes every line to standard output.
func openAccessLog(format string) (*zap.Logger, error) {
	config := logConfig(format)
	config.Sampling, config.OutputPaths = nil, []string{"stdout"}
	return config.Build()
}

func logConfig(format string) zap.Config {
	config := zap.NewProductionConfig()
	config.Encoding = format
	config.DisableCaller, config.DisableStacktrace = true, true
	config.EncoderConfig.EncodeTime = zapcore.ISO8601TimeEncoder
	config.EncoderConfig.EncodeDuration = zapcore.StringDurationEncoder
	return config
}
