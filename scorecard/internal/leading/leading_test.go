package leading

import (
	"testing"
	"time"

	"github.com/teppi/teppi/scoring"
)

func TestTier(t *testing.T) {
	type cards = map[scoring.Tier]scoring.Figures
	const free, delivery, outcome = scoring.Liveness, scoring.Delivery, scoring.Outcome
	rated := func(composite float64, flags ...string) scoring.Figures {
		return scoring.Figures{Composite: &composite, Flags: flags}
	}
	unrated := func(end int64) scoring.Figures {
		return scoring.Figures{Window: scoring.Window{End: time.Unix(end, 0)}}
	}
	tests := []struct {
		name  string
		cards cards
		want  scoring.Tier
	}{
		{"no cards", nil, ""},
		{"only free", cards{free: rated(0.2)}, free},
		{"a good handshake hides no paid card", cards{free: rated(0.99), outcome: unrated(1)}, outcome},
		{"a bad handshake does not lead either", cards{free: rated(0.1), outcome: rated(0.9)}, outcome},
		{"the worse of two", cards{delivery: rated(0.5), outcome: rated(0.9)}, delivery},
		{"fresh before stale", cards{delivery: rated(0.9), outcome: rated(0.1, scoring.FlagStale)}, delivery},
		{"stale before unrated", cards{delivery: unrated(9), outcome: rated(0.1, scoring.FlagStale)}, outcome},
		{"the worse of two stale", cards{delivery: rated(0.3, scoring.FlagStale), outcome: rated(0.4, scoring.FlagStale)}, delivery},
		{"the newer of two unrated", cards{delivery: unrated(2), outcome: unrated(1)}, delivery},
		{"a tie goes to the stronger tier", cards{delivery: unrated(1), outcome: unrated(1)}, outcome},
	}
	for _, tt := range tests {
		if got := Tier(tt.cards); got != tt.want {
			t.Errorf("%s: %q, want %q", tt.name, got, tt.want)
		}
	}
}
