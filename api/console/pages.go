package console

import (
	"html/template"
	"net/http"
	"strconv"
	"strings"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/rules/findings"
)

var funcs = template.FuncMap{
	"notPaid": findings.NotPaid.Get,
	"finding": findings.OfProbe,
	"share":   func(part, whole int) float64 { return float64(part) / float64(whole) },
	"days":    days,
	// The odd parts were between backticks.
	"splitCode": func(s string) []string { return strings.Split(s, "`") },
	"odd":       func(i int) bool { return i%2 == 1 },
}

func newPage[T any](name string) look.Page[T] {
	return look.NewPage[T](files, funcs, "templates/shared.html", "templates/"+name+".html")
}

// header is what the top of every page needs.
type header struct {
	HasToken bool
	Query    string
}

func (c *console) header() header { return header{HasToken: c.Config.API.OperatorToken != ""} }

func days(n float64) string {
	if n < 10 {
		return strconv.FormatFloat(n, 'f', 1, 64)
	}
	return look.Number(int(n))
}

func write[T any](w http.ResponseWriter, page look.Page[T], status int, view T) {
	if err := page.Write(w, status, view); err != nil {
		http.Error(w, "The page could not be shown: "+err.Error(), http.StatusInternalServerError)
	}
}

// troubleView is a page that says why a request failed.
type troubleView struct {
	header
	Title string
	// Lost says what became of a click.
	Lost             string
	Says, Fix, Cause string
	// Live is set if asking again is harmless, so that the page may refresh itself.
	Live bool
}

var troublePage = newPage[troubleView]("trouble").Scripted()

// lostClicks says, by path, what is known of a change that the database did not confirm.
var lostClicks = map[string]string{
	"/pause":    "The pause could not be confirmed. Once the database is back, payments may go on, so pause them again then.",
	"/resume":   "Resuming could not be confirmed. Look at the overview once the database is back.",
	"/sign-out": "You are still signed in. Sign out again once the database is back, or change api.operator_token.",
}

func databaseDown(r *http.Request, h header) troubleView {
	return troubleView{
		header: h, Title: "The database is down", Lost: lostClicks[r.URL.Path],
		Says: "Nothing is paid, signed or published until it is back. No payment is lost meanwhile.",
		Fix: "If database_url or DATABASE_URL names a server, start it. Teppi restarts its private one by itself, if the disk has room. " +
			"`teppi doctor` gives the cause.",
		// Only the overview has a page of the same kind to turn back into.
		Live: r.Method == http.MethodGet && r.URL.Path == "/",
	}
}

// failed answers a request that the database could not serve.
func (c *console) failed(w http.ResponseWriter, r *http.Request, err error) {
	c.Log.Warn("the console could not use the database", "error", err)
	view := databaseDown(r, c.header())
	if c.ping(r.Context()) == nil {
		view.Title = "The request failed"
		view.Says = "The database is up, but this request could not be served."
		view.Fix = "Try again. If it keeps failing, run `teppi doctor`, and check the load on the database and the evidence bucket."
	}
	view.Cause = err.Error()
	write(w, troublePage, http.StatusServiceUnavailable, view)
}

func (c *console) notFound(w http.ResponseWriter, title, says string) {
	write(w, troublePage, http.StatusNotFound, troubleView{header: c.header(), Title: title, Says: says})
}
