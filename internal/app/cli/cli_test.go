package cli_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
)

func run(t *testing.T, do func(*cobra.Command) error, args ...string) (code int, stdout, stderr string) {
	root := cli.Root("tool", "")
	root.AddCommand(cli.Group("group", "", &cobra.Command{Use: "do", RunE: func(cmd *cobra.Command, _ []string) error { return do(cmd) }}))
	root.AddCommand(&cobra.Command{Use: "get ID --from URL", Args: cobra.ExactArgs(1), Run: func(*cobra.Command, []string) {}})
	var out, errs strings.Builder
	root.SetOut(&out)
	root.SetErr(&errs)
	root.SetArgs(args)
	return cli.Run(t.Context(), root), out.String(), errs.String()
}

func TestExitCodes(t *testing.T) {
	for _, tt := range []struct {
		name         string
		err          error
		args         string
		code         int
		stdout, says string
	}{
		{"success", nil, "group do", 0, "", ""},
		{"finding", cli.ErrFinding, "group do --json", 1, "", ""},
		{"incomplete", cli.ErrIncomplete, "group do --json", 2, "", ""},
		{"refused input", cli.Refused(errors.New("bad line")), "group do", 1, "", "tool: bad line"},
		{"failure as JSON", errors.New("down"), "group do --json", 2, `{"error":{"code":"could_not_run","message":"down"}}`, "tool: down"},
		{"misspelt subcommand", nil, "group doo", 2, "", `unknown command "doo"`},
		{"misspelt command", nil, "gruop", 2, "", "\n  Did you mean this?\n  group\n"},
		{"missing argument", nil, "get", 2, "", "tool: ID is missing: run `tool get ID --from URL`, or see `tool get --help`\n"},
		{"extra argument", nil, "get a b", 2, "", "tool: too many arguments: run `tool get ID --from URL`"},
		{"right arguments", nil, "get a", 0, "", ""},
		{"unknown flag", nil, "group do --jsno", 2, "", "tool group do --help"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			code, stdout, stderr := run(t, func(*cobra.Command) error { return tt.err }, strings.Fields(tt.args)...)
			if code != tt.code || strings.Join(strings.Fields(stdout), "") != tt.stdout || !strings.Contains(stderr, tt.says) {
				t.Errorf("exit %d, stdout %q, stderr %q", code, stdout, stderr)
			}
		})
	}
}

func TestStrangersTextCannotDriveTheTerminal(t *testing.T) {
	_, stdout, stderr := run(t, func(cmd *cobra.Command) error {
		_ = cli.Print(cmd, 0, func(p *cli.Page) { p.Line("%s\t%.1f", "é\x1b[2J\n\t\u202e", 0.25) })
		return errors.New("a\x1b]0;title\a")
	}, "group", "do")
	if want := `é\x1b[2J\n\t\u202e  0.2` + "\n"; stdout != want {
		t.Errorf("stdout %q, want %q", stdout, want)
	}
	if want := `tool: a\x1b]0;title\a` + "\n"; stderr != want {
		t.Errorf("stderr %q, want %q", stderr, want)
	}
}
