package cli

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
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
	fmt.Fprint(f, Safe(fmt.Sprintf(fmt.FormatString(f, verb), a.value)))
}

func inert(args []any) []any {
	wrapped := make([]any, len(args))
	for i, value := range args {
		wrapped[i] = argument{value}
	}
	return wrapped
}

// Safe spells out control characters, and those that reorder or hide text.
func Safe(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// safeLines indents every line after the first, so that none can pass for a
// message of its own.
func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n  ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes text one word of a shell command that a person may paste.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
