package main

import (
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/standings/explanation"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func TestExplain(t *testing.T) {
	r := rig.New(t, rig.Options{})
	c := r.Add(patchy, catalog.Addition{})
	for range 3 {
		r.Draw(c)
		r.Run(2 * time.Hour)
	}
	got := teppi(t, "explain", c.URL, "--origin", r.Daemon.Origin)
	t.Log(got.stdout, got.stderr)
	for _, want := range []string{"(server_error)", "Fix the error", "teppi check " + c.URL, "--pay", "It has no grade yet.", c.ID} {
		if got.exit != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("exit %d, want 0 and %q", got.exit, want)
		}
	}
	if found := teppiJSON[explanation.Explanation](t, 0, "explain", c.URL, "--origin", r.Daemon.Origin); found.CapabilityID != c.ID {
		t.Errorf("--json explains %q, want %s", found.CapabilityID, c.ID)
	}
	got = teppi(t, "explain", r.Daemon.Origin+"/other", "--origin", r.Daemon.Origin)
	if got.exit != 1 || !strings.Contains(got.stderr, "does not probe") {
		t.Errorf("an unknown URL: %+v", got)
	}
}
