package watch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// told is what a notice says.
type told struct{ change, from, to, scorecard string }

func TestChanges(t *testing.T) {
	free := func(band scoring.Band) state { return state{Cards: []card{{scoring.Liveness, band, "free", true}}} }
	both := func(free, paid scoring.Band) state {
		return state{Cards: []card{{scoring.Liveness, free, "free", false}, {scoring.Outcome, paid, "paid", true}}}
	}
	with := func(s state, payTo string, defects ...string) state {
		s.Rails = []scorecard.Rail{{RailOffer: scorecard.RailOffer{Network: "eip155:8453", PayTo: payTo}}}
		for _, d := range defects {
			s.Defects = append(s.Defects, scorecard.Finding{Defect: d, Says: fmt.Sprint(len(defects))})
		}
		s.Rails[0].Defects = s.Defects
		return s
	}
	for _, tt := range []struct {
		name          string
		before, after state
		want          []told
	}{
		{"a fall", free("A"), free("B"), []told{{change: "band_fell", from: "A", to: "B", scorecard: "free"}}},
		{"a rise", free("F"), free("D"), []told{{change: "band_rose", from: "F", to: "D", scorecard: "free"}}},
		{"a first grade of C", free("UNRATED"), free("C"), []told{{change: "band_earned", from: "UNRATED", to: "C", scorecard: "free"}}},
		{"a first grade of D", state{}, free("D"), []told{{change: "band_fell", from: "UNRATED", to: "D", scorecard: "free"}}},
		{"too little evidence is no fall", free("A"), free("UNRATED"),
			[]told{{change: "band_lapsed", from: "A", to: "UNRATED", scorecard: "free"}}},
		{"a withdrawal is no fall", both("A", "A"), free("A"), []told{{change: "band_lapsed", from: "A", to: "UNRATED"}}},
		{"tiers are not compared", free("A"), both("A", "B"), []told{{change: "band_earned", from: "UNRATED", to: "B", scorecard: "paid"}}},
		{"a card that does not lead", both("A", "B"), both("C", "B"), []told{{change: "band_fell", from: "A", to: "C", scorecard: "free"}}},
		{"only the new defect", with(both("A", "F"), "0x1", "not_delivering"), with(both("A", "F"), "0x1", "not_delivering", "kept_money"),
			[]told{{change: "defect_appeared", to: "kept_money", scorecard: "paid"}}},
		{"a defect that ends", with(free("A"), "0x1", "unreachable"), with(free("A"), "0x1"),
			[]told{{change: "defect_cleared", from: "unreachable", scorecard: "free"}}},
		{"a first payee", free("A"), with(free("A"), "0x1"), nil},
		{"another payee", with(free("A"), "0x1"), with(free("A"), "0x2"),
			[]told{{change: "payee_changed", from: "0x1", to: "0x2", scorecard: "free"}}},
	} {
		var got []told
		for _, n := range changes(tt.before, tt.after) {
			if n.From == nil {
				n.From = new("")
			}
			if n.Scorecard == nil {
				n.Scorecard = new("")
			}
			got = append(got, told{change: string(n.Change), from: *n.From, to: n.To, scorecard: *n.Scorecard})
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}
