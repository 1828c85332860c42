// Package explorer shows the published grades and evidence to people.
//
// It reads only what is published: never a probe result that still waits, a wallet or
// a scheduled probe. Whatever a seller wrote is shown as text, and is never a link.
package explorer

import (
	"context"
	"embed"
	"errors"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/check"
	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explain"
	"github.com/teppi/teppi/scorecard"
)

const (
	// workTime is how long a page may take.
	workTime = 15 * time.Second
	// mostUnpacking bounds memory, as a small stored body can unpack to 16 MiB.
	mostUnpacking = 4
)

//go:embed templates
var templates embed.FS

// Options are the explorer's parts.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	// Origin is this instance's public address.
	Origin  string
	Checker *check.Checker
	// FollowUpsPerDay is for estimates of recovery.
	FollowUpsPerDay float64
}

type explorer struct {
	Options
	router    *rest.Router
	explainer *explain.Explainer
	// unpacking has a place for each page that is reading transcripts.
	unpacking chan struct{}
}

// Mount adds the pages.
func Mount(r *rest.Router, o Options) {
	x := &explorer{Options: o, router: r, unpacking: make(chan struct{}, mostUnpacking)}
	x.explainer = explain.New(o.DB, o.Origin, o.FollowUpsPerDay)
	x.mountMending(r)
	reads := []string{http.MethodGet, http.MethodHead}
	for path, show := range map[string]page{
		"/":                 x.ranking,
		"/search":           x.search,
		"/sellers/:seller":  x.seller,
		"/capabilities/:id": x.capability,
		"/probes/:hash":     x.probe,
		"/badge/:file":      x.badge,
		"/start":            x.start,
		"/log":              x.log,
		"/docs/:file":       x.guide,
		"/method":           x.method,
		"/method/:version":  x.method,
	} {
		r.Echo.Match(reads, path, x.serve(show))
	}
	r.Echo.POST("/search", x.serve(x.search))
	x.answerWrongAddresses(r.Echo)
	for path, asset := range look.Assets() {
		r.Echo.Match(reads, path, echo.WrapHandler(asset))
	}
}

// page answers a request, or returns an error having written nothing.
type page func(context.Context, echo.Context) error

func newPage[T any](name string) look.Page[T] {
	return look.NewPage[T](templates, funcs, "templates/shared.html", "templates/"+name+".html")
}

var problemPage = newPage[problemView]("problem")

type problemView struct{ Title, Says string }

func (x *explorer) serve(show page) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), workTime)
		defer cancel()
		err := show(ctx, c)
		if err == nil {
			return nil
		}
		problem, ok := errors.AsType[*rest.Problem](x.router.Public(c.Path(), err))
		if !ok {
			return err
		}
		if later, ok := errors.AsType[huma.HeadersError](err); ok {
			maps.Copy(c.Response().Header(), later.GetHeaders())
		}
		return problemPage.Write(c.Response(), problem.GetStatus(), problemView{http.StatusText(problem.GetStatus()), problem.Error()})
	}
}

var funcs = template.FuncMap{
	"tier":       describeTier,
	"price":      price,
	"document":   describeDocument,
	"amount":     amount,
	"leafLink":   leafLink,
	"score":      score,
	"asks":       func(r scorecard.Rail) string { return standings.Price(r.RailOffer).Dollars() },
	"method":     describeMethod,
	"passes":     passes,
	"value":      func(v *float64) float64 { return *v },
	"words":      func(code string) string { return strings.ReplaceAll(code, "_", " ") },
	"short":      func(hash string) string { return digits(hash)[:12] },
	"probeLink":  func(hash string) string { return "/probes/" + digits(hash) },
	"sellerLink": sellerLink,
}

func sellerLink(seller string) string { return "/sellers/" + url.PathEscape(seller) }

func digits(hash string) string { return strings.TrimPrefix(hash, "sha256:") }
