package console

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/operator/outcomes"
)

const pageSize = 100

var jobID = regexp.MustCompile(`^#?[0-9]+$`)

// list is one page of rows.
type list[T any] struct {
	Rows []T
	// Next is the address of the next page, if there is one.
	Next string
}

// readList reads the page that the request asks for, and one row more to learn whether another follows.
func readList[T any](r *http.Request, read func(outcomes.Page) ([]T, error)) (list[T], error) {
	query := r.URL.Query()
	// Thirty bits leave room for the queries to add to it within a Postgres integer.
	skip, _ := strconv.ParseUint(query.Get("skip"), 10, 30)
	rows, err := read(outcomes.Page{Skip: int(skip), Size: pageSize + 1})
	if len(rows) <= pageSize {
		return list[T]{Rows: rows}, err
	}
	query.Set("skip", strconv.FormatUint(skip+pageSize, 10))
	return list[T]{Rows: rows[:pageSize], Next: "?" + query.Encode()}, err
}

// parameter spells out the bytes that Postgres would refuse as text.
func parameter(r *http.Request, name string) string {
	return text.Safe(strings.TrimSpace(r.URL.Query().Get(name)))
}

type endpointsView struct {
	header
	list[outcomes.Affected]
	outcomes.Cause
}

var endpointsPage = newPage[endpointsView]("endpoints")

// endpoints lists what is behind one of the overview's counts.
func (c *console) endpoints(w http.ResponseWriter, r *http.Request) {
	cause := outcomes.Cause{Unpaid: parameter(r, "unpaid"), Inconclusive: parameter(r, "inconclusive")}
	if (cause.Unpaid == "") == (cause.Inconclusive == "") {
		c.notFound(w, "No such list", "Give one reason, as unpaid or as inconclusive. The overview's counts link to each list.")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	found, err := readList(r, func(page outcomes.Page) ([]outcomes.Affected, error) {
		return outcomes.Behind(ctx, c.DB, cause, c.Clock.Now(), page)
	})
	if err != nil {
		c.failed(w, r, err)
		return
	}
	write(w, endpointsPage, http.StatusOK, endpointsView{header: c.header(), list: found, Cause: cause})
}

type probesView struct {
	header
	list[outcomes.Probe]
	OpenPayments, LikeJobID bool
}

var probesPage = newPage[probesView]("probes")

// search opens the probe that the query names, or lists the probes that match it.
func (c *console) search(w http.ResponseWriter, r *http.Request) {
	view := probesView{header: c.header(), OpenPayments: parameter(r, "payment") == "open"}
	view.Query = parameter(r, "q")
	view.LikeJobID = jobID.MatchString(view.Query)
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	id, err := outcomes.Named(ctx, c.DB, view.Query)
	if id != "" {
		http.Redirect(w, r, "/probes/"+id, http.StatusSeeOther)
		return
	}
	if err == nil {
		view.list, err = readList(r, func(page outcomes.Page) ([]outcomes.Probe, error) {
			if view.OpenPayments {
				return outcomes.AwaitingChain(ctx, c.DB, page)
			}
			return outcomes.Search(ctx, c.DB, view.Query, page)
		})
	}
	if err != nil {
		c.failed(w, r, err)
		return
	}
	write(w, probesPage, http.StatusOK, view)
}
