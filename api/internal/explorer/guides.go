package explorer

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/method"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
)

var (
	startPage = newPage[startView]("start")
	logPage   = newPage[logView]("log")
)

type startView struct{ Origin, Source string }

// start says where to get the commands, and which guide to read.
func (x *explorer) start(_ context.Context, c echo.Context) error {
	return startPage.Write(c.Response(), http.StatusOK, startView{x.Origin, method.Source})
}

// guide shows a page of the manual. Its address ends in .md, so that the pages' links to each other work.
func (x *explorer) guide(_ context.Context, c echo.Context) error {
	page, found := method.Guide(c.Param("file"))
	if !found {
		return rest.NotFound("the manual has no page %.60q", c.Param("file"))
	}
	return methodPage.Write(c.Response(), http.StatusOK, page)
}

type logView struct {
	ledger.Checkpoint
	Newest []logdoc.Leaf
}

// Count is the number of documents in the log.
func (v logView) Count() int { return int(v.Size) }

// log shows the public log's signed head and its newest documents.
func (x *explorer) log(ctx context.Context, c echo.Context) (err error) {
	var v logView
	if v.Checkpoint, err = ledger.Latest(ctx, x.DB); err != nil && !errors.Is(err, ledger.ErrNoCheckpoint) {
		return err
	}
	leaves, err := ledger.Leaves(ctx, x.DB, ledger.Filter{}, max(0, v.Size-pageSize), v.Size, pageSize)
	if err != nil {
		return err
	}
	v.Newest = leaves.Items
	slices.Reverse(v.Newest)
	return logPage.Write(c.Response(), http.StatusOK, v)
}

// answerWrongAddresses gives a person a page where no route matches. A program that calls the API still gets JSON.
func (x *explorer) answerWrongAddresses(e *echo.Echo) {
	asJSON := e.HTTPErrorHandler
	missing := x.serve(func(context.Context, echo.Context) error { return rest.NotFound("there is no page at this address") })
	e.HTTPErrorHandler = func(err error, c echo.Context) {
		if !errors.Is(err, echo.ErrNotFound) || !wantsPage(c.Request()) || missing(c) != nil {
			asJSON(err, c)
		}
	}
}

func wantsPage(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	forPrograms := strings.HasPrefix(r.URL.Path, "/v1/") || strings.HasPrefix(r.URL.Path, "/.well-known/") || strings.Contains(accept, "json")
	return strings.Contains(accept, "text/html") || r.Method == http.MethodGet && !forPrograms
}
