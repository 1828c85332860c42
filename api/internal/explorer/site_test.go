package explorer_test

import (
	"bytes"
	"encoding/json"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/teppi/teppi/api"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// site is the public listener on a record of its own.
type site struct {
	*recordtest.Record
	handler http.Handler
}

func newSite(t testing.TB) site {
	r := recordtest.New(t)
	signer, err := signing.NewSigner(t.Context(), r.DB, r.Secrets, signing.Checks, r.Clock)
	if err != nil {
		t.Fatal(err)
	}
	queue, err := river.NewClient(riverpgxv5.New(r.DB), &river.Config{})
	if err != nil {
		t.Fatal(err)
	}
	handler, err := api.New(api.Options{
		DB: r.DB, Signer: signer, Settings: config.Default().API, Origin: recordtest.Origin, Clock: r.Clock,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Queue: queue,
	})
	if err != nil {
		t.Fatal(err)
	}
	return site{r, handler}
}

// page is an answer, or a part of one.
type page struct {
	t      testing.TB
	path   string
	header http.Header
	source string
}

func (s site) get(t testing.TB, path string, status int) page {
	t.Helper()
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	if w.Code != status {
		t.Fatalf("%.200s: status %d, want %d\n%s", path, w.Code, status, w.Body)
	}
	return page{t, path, w.Header(), w.Body.String()}
}

// file answers an entry with a run that claims this reason.
func (s site) file(t testing.TB, entry, reason, response string) (hash string) {
	t.Helper()
	theirs, request := recordtest.Read[judge.Entry](s.Record, entry), []byte("GET / HTTP/1.1\r\n\r\n")
	theirs.Reasons, theirs.RequestHash, theirs.ResponseHash = []string{reason}, new(digest.Of(request)), new(digest.Of([]byte(response)))
	raw, _ := json.Marshal(theirs)
	body, _ := json.Marshal(logdoc.Filing{Answers: entry, Entry: raw, Request: request, Response: []byte(response)})
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/counter-probe", bytes.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	s.handler.ServeHTTP(w, r)
	var filed logdoc.Filed
	if err := json.Unmarshal(w.Body.Bytes(), &filed); err != nil || w.Code != http.StatusCreated {
		t.Fatalf("filing: %d %s", w.Code, w.Body)
	}
	return filed.EvidenceHash
}

func (s site) amend(t testing.TB, change func(pgx.Tx) error) {
	t.Helper()
	if err := pgx.BeginFunc(t.Context(), s.DB, change); err != nil {
		t.Fatal(err)
	}
	s.Review()
}

func pathOf(c catalog.Capability) string { return "/capabilities/" + c.ID }
func probePath(hash string) string       { return "/probes/" + strings.TrimPrefix(hash, "sha256:") }

var tags = regexp.MustCompile(`<[^>]*>`)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(p.source, " "))), " ")
}

// all returns the first group of each match in the source.
func (p page) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.source, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func (p page) listed() []string { return p.all(`class="name" href="/capabilities/(\w+)`) }

func (p page) section(id string) page {
	p.t.Helper()
	part := regexp.MustCompile(`(?s)<section[^>]* id="` + id + `".*?</section>`).FindString(p.source)
	if part == "" {
		p.t.Fatalf("%s has no section %s:\n%s", p.path, id, p.text())
	}
	p.source = part
	return p
}

func (p page) shows(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.text(), text) {
			p.t.Errorf("%s does not show %q, but:\n%.3000s", p.path, text, p.text())
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.source, text) || strings.Contains(p.text(), text) {
			p.t.Errorf("%s holds %q", p.path, text)
		}
	}
	return p
}
