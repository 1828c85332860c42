package explain

import "testing"

func TestRecovery(t *testing.T) {
	const start = "It clears after 18 good paid calls in a row."
	for _, tt := range []struct {
		name       string
		rates      rates
		followedUp bool
		want       string
	}{
		{name: "follow-ups wait for a first pass", rates: rates{scheduled: 0.25, followUps: 12},
			want: " That takes about 34 hours if you ask for a recheck, and about 5 days if you wait for a scheduled probe."},
		{name: "follow-ups are under way", rates: rates{scheduled: 1, followUps: 17}, followedUp: true, want: " That takes about 24 hours."},
		{name: "without follow-ups, no recheck is paid", rates: rates{scheduled: 0.25}, want: " That takes about 10 weeks."},
		{name: "the schedule is unknown", rates: rates{followUps: 12}, want: " That takes about 35 hours if you ask for a recheck."},
		{name: "no rate is known"},
	} {
		if got := tt.rates.recovery(18, tt.followedUp).Says; got != start+tt.want {
			t.Errorf("%s: %s", tt.name, got)
		}
	}
}
