package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
)

// logFlags say what a server logs to standard error, and in which form.
type logFlags struct {
	level  slog.Level
	format logFormat
}

func addLogFlags(cmd *cobra.Command) *logFlags {
	flags := &logFlags{format: "text"}
	cmd.Flags().TextVar(&flags.level, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
	cmd.Flags().Var(&flags.format, "log-format", "text or json")
	return flags
}

func (f *logFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.level}
	if f.format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

type logFormat string

func (f *logFormat) String() string { return string(*f) }

func (f *logFormat) Type() string { return "format" }

func (f *logFormat) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("use text or json")
	}
	*f = logFormat(value)
	return nil
}
