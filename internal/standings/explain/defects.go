package explain

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explanation"
)

const notProbed = "Teppi is not probing it now, so nothing will change until the operator resumes."

// rates are how many paid calls a day an endpoint gets of each kind. scheduled is 0 if it is unknown.
type rates struct{ scheduled, followUps float64 }

func (x *Explainer) addRecoveries(ctx context.Context, e standings.Endpoint, drawsPerDay float64, defects []explanation.Problem) error {
	if len(defects) == 0 {
		return nil
	}
	calls, err := postgres.All[struct {
		alarm.Call
		Shown bool
	}](ctx, x.db, `
		SELECT at, NOT delivered AS failed, coalesce(honesty < 1, false) AS kept_money, EXISTS (
			SELECT FROM advice a WHERE a.capability_id = $1 AND a.rails -> 0 ->> 'network' = paid_on
			AND a.rails -> 0 ->> 'method' = coalesce(paid_by, 'eip3009')) AS shown
		FROM counted
		WHERE capability_id = $1 AND delivered IS NOT NULL AND at > (SELECT max(at) FROM counted WHERE capability_id = $1) - $2::interval
		ORDER BY at, id COLLATE "C"`, e.ID, alarm.Window)
	if err != nil {
		return err
	}
	// The defects are those of the offer that a check shows. They rest on its own calls or, failing that, on all.
	var own, all alarm.State
	for _, c := range calls {
		all.Add(c.Call)
		if c.Shown {
			own.Add(c.Call)
		}
	}
	r := rates{scheduled: drawsPerDay, followUps: x.followUpsPerDay}
	for i, d := range defects {
		recovery := explanation.Recovery{
			Passes: 1, DaysWithRecheck: new(0.0),
			Says: "It clears at the first unpaid request that is answered well. A recheck brings one within minutes.",
		}
		switch d.Code {
		case findings.NotDelivering:
			recovery = r.recovery(cmp.Or(own.Failing.PassesToClear(), all.Failing.PassesToClear()), all.Undecided())
		case findings.KeptMoney:
			recovery = r.recovery(cmp.Or(own.Keeping.PassesToClear(), all.Keeping.PassesToClear()), all.Undecided())
		case judge.NoTokenAccount:
			recovery = explanation.Recovery{Passes: 1, Says: "It clears when Teppi next pays it on that network, or when it names another payee."}
		}
		if e.Status != catalog.Active {
			recovery = explanation.Recovery{Passes: recovery.Passes, Says: notProbed}
		}
		defects[i].Recovery = &recovery
	}
	return nil
}

// recovery allows for follow-ups, which a flagged seller gets only once it has passed a call.
func (r rates) recovery(passes int, followedUp bool) explanation.Recovery {
	passes = max(passes, 1)
	out := explanation.Recovery{Passes: passes, Says: "It clears after " + count(passes, "good paid call") + " in a row."}
	together := r.scheduled + r.followUps
	switch {
	case together == 0:
	case followedUp, r.followUps == 0:
		out.Days = new(float64(passes) / together)
		out.Says += " That takes " + about(*out.Days) + "."
	default:
		afterFirst := float64(passes-1) / together
		// A paid recheck comes at a random time within the hour, or within the mean gap between follow-ups.
		out.DaysWithRecheck = new(min(1.0/24, 1/r.followUps)/2 + afterFirst)
		out.Says += " That takes " + about(*out.DaysWithRecheck) + " if you ask for a recheck"
		if r.scheduled > 0 {
			out.Days = new(1/r.scheduled + afterFirst)
			out.Says += ", and " + about(*out.Days) + " if you wait for a scheduled probe"
		}
		out.Says += "."
	}
	return out
}

// about words a number of days, no more exactly than an estimate deserves.
func about(days float64) string {
	switch {
	case days < 1.0/24:
		return "less than an hour"
	case days < 2:
		return "about " + count(int(math.Round(days*24)), "hour")
	case days < 21:
		return "about " + count(int(math.Round(days)), "day")
	}
	return "about " + count(int(math.Round(days/7)), "week")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
