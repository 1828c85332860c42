package console_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/teppi/teppi/api/console"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

const token = "a-token-of-some-length"

func TestMain(m *testing.M) { pgtest.Main(m) }

// bare returns the parts of a console on an empty database.
func bare(t testing.TB, token string) console.Options {
	o := console.Options{
		DB: pgtest.New(t), Config: config.Default(), Log: slog.New(slog.DiscardHandler),
		Clock: clock.NewManual(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)),
	}
	o.Config.API.OperatorToken = token
	var err error
	if o.Queue, err = river.NewClient(riverpgxv5.New(o.DB), &river.Config{}); err != nil {
		t.Fatal(err)
	}
	return o
}

func open(t testing.TB, o console.Options) http.Handler {
	t.Helper()
	h, err := console.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// send calls the handler directly. Headers are given as names and values in turn.
func send(h http.Handler, method, target, form string, headers ...string) *httptest.ResponseRecorder {
	if strings.HasPrefix(target, "/") {
		target = "http://127.0.0.1:8403" + target
	}
	r := httptest.NewRequest(method, target, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func fetch(t testing.TB, address string) string {
	t.Helper()
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	r.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v\n%s", address, resp.Status, err, body)
	}
	return string(body)
}

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	o := bare(t, "")
	for listen, loopback := range map[string]bool{
		"127.0.0.1:8403": true, "127.8.8.8:1": true, "[::1]:8403": true, "LOCALHOST:8403": true,
		":8403": false, "0.0.0.0:8403": false, "[::]:8403": false, "192.0.2.1:8403": false, "localhost.example:8403": false,
	} {
		o.Config.API.OperatorListen, o.Config.API.OperatorToken = listen, ""
		if _, err := console.New(o); (err == nil) != loopback || err != nil && !strings.Contains(err.Error(), "api.operator_token") {
			t.Errorf("%s with no token: %v", listen, err)
		}
		o.Config.API.OperatorToken = token
		if _, err := console.New(o); err != nil {
			t.Errorf("%s with a token: %v", listen, err)
		}
	}
}

func TestWhoMayPause(t *testing.T) {
	o := bare(t, "")
	local := open(t, o)
	o.Config.API.OperatorToken = token
	locked := open(t, o)
	const bearer, named = "Bearer " + token, "http://teppi.example:8403/pause"
	for _, tt := range []struct {
		name    string
		console http.Handler
		target  string
		headers []string
		want    int
	}{
		{"curl on the machine", local, "/pause", nil, 303},
		{"its own page", local, "http://localhost:8403/pause", []string{"Origin", "http://localhost:8403"}, 303},
		{"another site", local, "/pause", []string{"Origin", "https://other.example"}, 403},
		{"the public listener's page", local, "/pause", []string{"Origin", "http://127.0.0.1:8402", "Sec-Fetch-Site", "same-site"}, 403},
		{"a page with no origin", local, "/pause", []string{"Origin", "null"}, 403},
		{"another name for this machine", local, named, []string{"Origin", "http://teppi.example:8403"}, 403},
		{"through a proxy", local, "/pause", []string{"X-Forwarded-For", "192.0.2.1"}, 403},
		{"no token", locked, "/pause", nil, 401},
		{"an empty token", locked, "/pause", []string{"Authorization", "Bearer "}, 401},
		{"half the token", locked, "/pause", []string{"Authorization", bearer[:20]}, 401},
		{"the token as a cookie", locked, "/pause", []string{"Cookie", "teppi_console=" + token}, 401},
		{"the token, under any name", locked, named, []string{"Authorization", bearer, "X-Forwarded-For", "192.0.2.1"}, 303},
		{"the token from another site", locked, "/pause", []string{"Authorization", bearer, "Origin", "https://other.example"}, 403},
	} {
		pgtest.Exec(t, o.DB, `UPDATE instance SET paused = false`)
		got := send(tt.console, "POST", tt.target, "", tt.headers...).Code
		if paused, err := pause.Paused(t.Context(), o.DB); got != tt.want || err != nil || paused != (tt.want == 303) {
			t.Errorf("%s: status %d, want %d; paused %t, %v", tt.name, got, tt.want, paused, err)
		}
	}
	if got := send(local, "GET", "/pause", "").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("a link can pause: status %d", got)
	}
	for _, path := range []string{"/", "/metrics", "/queues/", "/queues/api/jobs"} {
		statuses := [3]int{
			send(locked, "GET", path, "").Code, send(locked, "GET", path, "", "Authorization", bearer).Code,
			send(local, "GET", "http://teppi.example:8403"+path, "").Code,
		}
		if statuses != [3]int{401, 200, 403} {
			t.Errorf("%s without the token, with it, and under another name: %v", path, statuses)
		}
	}
}

func TestHealthNeedsNoTokenAndTellsNothing(t *testing.T) {
	o := bare(t, token)
	h := open(t, o)
	if w := send(h, "GET", "/healthz", ""); w.Code != 200 || w.Body.String() != "ok\n" {
		t.Errorf("%d %q", w.Code, w.Body)
	}
	o.DB.Close()
	if w := send(h, "GET", "/healthz", ""); w.Code != 503 || w.Body.String() != "unavailable\n" {
		t.Errorf("with no database: %d %q", w.Code, w.Body)
	}
}

func TestASignInEnds(t *testing.T) {
	o := bare(t, token)
	h := open(t, o)
	if w := send(h, "POST", "/sign-in", "token=wrong"); w.Code != 401 || w.Header().Get("Set-Cookie") != "" {
		t.Fatalf("a wrong token: %d, %q", w.Code, w.Header().Get("Set-Cookie"))
	}
	cookie, err := http.ParseSetCookie(send(h, "POST", "/sign-in", "token="+url.QueryEscape(" "+token+"\n")).Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, token) {
		t.Fatalf("cookie %v, %v", cookie, err)
	}
	status := func(h http.Handler, value string) int {
		return send(h, "GET", "/", "", "Cookie", cookie.Name+"="+value).Code
	}
	if status(h, cookie.Value) != 200 || status(open(t, o), cookie.Value) != 200 {
		t.Error("the cookie should serve in every process")
	}
	if status(h, "9"+cookie.Value) != 401 {
		t.Error("a cookie with a later expiry was taken")
	}
	o.Config.API.OperatorToken += "-changed"
	if status(open(t, o), cookie.Value) != 401 {
		t.Error("the cookie outlived its token")
	}
	o.Clock.(*clock.Manual).Advance(12 * time.Hour)
	if status(h, cookie.Value) != 401 {
		t.Error("the cookie outlived its twelve hours")
	}
}

func signIn(t *testing.T, h http.Handler) (cookie string) {
	t.Helper()
	cookie, _, _ = strings.Cut(send(h, "POST", "/sign-in", "token="+token).Header().Get("Set-Cookie"), ";")
	return cookie
}

func TestSigningOutEndsThatCookieInEveryProcess(t *testing.T) {
	o := bare(t, token)
	h, other := open(t, o), open(t, o)
	ended, kept := signIn(t, h), signIn(t, h)
	send(h, "POST", "/sign-out", "", "Cookie", ended)
	for cookie, want := range map[string]int{ended: 401, kept: 200} {
		if got := send(other, "GET", "/probes", "", "Cookie", cookie).Code; got != want {
			t.Errorf("status %d, want %d", got, want)
		}
	}
	o.DB.Close()
	for path, says := range map[string]string{"/sign-out": "still signed in", "/pause": "pause could not be confirmed"} {
		w := send(h, "POST", path, "", "Cookie", kept)
		if w.Code != 503 || !strings.Contains(w.Body.String(), says) || w.Header().Get("Set-Cookie") != "" {
			t.Errorf("%s without a database: %d\n%s", path, w.Code, w.Body)
		}
	}
}

func TestASignInLeadsOnlyToTheConsole(t *testing.T) {
	h := open(t, bare(t, token))
	for then, want := range map[string]string{
		"/probes/prb_a": "/probes/prb_a", "/probes?q=7": "/probes?q=7", "/pause": "/pause",
		"": "/", "//other.example": "/", "https://other.example/probes": "/", `/probes/../\other.example`: "/", "/sign-out": "/",
	} {
		if got := send(h, "POST", "/sign-in", "token="+token+"&then="+url.QueryEscape(then)).Header().Get("Location"); got != want {
			t.Errorf("%q led to %q, want %q", then, got, want)
		}
	}
}
