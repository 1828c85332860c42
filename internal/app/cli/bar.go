package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const barWidth = 30

// Bar shows on standard error how much of some work is done. A terminal has one line redrawn, and
// anything else gets a new line whenever the bar grows.
type Bar struct {
	cmd    *cobra.Command
	filled int
}

// NewBar returns a bar that has not been drawn yet.
func NewBar(cmd *cobra.Command) *Bar { return &Bar{cmd: cmd, filled: -1} }

// Show draws the bar.
func (b *Bar) Show(done, total int) {
	filled := barWidth * min(done, total) / max(total, 1)
	line := fmt.Sprintf("[%-*s] %d of %d", barWidth, strings.Repeat("#", filled), done, total)
	if isTerminal(b.cmd.ErrOrStderr()) {
		fmt.Fprint(b.cmd.ErrOrStderr(), "\r"+line)
	} else if filled != b.filled {
		fmt.Fprintln(b.cmd.ErrOrStderr(), line)
	}
	b.filled = filled
}

// End leaves the cursor below the bar.
func (b *Bar) End() {
	if isTerminal(b.cmd.ErrOrStderr()) {
		fmt.Fprintln(b.cmd.ErrOrStderr())
	}
}

// Confirm asks a person at a terminal whether to go on. With nobody there to ask, it goes on.
func Confirm(cmd *cobra.Command) bool {
	if !isTerminal(cmd.InOrStdin()) {
		return true
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Go on? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		var answer string
		_, _ = fmt.Fscanln(cmd.InOrStdin(), &answer) // an empty or unreadable answer is a no
		answers <- answer
	}()
	select {
	case answer := <-answers:
		return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
	case <-cmd.Context().Done():
		return false
	}
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
