package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api"
	"github.com/teppi/teppi/scorecard"
)

func TestConventions(t *testing.T) {
	s := newSite(t, cached)
	c := s.Add("https://honest.example/a", "")
	s.Days(1, good, c)
	s.Review()
	card := "/v1/trust/" + c.ID
	for _, path := range []string{
		card, card + "/history", "/v1/capabilities", checkPath(scorecard.Question{URL: c.URL}), "/v1/policy/payouts", "/openapi.json",
	} {
		full := s.get(path).is(http.StatusOK)
		tag := full.header.Get("ETag")
		equal(t, path+" for any origin", full.header.Get("Access-Control-Allow-Origin"), "*")
		equal(t, path+" held", len(s.get(path, `If-None-Match: "other", W/`+tag).is(http.StatusNotModified).body), 0)
		equal(t, path+" by HEAD", s.do(http.MethodHead, path, "").is(http.StatusOK).header.Get("ETag"), tag)
	}
	tag := s.get(card).header.Get("ETag")
	s.Days(1, good, c)
	s.Review()
	s.get(card, "If-None-Match: "+tag).is(http.StatusOK)

	preflight := s.do(http.MethodOptions, "/v1/watchers/x", "", "Origin: https://app.example",
		"Access-Control-Request-Method: DELETE").is(http.StatusNoContent)
	equal(t, "methods for any origin", preflight.header.Get("Access-Control-Allow-Methods"), "GET, HEAD, POST, DELETE")
	missing := s.get("/v1/nothing")
	missing.refuses(404, "not_found", "/openapi.json")
	equal(t, "an error for any origin", missing.header.Get("Access-Control-Allow-Origin"), "*")
	s.do(http.MethodPut, "/v1/check", "").refuses(405, "method_not_allowed", "/openapi.json")

	s.options.Settings.CheckCache.Duration = 2 * time.Minute
	if _, err := api.New(s.options); err == nil {
		t.Error("answers may be cached for two minutes")
	}
}

// stall holds back every read of a table until the returned function is called.
func (s *site) stall(table string) (release func()) {
	tx, err := s.DB.Begin(s.t.Context())
	s.must(err)
	_, err = tx.Exec(s.t.Context(), "LOCK TABLE "+table)
	s.must(err)
	return func() { _ = tx.Rollback(s.t.Context()) }
}

// flood sends n requests at once, and reports each status.
func (s *site) flood(n int, path string) <-chan int {
	statuses := make(chan int, n)
	for range n {
		go func() {
			response, err := http.Get(s.url + path)
			if err != nil {
				statuses <- 0
				return
			}
			response.Body.Close()
			statuses <- response.StatusCode
		}()
	}
	return statuses
}

func TestOverloadIsShed(t *testing.T) {
	for _, tt := range []struct {
		name, path, table, code string
		inFlight, held, status  int
	}{
		{"checks", "/v1/check?url=https://honest.example/a", "advice", "overloaded", 4, 4, http.StatusServiceUnavailable},
		{"downloads", "/v1/market/records", "log", "rate_limited", 512, 8, http.StatusTooManyRequests},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t, func(s *site) { s.options.Settings.MaxInFlight = tt.inFlight })
			s.Add("https://honest.example/a", "")
			release := s.stall(tt.table)
			defer release()
			const sent = 100
			statuses := s.flood(sent, tt.path)
			// These come back while the database is stalled, so none of them waited.
			for range sent - tt.held {
				equal(t, "past the limit", receive(t, statuses), tt.status)
			}
			shed := s.get(tt.path)
			shed.refuses(tt.status, tt.code, "try again")
			if shed.header.Get("Retry-After") == "" {
				t.Error("no Retry-After")
			}
			s.get("/healthz").is(http.StatusOK)
			s.get("/readyz").is(http.StatusOK)

			release()
			for range tt.held {
				equal(t, "within the limit", receive(t, statuses), http.StatusOK)
			}
			await(t, "recovery", func() bool { return s.get(tt.path).status == http.StatusOK })
		})
	}
}

func TestDatabaseOutage(t *testing.T) {
	var admin *pgxpool.Pool
	s := newSite(t, cached, func(s *site) {
		settings := s.DB.Config()
		settings.ConnConfig.Database = "postgres"
		var err error
		admin, err = pgxpool.NewWithConfig(t.Context(), settings)
		s.must(err)
		t.Cleanup(admin.Close)
	})
	warm, cold := s.Add("https://warm.example/a", ""), s.Add("https://cold.example/a", "")
	s.check(warm.URL)
	name := s.DB.Config().ConnConfig.Database
	run := func(sql string) {
		_, err := admin.Exec(t.Context(), sql)
		s.must(err)
	}
	run("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false")
	run("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '" + name + "'")
	s.Clock.Advance(30 * time.Second)
	for range 5 {
		s.get(checkPath(scorecard.Question{URL: cold.URL})).refuses(503, "unavailable", "database")
	}
	s.get("/readyz").refuses(503, "not_ready", "database")
	s.get(checkPath(scorecard.Question{URL: warm.URL})).is(http.StatusOK)

	run("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true")
	await(t, "recovery", func() bool { return s.get(checkPath(scorecard.Question{URL: cold.URL})).status == http.StatusOK })
}

func receive(t *testing.T, statuses <-chan int) int {
	t.Helper()
	select {
	case status := <-statuses:
		return status
	case <-time.After(time.Minute):
		t.Fatal("no response came within a minute")
		return 0
	}
}
