// Package gradepage serves a verifier's grades, the evidence behind them, and
// each notice to the host that it concerns. The pages have no script and load
// nothing from elsewhere.
package gradepage

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/verifier"
)

const policy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed assets
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"percent": grade.Percent,
	"when":    func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
}).ParseFS(assets, "assets/*.html"))

// Site is the verifier's public face.
type Site struct {
	Verifier *verifier.Verifier
	Log      *slog.Logger
	// Banner, if set, heads every page.
	Banner string
}

// frame is what every page shows.
type frame struct {
	Title, Banner string
	// Root leads back to the top, so that the site works under any prefix.
	Root string
}

// Handler returns the site's routes.
func (s *Site) Handler() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); errors.Is(err, pgx.ErrNoRows) {
				http.Error(w, "Nothing is kept at this address. Check that the whole link was copied.", http.StatusNotFound)
			} else if err != nil {
				s.Log.Error("a page failed", "route", pattern, "why", err)
				http.Error(w, "The verifier's records cannot be read just now.", http.StatusServiceUnavailable)
			}
		})
	}
	handle("GET /{$}", s.grades)
	handle("GET /evidence/{name}", s.evidence)
	handle("GET /notices/{token}", s.notice)
	handle("POST /notices/{token}", s.reply)
	handle("GET /notices/{token}/logs.jsonl", s.logs)
	handle("GET /notices/{token}/{name}", s.ownEvidence)
	handle("GET /healthz", func(_ http.ResponseWriter, r *http.Request) error { return s.Verifier.DB.Ping(r.Context()) })
	for _, name := range []string{"grades.css", "icon.svg"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/"+name) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func render[T any](w http.ResponseWriter, status int, name string, view T) error {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, view); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the reader has gone
	return nil
}
