package main

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func testAnsweringPaidWithUnpaid(t *testing.T, r *rig.Rig) {
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(c)
	r.Probe(c)
	out := t.TempDir()
	probe := []string{"counter-probe", r.Card(c).EvidenceHashes[0], "--origin", r.Daemon.Origin, "--out", out}
	if got := teppi(t, probe...); got.exit != 1 || !strings.Contains(got.stderr, "--unpaid") || len(must(os.ReadDir(out))) > 0 {
		t.Fatalf("with neither --pay nor --unpaid: %+v", got)
	}

	saved := teppiJSON[standalone.CounterProbeReport](t, 0, append(probe, "--dry-run")...)
	send := []string{"counter-probe", "--file", saved.File, "--origin", r.Daemon.Origin}
	if got := teppi(t, send...); got.exit != 1 || !strings.Contains(got.stderr, "--unpaid") {
		t.Errorf("sending a saved unpaid request: %+v", got)
	}
	if status, _ := r.Get("/v1/evidence/" + saved.EvidenceHash); status != http.StatusNotFound {
		t.Errorf("before it was asked for, the filing answers %d", status)
	}

	filed := teppiJSON[standalone.CounterProbeReport](t, 0, append(send, "--unpaid")...)
	if again := teppiJSON[standalone.CounterProbeReport](t, 0, send...); filed.ID == "" || again.ID != filed.ID {
		t.Errorf("filed as %q, and again as %q", filed.ID, again.ID)
	}
	if direct := teppiJSON[standalone.CounterProbeReport](t, 0, append(probe, "--unpaid")...); direct.ID == "" {
		t.Error("with --unpaid, nothing was filed")
	}
}
