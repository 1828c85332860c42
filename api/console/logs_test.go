package console_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// logToFile returns the logger that `teppi serve` makes, and the file that it fills.
func logToFile(t *testing.T) (*slog.Logger, string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	command := cli.Root("teppi", "")
	command.SetErr(file)
	return cli.Logger(command, slog.LevelInfo), file.Name()
}

func logsNameTheProbe(t *testing.T, r *rig.Rig, path string, honest catalog.Capability) {
	seller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 402 X\r\n\x1b[2J\u202e\rlevel=ERROR msg=forged\r\n\r\n")
			conn.Close()
		}
	}))
	defer seller.Close()
	hostile := r.AddURL("GET", seller.URL, catalog.Addition{})
	r.Probe(hostile)

	log, _ := os.ReadFile(path)
	if !strings.Contains(string(log), "forged") {
		t.Errorf("the seller's text did not reach the log, so this proves nothing:\n%s", log)
	}
	for line := range strings.Lines(string(log)) {
		if !strings.HasPrefix(line, "time=") ||
			strings.ContainsFunc(strings.TrimSuffix(line, "\n"), func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("not a line of plain text: %q", line)
		}
		if strings.Contains(line, "capability=") && !strings.Contains(line, "probe=prb_") {
			t.Errorf("no probe id: %s", line)
		}
	}
	for _, message := range []string{"paid probe judged", "probed without paying"} {
		if !regexp.MustCompile(message + `.* url="?` + regexp.QuoteMeta(honest.URL) + `\S* verdict=(passed|quoted) `).Match(log) {
			t.Errorf("no line %q names the URL and the verdict:\n%s", message, log)
		}
	}
	for _, draw := range append(r.Draws(honest), r.Draws(hostile)...) {
		if !strings.Contains(string(log), "probe="+draw.ProbeID) {
			t.Errorf("no line names the draw %v", draw)
		}
	}
}
