// Package cli is what the commands of teppi and assay share: --json, exit
// codes, logs, and output in which a stranger's text stays text.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// ErrFinding ends a command with exit code 1 after it has printed what it found.
var ErrFinding = errors.New("a finding")

// ErrIncomplete ends a command with exit code 2 after it has printed what it could.
var ErrIncomplete = errors.New("incomplete")

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refused marks an error as the input's fault, for exit code 1. Any other error
// means that the command could not be run, and gives 2. Refused(nil) is nil.
func Refused(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err}
}

// Root returns a program's top command, with the flags that all commands have.
func Root(name, short string) *cobra.Command { return AsRoot(&cobra.Command{Use: name, Short: short}) }

// AsRoot is Root for a top command that does work of its own.
func AsRoot(root *cobra.Command) *cobra.Command {
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.CompletionOptions.HiddenDefaultCmd = true
	root.PersistentFlags().Bool("json", false, "print the result and the logs as JSON")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	return root
}

// Group returns a command that only holds others.
func Group(name, short string, commands ...*cobra.Command) *cobra.Command {
	// Without RunE, a misspelt subcommand would print the help and succeed.
	help := func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	group := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: help}
	group.AddCommand(commands...)
	return group
}

// Main runs the program and exits. The first SIGINT or SIGTERM cancels the
// command's context, and a second ends the process at once.
func Main(root *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(Run(ctx, root))
}

// Run executes a command line, reports its error, and returns the exit code.
func Run(ctx context.Context, root *cobra.Command) int {
	explainArguments(root)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, ErrFinding):
		return 1
	case errors.Is(err, ErrIncomplete):
		return 2
	}
	if ctx.Err() != nil {
		// The cause would otherwise read as a timeout of whatever was under way.
		err = fmt.Errorf("interrupted: %w", err)
	}
	type problem struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	exit, p := 2, problem{"could_not_run", err.Error()}
	if _, refused := errors.AsType[refusal](err); refused {
		exit, p.Code = 1, "refused"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", root.Name(), safeLines(p.Message))
	_ = Print(cmd, struct {
		Error problem `json:"error"`
	}{p}, func(*Page) {})
	return exit
}

// JSON reports whether --json was given.
func JSON(cmd *cobra.Command) bool {
	on, _ := cmd.Flags().GetBool("json")
	return on
}

// Print writes a command's result: the document with --json, else the page.
func Print[T any](cmd *cobra.Command, document T, forPerson func(*Page)) error {
	if JSON(cmd) {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(document)
	}
	page := newPage(cmd.OutOrStdout())
	forPerson(page)
	return page.columns.Flush()
}

// Logger logs to standard error. Both of its forms quote control characters.
func Logger(cmd *cobra.Command, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if JSON(cmd) {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}
