package check

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

// The rates at which one caller, and all together, may ask for rechecks.
var (
	eachRechecks = rest.Rate{Burst: 20, Every: time.Minute}
	allRechecks  = rest.Rate{Burst: 100, Every: 2 * time.Second}
)

func (c *Checker) mountRecheck(r *rest.Router) {
	rest.JSON(r, huma.Operation{
		OperationID: "recheck", Method: http.MethodPost, Path: "/v1/recheck", DefaultStatus: http.StatusAccepted, MaxBodyBytes: 16 << 10,
		Summary: "Ask Teppi to probe a URL again. The result can raise or clear a defect, and never changes a grade",
	}, func(ctx context.Context, in *struct{ Body scorecard.RecheckRequest }) (scorecard.Recheck, error) {
		return c.Recheck(ctx, in.Body)
	})
}

// Recheck asks for the probes that a caller may have, and says which those are.
func (c *Checker) Recheck(ctx context.Context, sent scorecard.RecheckRequest) (will scorecard.Recheck, err error) {
	q, err := parse(scorecard.Question{URL: sent.URL, Method: sent.Method})
	if err != nil {
		return will, rest.BadRequest("%v", err)
	}
	if wait := c.rechecks.Take(ctx); wait > 0 {
		return will, rest.TooMany(wait, "rechecks")
	}
	found, err := c.matcher.Match(ctx, q.whole, q.anyMethod, "")
	if err != nil {
		return will, err
	}
	if found.CapabilityID == nil {
		will.Handshake, err = c.Unknown.Add(ctx, q.route, q.anyMethod, found.Lookup)
		will.Says = "Teppi does not know this URL, and will not try it now. It tries an unknown GET or POST once an hour."
		if will.Handshake {
			will.Says = "Teppi does not know this URL, and will send it one unpaid request."
		}
		return will, err
	}

	will.CapabilityID = found.CapabilityID
	how, err := standings.HowProbed(ctx, c.DB, *found.CapabilityID)
	if err != nil || !how.Active {
		will.Says = "The operator has paused this endpoint, so Teppi will not probe it."
		return will, err
	}
	now := c.Clock.Now()
	if will.Handshake, err = catalog.GrantRecheck(ctx, c.DB, *found.CapabilityID, false, now); err == nil && how.Paid {
		will.Paid, err = catalog.GrantRecheck(ctx, c.DB, *found.CapabilityID, true, now)
	}
	will.Says = describeRecheck(will, how.Paid)
	return will, err
}

func describeRecheck(will scorecard.Recheck, everPaid bool) string {
	says := "Teppi will make an unpaid request now."
	if !will.Handshake {
		says = "An unpaid request was asked for in the last ten minutes, so Teppi makes no other."
	}
	switch {
	case will.Paid:
		return says + " A paid call follows at a random time within the hour, if the operator's budget for rechecks allows." +
			" It can raise or clear a defect, and never changes the grade."
	case everPaid:
		return says + " A paid recheck was asked for in the last 24 hours, and an endpoint gets one a day."
	}
	return says + " Teppi does not pay this endpoint, so no paid call follows."
}

// recheckPayee has a seller asked again when a buyer was quoted another payee than the one on record.
func (c *Checker) recheckPayee(ctx context.Context, q question, found *standings.Match, now time.Time) error {
	if found.CapabilityID == nil || !isNewPayee(q, found) {
		return nil
	}
	if last, ok := c.rechecked.GetIfPresent(*found.CapabilityID); ok && now.Sub(last) < catalog.UnpaidRecheckGap || c.rechecks.Take(ctx) > 0 {
		return nil
	}
	c.rechecked.Set(*found.CapabilityID, now)
	_, err := catalog.GrantRecheck(ctx, c.DB, *found.CapabilityID, false, now)
	return err
}
