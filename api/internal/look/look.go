// Package look is what the explorer and the console have in common: the frame
// of a page, its style sheet, and how figures are written.
//
// A page runs no script unless it is Scripted, and loads nothing from another
// origin. Its policy tells the browser so. So nothing is styled inline: charts are
// drawn with SVG attributes.
package look

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
)

const policy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed frame.html
var frame embed.FS

// Page is a template in the frame, and the type of what it shows.
type Page[T any] struct {
	t        *template.Template
	scripted bool
}

// NewPage parses the named files, which must define "title", "header" and
// "main". They are embedded, so it panics on a bad one.
func NewPage[T any](files fs.FS, own template.FuncMap, names ...string) Page[T] {
	t := template.Must(template.New("frame.html").Funcs(funcs).Funcs(own).ParseFS(frame, "frame.html"))
	return Page[T]{t: template.Must(t.ParseFS(files, names...))}
}

// Scripted returns a page that may run script files from its own origin, and fetch from there.
func (p Page[T]) Scripted() Page[T] { return Page[T]{t: p.t, scripted: true} }

// Write sends the whole page or, with an error, nothing.
func (p Page[T]) Write(w http.ResponseWriter, status int, view T) error {
	var page bytes.Buffer
	if err := p.t.Execute(&page, view); err != nil {
		return err
	}
	Confine(w, "text/html; charset=utf-8")
	if p.scripted {
		w.Header().Set("Content-Security-Policy", policy+"; script-src 'self'; connect-src 'self'")
	}
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // A reader that has left can't be told.
	return nil
}

// Confine sets the media type of an answer, and the policy under which it is shown.
func Confine(w http.ResponseWriter, mediaType string) {
	h := w.Header()
	h.Set("Content-Type", mediaType)
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
}
