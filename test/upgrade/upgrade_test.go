// Package upgrade_test checks that what a release stored opens whole in the current code.
// testdata holds the database and the keys of each release, written by that release's own code.
package upgrade_test

import (
	"archive/zip"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard/verify"
)

// restore unpacks a fixture, and returns its data folder and its database.
func restore(t *testing.T, fixture string) (dir, databaseURL string) {
	archive, err := zip.OpenReader(fixture)
	must(t, err)
	defer archive.Close()
	dir, databaseURL = t.TempDir(), pgtest.EmptyURL(t)
	must(t, os.CopyFS(dir, archive))
	dump, err := os.ReadFile(filepath.Join(dir, "database.sql"))
	must(t, err)
	conn, err := pgx.Connect(t.Context(), databaseURL)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), string(dump))
	must(t, err)
	return dir, databaseURL
}

type card struct{ CapabilityID, Hash string }

func cardsOf(t *testing.T, r *rig.Rig, table, column string) []card {
	cards, err := postgres.All[card](t.Context(), r.DB, `SELECT capability_id, `+column+` AS hash FROM `+table)
	must(t, err)
	return cards
}

func verifyAll(t *testing.T, r *rig.Rig, cards []card) {
	t.Helper()
	for _, c := range cards {
		report, err := verify.Card(t.Context(), c.CapabilityID, verify.Options{Origin: r.Daemon.Origin, CardHash: c.Hash, All: true})
		if err != nil || report.Result != verify.Same {
			t.Errorf("card %s: %v %+v", c.Hash, err, report.Checks)
		}
	}
}

func TestEveryReleaseOpensVerifiesAndProbesOn(t *testing.T) {
	fixtures, _ := filepath.Glob("testdata/*.zip")
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			dir, databaseURL := restore(t, fixture)
			r := startRig(t, ended, func(c *config.Config) {
				c.DataDir, c.PassphraseFile, c.DatabaseURL = dir, filepath.Join(dir, "passphrase"), databaseURL
				c.Probe.FollowUpsPerDay, c.Budget.FollowUpShare = 1, 0.25
			})
			stored := cardsOf(t, r, "standings", "card_hash")
			if len(stored) < 2*len(sellerNames) || pgtest.Value[int](t, r.DB, `SELECT count(*) FROM signing_keys`) != 2 {
				t.Fatalf("the fixture has %d cards, or its keys were replaced", len(stored))
			}
			verifyAll(t, r, stored)
			checkReleasedVerifier(t, r, stored, verify.Same)
			checkThief(t, r)

			recheckThief(t, r)
			checkReleasedVerifier(t, r, stored, verify.Same)
			if open := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM probes WHERE state <> 'done'`); open != 0 {
				t.Errorf("%d probes that the release began are still open", open)
			}
			probeOn(t, r)
			current := cardsOf(t, r, "standings", "card_hash")
			verifyAll(t, r, stored)
			verifyAll(t, r, current)
			checkReleasedVerifier(t, r, stored, verify.Same)
			checkReleasedVerifier(t, r, current, verify.Same, verify.Incomplete)
		})
	}
}

// checkThief asks before any new probe, so the answers come from the advice that the release stored.
func checkThief(t *testing.T, r *rig.Rig) {
	found, err := catalog.List(t.Context(), r.DB, catalog.Filter{Text: "//thief."})
	must(t, err)
	asked := found[0].Address
	matcher := standings.NewMatcher(r.DB, time.Minute)
	m, err := matcher.MatchOn(t.Context(), asked, false, "", "eip155:84532")
	must(t, err)
	if offer, _ := m.OfferOn("eip155:84532"); offer.Atomic == "" || len(m.Defects) == 0 || m.Rails[0].Calls == 0 {
		t.Errorf("the thief's advice on its network: %+v", m.ByNetwork)
	}
	asked.URL = asked.Origin() + asked.Path() + "/"
	m, err = matcher.Match(t.Context(), asked, false, "")
	must(t, err)
	if len(m.Defects) == 0 {
		t.Errorf("the defects of another spelling: %v", m.Defects)
	}
}

// recheckThief logs a kind of leaf that the release did not have, with no scorecard after it.
func recheckThief(t *testing.T, r *rig.Rig) {
	r.Market.Add(r.Seller("thief"))
	found, err := catalog.List(t.Context(), r.DB, catalog.Filter{Text: "//thief."})
	must(t, err)
	_, err = catalog.GrantRecheck(t.Context(), r.DB, found[0].ID, true, r.Clock.Now())
	must(t, err)
	r.Run(2 * time.Hour)
	if _, paid := r.Entries(found[0]); paid[len(paid)-1].Trigger != judge.Recheck {
		t.Errorf("the recheck was not paid: %v", r.Draws(found[0]))
	}
}

func probeOn(t *testing.T, r *rig.Rig) {
	isExtra := func(e judge.Entry) bool { return !e.Trigger.Graded() }
	for _, name := range sellerNames {
		r.Market.Add(r.Seller(name))
		found, err := catalog.List(t.Context(), r.DB, catalog.Filter{Text: "//" + name + "."})
		must(t, err)
		_, before := r.Entries(found[0])
		r.Probe(found[0])
		r.Run(25 * time.Hour)
		r.Run(time.Hour)
		_, after := r.Entries(found[0])
		if name == "template" {
			// The release paid for a URL with a placeholder in it. The current code asks for an input instead.
			if len(after) != len(before) {
				t.Errorf("a URL with a placeholder was paid again: %v", r.Draws(found[0]))
			}
			continue
		}
		if len(after) != len(before)+1 || after[len(before)].VerifierVersion != judge.Version || after[len(before)].Settlement == nil {
			t.Errorf("%s was not paid again: %v", name, r.Draws(found[0]))
		}
		if card := r.Card(found[0]); len(card.EvidenceHashes) != len(slices.DeleteFunc(after, isExtra)) {
			t.Errorf("the card of %s cites %d of its %d entries", name, len(card.EvidenceHashes), len(after))
		}
	}
}

// checkReleasedVerifier runs the last release's own `teppi verify`, which `make compat` builds.
// It may find a newer card incomplete, but must never call a true one different.
func checkReleasedVerifier(t *testing.T, r *rig.Rig, cards []card, allowed ...verify.Result) {
	program := os.Getenv("TEPPI_RELEASED")
	if program == "" {
		t.Log("TEPPI_RELEASED is not set, so the released verifier is not run")
		return
	}
	// With no hash it also checks which card is in force.
	for _, c := range cards {
		for _, choice := range [][]string{{"--card", c.Hash}, nil} {
			args := append([]string{"verify", c.CapabilityID, "--origin", r.Daemon.Origin, "--all", "--json", "--state-dir", t.TempDir()}, choice...)
			output, _ := exec.CommandContext(t.Context(), program, args...).Output() // the exit code repeats the result
			var report verify.Report
			must(t, json.Unmarshal(output, &report))
			if !slices.Contains(allowed, report.Result) && (choice != nil || report.Result != verify.Incomplete) {
				t.Errorf("the released verifier says %s of %v: %+v", report.Result, args, report.Checks)
			}
		}
	}
}
