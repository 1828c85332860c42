package explorer

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explain"
	"github.com/teppi/teppi/internal/standings/explanation"
	"github.com/teppi/teppi/scorecard"
)

var capabilityPage = look.NewPage[capabilityView](templates, funcs,
	"templates/shared.html", "templates/capability.html", "templates/mend.html")

type capabilityView struct {
	standings.Endpoint
	Origin string
	// Standings has the strongest tier first.
	Standings []standings.Standing
	Main      standings.Standing
	Advice    advice
	Ungraded  standings.Ungraded
	// Shown is nil if there is no card.
	Shown       *cardView
	Probes      strip
	Explanation explanation.Explanation
	// Rechecked says what will happen, if the reader has just asked for a recheck.
	Rechecked string
}

// Verify is the command that recomputes the card that is shown.
func (v capabilityView) Verify() string {
	if v.Shown.Tier == v.Main.Tier {
		return verifyCommand(v.ID, v.Origin)
	}
	return verifyCommand(v.ID, v.Origin) + " --tier " + string(v.Shown.Tier)
}

// Check is the command that sends the unpaid request again.
func (v capabilityView) Check() string { return explain.CheckCommand(v.Address) }

func verifyCommand(id, origin string) string {
	return "teppi verify " + id + " --origin " + text.Quote(origin)
}

// Notes are the main scorecard's flags, in words.
func (v capabilityView) Notes() (notes []scorecard.Finding) {
	for _, flag := range v.Main.Figures.Flags {
		notes = append(notes, scorecard.Finding{Defect: flag, Says: findings.Flags.Get(flag).Meaning})
	}
	return notes
}

// NeedsMending reports whether there is anything to explain.
func (v capabilityView) NeedsMending() bool {
	e := v.Explanation
	return len(e.Failures)+len(e.Defects)+len(e.Warnings)+len(e.Grade.Steps) > 0
}

func (x *explorer) capability(ctx context.Context, c echo.Context) error {
	v, err := x.readCapability(ctx, c)
	if err != nil {
		return err
	}
	return capabilityPage.Write(c.Response(), http.StatusOK, v)
}

func (x *explorer) readCapability(ctx context.Context, c echo.Context) (v capabilityView, err error) {
	tier, err := parseTier(c.QueryParam("tier"))
	if err != nil {
		return v, err
	}
	v.Origin = x.Origin
	if v.Endpoint, err = x.readEndpoint(ctx, c.Param("id")); err != nil {
		return v, err
	}
	if v.Standings, v.Main, err = standings.Current(ctx, x.DB, v.ID); err != nil {
		return v, err
	}
	if v.Ungraded, err = standings.GetUngraded(ctx, x.DB, v.ID); err != nil {
		return v, err
	}
	// An inherited defect is mended at the other spelling, so the explanation has only its own.
	if v.Explanation, err = x.explainer.Explain(ctx, v.Endpoint, v.Main); err != nil {
		return v, err
	}
	if err := v.ForBuyerOn(ctx, x.DB, ""); err != nil {
		return v, err
	}
	calls, err := standings.TallyCalls(ctx, x.DB, v.ID)
	if err != nil {
		return v, err
	}
	v.Advice = advise(v.Endpoint, v.Main, calls)
	if tier == "" && failsUnpaid(v.Warnings) {
		// The failed calls come before the scorecard for unpaid requests.
		if tier, err = standings.TierOfLastFailure(ctx, x.DB, v.ID); err != nil {
			return v, err
		}
	}
	if tier == "" {
		tier = v.Main.Tier
	}
	for _, s := range v.Standings {
		if s.Tier == tier {
			if v.Shown, err = x.readCard(ctx, s); err != nil {
				return v, err
			}
		}
	}
	v.Probes, err = x.readStrip(ctx, v.ID, tier, c.Request().URL)
	return v, err
}

func (x *explorer) readEndpoint(ctx context.Context, id string) (standings.Endpoint, error) {
	e, err := standings.Get(ctx, x.DB, id)
	if errors.Is(err, standings.ErrNotFound) {
		err = rest.NotFound("no endpoint has the id %.40q: search for it by its URL", id)
	}
	return e, err
}

// readDocument reads a published entry or card.
func readDocument[T any](ctx context.Context, q postgres.Querier, hash string) (document T, err error) {
	data, err := evidence.GetPublic(ctx, q, hash)
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	return document, err
}
