package explorer

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/jackc/pgx/v5"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

var capabilityPage = newPage[capabilityView]("capability")

// subject is a capability and what a buyer is told of it.
type subject struct {
	ID string
	capability.Address
	Name, Class, Domain string
	Status              catalog.Status
	Defects, Warnings   []scorecard.Finding
	PayTo               string
	offer
}

// standing is the current card of one tier.
type standing struct {
	grade
	Hash    string
	Leads   bool
	Figures scoring.Figures
}

type capabilityView struct {
	subject
	Origin string
	// Standings has the strongest tier first.
	Standings []standing
	Leading   standing
	Why       string
	// Shown is nil if there is no card.
	Shown  *cardView
	Probes strip
}

// Verify is the command that recomputes the card that is shown.
func (v capabilityView) Verify() string {
	if v.Shown.Tier == v.Leading.Tier {
		return verifyCommand(v.ID, v.Origin)
	}
	return verifyCommand(v.ID, v.Origin) + " --tier " + string(v.Shown.Tier)
}

// Check is the command that sends the handshake again.
func (v capabilityView) Check() string { return checkCommand(v.Address) }

func verifyCommand(id, origin string) string {
	return "teppi verify " + id + " --origin " + text.Quote(origin)
}

// Notes are the leading card's flags, in words.
func (v capabilityView) Notes() (notes []scorecard.Finding) {
	for _, flag := range v.Leading.Figures.Flags {
		notes = append(notes, scorecard.Finding{Defect: flag, Says: flagWords[flag]})
	}
	return notes
}

func (x *explorer) capability(ctx context.Context, c echo.Context) error {
	tier, err := parseTier(c.QueryParam("tier"))
	if err != nil {
		return err
	}
	v := capabilityView{Origin: x.Origin}
	if v.subject, err = x.readSubject(ctx, c.Param("id")); err != nil {
		return err
	}
	if v.Standings, v.Leading, err = x.readStandings(ctx, v.ID); err != nil {
		return err
	}
	v.Why = advise(v.subject, v.Leading)
	if tier == "" && failsUnpaid(v.Warnings) {
		// The failed calls come before the card for free handshakes.
		err = x.DB.QueryRow(ctx, `
			SELECT coalesce((SELECT tier::text FROM counted WHERE capability_id = $1 AND NOT delivered ORDER BY at DESC LIMIT 1), '')`,
			v.ID).Scan(&tier)
		if err != nil {
			return err
		}
	}
	if tier == "" {
		tier = v.Leading.Tier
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

func (x *explorer) readSubject(ctx context.Context, id string) (subject, error) {
	s, err := postgres.OneByPosition[subject](ctx, x.DB, `
		SELECT c.id, c.method, c.url, c.name, c.class, c.seller, c.status, a.defects, a.warnings, coalesce(a.pay_to, ''), coalesce(a.asset, ''), a.amount
		FROM capabilities c LEFT JOIN advice a ON a.capability_id = c.id WHERE c.id = $1`, id)
	if errors.Is(err, pgx.ErrNoRows) {
		err = rest.NotFound("no capability has the id %.40q: search for it by its URL", id)
	}
	return s, err
}

func (x *explorer) readStandings(ctx context.Context, id string) (all []standing, leading standing, err error) {
	all, err = postgres.AllByPosition[standing](ctx, x.DB, `
		SELECT tier, band, card_hash, leads, figures FROM standings WHERE capability_id = $1 ORDER BY tier DESC`, id)
	leading.Band = scoring.Unrated
	for _, s := range all {
		if s.Leads {
			leading = s
		}
	}
	return all, leading, err
}

// readDocument reads a published entry or card.
func readDocument[T any](ctx context.Context, q postgres.Querier, hash string) (document T, err error) {
	data, err := evidence.GetPublic(ctx, q, hash)
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	return document, err
}
