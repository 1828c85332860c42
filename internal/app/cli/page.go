package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/base/text"
)

// Page is output for a person.
type Page struct{ columns *tabwriter.Writer }

func newPage(w io.Writer) *Page { return &Page{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Line prints one line. Tabs in the format make columns; whatever the arguments
// hold is shown as text and can't drive the terminal.
func (p *Page) Line(format string, args ...any) {
	fmt.Fprintf(p.columns, format+"\n", inert(args)...)
}

// Progress prints one line to standard error, as Line does.
func Progress(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), format+"\n", inert(args)...)
}

type argument struct{ value any }

func (a argument) Format(f fmt.State, verb rune) {
	fmt.Fprint(f, text.Safe(fmt.Sprintf(fmt.FormatString(f, verb), a.value)))
}

func inert(args []any) []any {
	wrapped := make([]any, len(args))
	for i, value := range args {
		wrapped[i] = argument{value}
	}
	return wrapped
}

// safeLines indents every line after the first, so that none can pass for a
// message of its own.
func safeLines(message string) string {
	var lines []string
	for line := range strings.Lines(message) {
		if line = strings.Trim(line, "\t\n"); line != "" {
			lines = append(lines, text.Safe(line))
		}
	}
	return strings.Join(lines, "\n  ")
}
