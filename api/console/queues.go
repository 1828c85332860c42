package console

import (
	"io"
	"net/http"
	"strings"
)

// queuePolicy lets River's pages run their own script and styles, from this origin alone.
const queuePolicy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
	"base-uri 'none'; frame-ancestors 'none'"

// withQueueScript adds assets/queues.js to the end of River's page, which has no setting for a script of our own.
func withQueueScript(queues http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", queuePolicy)
		page := &extendedPage{ResponseWriter: w}
		queues.ServeHTTP(page, r)
		if page.isHTML {
			_, _ = io.WriteString(w, `<script src="/assets/queues.js"></script>`) // A reader that has left can't be told.
		}
	})
}

// extendedPage leaves the length of an HTML page open.
type extendedPage struct {
	http.ResponseWriter
	isHTML bool
}

func (p *extendedPage) WriteHeader(status int) {
	p.isHTML = status == http.StatusOK && strings.HasPrefix(p.Header().Get("Content-Type"), "text/html")
	if p.isHTML {
		p.Header().Del("Content-Length")
	}
	p.ResponseWriter.WriteHeader(status)
}
