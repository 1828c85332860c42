package notice

import (
	"fmt"
	"strings"
	"testing"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestChanges(t *testing.T) {
	free := func(band scoring.Band) state { return state{Cards: []card{{scoring.Liveness, band, "free", true}}} }
	both := func(free, paid scoring.Band) state {
		return state{Cards: []card{{scoring.Liveness, free, "free", false}, {scoring.Outcome, paid, "paid", true}}}
	}
	with := func(s state, payTo string, defects ...string) state {
		s.PayTo = &payTo
		for _, d := range defects {
			s.Defects = append(s.Defects, scorecard.Finding{Defect: d, Says: fmt.Sprint(len(defects))})
		}
		return s
	}
	for _, tt := range []struct {
		name          string
		before, after state
		want          string
	}{
		{"a fall", free("A"), free("B"), "band_fell A B free"},
		{"a rise", free("F"), free("D"), ""},
		{"a first grade of C", free("UNRATED"), free("C"), ""},
		{"a first grade of D", state{}, free("D"), "band_fell UNRATED D free"},
		{"too little evidence is no fall", free("A"), free("UNRATED"), ""},
		{"a withdrawal is no fall", both("A", "A"), free("A"), ""},
		{"tiers are not compared", free("A"), both("A", "B"), ""},
		{"a card that does not lead", both("A", "B"), both("C", "B"), "band_fell A C free"},
		{"only the new defect", with(both("A", "F"), "0x1", "not_delivering"), with(both("A", "F"), "0x1", "not_delivering", "kept_money"), "defect_appeared - kept_money paid"},
		{"a defect that ends", with(free("A"), "0x1", "unreachable"), with(free("A"), "0x1"), ""},
		{"a first payee", free("A"), with(free("A"), "0x1"), ""},
		{"another payee", with(free("A"), "0x1"), with(free("A"), "0x2"), "payee_changed 0x1 0x2 free"},
	} {
		var got []string
		for _, n := range changes(tt.before, tt.after) {
			if n.From == nil {
				n.From = new("-")
			}
			got = append(got, fmt.Sprint(n.Change, " ", *n.From, " ", n.To, " ", *n.Scorecard))
		}
		if strings.Join(got, "; ") != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}
