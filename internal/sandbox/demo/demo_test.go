package demo_test

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/sandbox/demo"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func status(t *testing.T, url string) int {
	resp, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	return resp.StatusCode
}

func start(t *testing.T, dir string) (grades map[string]demo.Grade, daysReplayed int) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	readyz := "http://" + free.Addr().String() + "/readyz"
	d, err := demo.Start(t.Context(), demo.Options{
		Dir: dir, Listen: free.Addr().String(), OperatorListen: "127.0.0.1:0",
		Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		Progress: func(day, _ int) {
			if daysReplayed == 0 && status(t, readyz) != http.StatusServiceUnavailable {
				t.Error("ready before the history was scored")
			}
			daysReplayed = day
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	}()
	if got := status(t, readyz); got != http.StatusOK {
		t.Errorf("/readyz is %d", got)
	}
	list, err := d.Grades(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	grades = map[string]demo.Grade{}
	for _, g := range list {
		grades[g.Name] = g
	}
	return grades, daysReplayed
}

func TestTheSellersEarnTheirCards(t *testing.T) {
	// Neither may have a say.
	t.Setenv("DATABASE_URL", "not a database")
	t.Setenv("TEPPI_WALLET_SEED", "not a seed")
	dir := t.TempDir()
	grades, _ := start(t, dir)
	honest := grades["honest"].Figures.Components
	for _, want := range []struct {
		name  string
		tier  scoring.Tier
		bands string
		holds func(scoring.Figures) bool
	}{
		{"honest", scoring.Outcome, "A", nil},
		{"thin", scoring.Outcome, "B C", func(f scoring.Figures) bool { return slices.Contains(f.Flags, scoring.FlagEvidenceLimited) }},
		{"no-schema", scoring.Delivery, "A B", func(f scoring.Figures) bool { return f.Components.Correctness == nil }},
		{"free-only", scoring.Liveness, "A B",
			func(f scoring.Figures) bool { return f.Components.Correctness == nil && f.Components.Honesty == nil }},
		{"thief", scoring.Outcome, "F", func(scoring.Figures) bool {
			return slices.ContainsFunc(grades["thief"].Defects, func(d scorecard.Finding) bool { return d.Defect == "kept_money" })
		}},
		{"refuser", scoring.Outcome, "C D F", func(f scoring.Figures) bool { return f.Components.Honesty.Point == 1 }},
		{"newcomer", scoring.Outcome, "UNRATED", func(f scoring.Figures) bool { return f.Composite == nil }},
		{"flaky", scoring.Outcome, "B C", func(f scoring.Figures) bool { return f.Components.Liveness.Point < 0.75 }},
		// A busy machine adds the same delay to every seller, so only the order is sure.
		{"slow", scoring.Outcome, "A B", func(f scoring.Figures) bool { return f.Components.LatencyP95.Point < honest.LatencyP95.Point }},
		{"price-swing", scoring.Outcome, "A B", func(f scoring.Figures) bool { return f.Components.PriceStability.Point < 0.6 }},
	} {
		g := grades[want.name]
		if g.Tier != want.tier || !slices.Contains(strings.Fields(want.bands), string(g.Figures.Band)) ||
			want.holds != nil && !want.holds(g.Figures) {
			t.Errorf("%s: %s", want.name, describe(g))
		}
	}

	again, days := start(t, dir)
	if days != 0 {
		t.Errorf("the second start replayed up to day %d", days)
	}
	for name, g := range grades {
		if a := again[name]; a.ID != g.ID || a.Figures.Window.Start != g.Figures.Window.Start || a.Figures.SampleCount < g.Figures.SampleCount {
			t.Errorf("%s was %s, and is now %s", name, describe(g), describe(a))
		}
	}
}

func describe(g demo.Grade) string {
	text := fmt.Sprint(g.Tier, " ", g.Figures.Band, g.Figures.Flags, g.Defects, g.Figures.SampleCount)
	for name, c := range g.Figures.Components.All() {
		text += fmt.Sprint(" ", name, c)
	}
	return text
}

func TestARealInstallationIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "keys"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := demo.Start(t.Context(), demo.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "not a demo") {
		t.Errorf("got %v", err)
	}
}
