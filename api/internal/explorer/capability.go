package explorer

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

var capabilityPage = newPage[capabilityView]("capability")

type capabilityView struct {
	standings.Endpoint
	Origin string
	// Standings has the strongest tier first.
	Standings []standings.Standing
	Main      standings.Standing
	Why       string
	Ungraded  standings.Ungraded
	// Shown is nil if there is no card.
	Shown  *cardView
	Probes strip
}

// Verify is the command that recomputes the card that is shown.
func (v capabilityView) Verify() string {
	if v.Shown.Tier == v.Main.Tier {
		return verifyCommand(v.ID, v.Origin)
	}
	return verifyCommand(v.ID, v.Origin) + " --tier " + string(v.Shown.Tier)
}

// Check is the command that sends the unpaid request again.
func (v capabilityView) Check() string { return checkCommand(v.Address) }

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

func (x *explorer) capability(ctx context.Context, c echo.Context) error {
	tier, err := parseTier(c.QueryParam("tier"))
	if err != nil {
		return err
	}
	v := capabilityView{Origin: x.Origin}
	if v.Endpoint, err = x.readEndpoint(ctx, c.Param("id")); err != nil {
		return err
	}
	if v.Standings, v.Main, err = standings.Current(ctx, x.DB, v.ID); err != nil {
		return err
	}
	if v.Ungraded, err = standings.GetUngraded(ctx, x.DB, v.ID); err != nil {
		return err
	}
	v.Why = advise(v.Endpoint, v.Main, v.Ungraded.PaidCalls)
	if tier == "" && failsUnpaid(v.Warnings) {
		// The failed calls come before the scorecard for unpaid requests.
		if tier, err = standings.TierOfLastFailure(ctx, x.DB, v.ID); err != nil {
			return err
		}
	}
	if tier == "" {
		tier = v.Main.Tier
	}
	for _, s := range v.Standings {
		if s.Tier == tier {
			if v.Shown, err = x.readCard(ctx, s); err != nil {
				return err
			}
		}
	}
	if v.Probes, err = x.readStrip(ctx, v.ID, tier, c.Request().URL); err != nil {
		return err
	}
	return capabilityPage.Write(c.Response(), http.StatusOK, v)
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
