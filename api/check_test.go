package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

const otherPayee = "0x00000000000000000000000000000000000000bb"

func codes(findings []scorecard.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Defect)
	}
	return strings.Join(all, " ")
}

func TestCheck(t *testing.T) {
	s := newSite(t)
	honest := s.Add("https://honest.example/a", "weather")
	thief := s.Add("https://thief.example/a", "weather")
	down := s.Add("https://down.example/a", "")
	template, listed := s.Add("https://honest.example/users/:id", ""), s.Add("https://listed.example/a?b=1&c=2", "")
	s.Days(31, good, honest)
	for range 3 {
		s.Clock.Advance(time.Hour)
		s.Probe(thief, junk)
		s.Probe(down, recordtest.Call{Down: true})
	}
	s.Review()

	answer := has(t, s.get(checkPath(scorecard.Question{URL: honest.URL})).body, `
		url method pay_to band tier composite ceiling components sample_count flags why
		matched capability_id queued reproduce observed payee answered_at expires_at defects warnings signing_key_id signature`)
	served := s.get("/v1/trust/" + honest.ID).body
	for _, name := range strings.Fields("band tier composite ceiling components sample_count flags capability_id") {
		equal(t, name, string(answer[name]), string(decode[object](t, served)[name]))
	}
	for name, want := range map[string]string{
		"scorecard": `"` + digest.Of(served) + `"`, "defects": `[]`, "warnings": `[]`, "pay_to": `null`, "method": `"GET"`, "queued": `false`,
		"observed": `{"advertised":{"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","atomic":"1000"},"pay_to":"` + recordtest.Payee + `"}`,
		"payee": `{"address":"` + recordtest.Payee + `","bestBand":` + string(answer["band"]) +
			`,"bestTier":"OUTCOME_VERIFIED","graded":1,"listed":2,"origins":2,"withDefects":1}`,
		"reproduce": `"teppi check https://honest.example/a --method GET"`, "answered_at": `"2025-02-01T15:00:00Z"`,
		"expires_at": `"2025-02-01T15:05:00Z"`,
	} {
		equal(t, name, string(answer[name]), want)
	}

	for _, tt := range []struct {
		scorecard.Question
		matched, id, defects, warnings, why string
	}{
		{scorecard.Question{URL: " HTTPS://Honest.example:443/./a#top"}, "exact", honest.ID, "", "",
			"on 31 paid calls checked against its own schema"},
		{scorecard.Question{URL: honest.URL + "?city=Oslo", Method: "head"}, "path", honest.ID, "", "", "It earned"},
		{scorecard.Question{URL: honest.URL + "?q=" + strings.Repeat("x", 10_000)}, "path", honest.ID, "", "", "It earned"},
		{scorecard.Question{URL: honest.URL, PayTo: "0x00000000000000000000000000000000000000AA"}, "exact", honest.ID, "", "", "It earned"},
		{scorecard.Question{URL: honest.URL, PayTo: otherPayee}, "exact", honest.ID, "", "payee_differs", "It earned"},
		{scorecard.Question{URL: honest.URL, Method: "DELETE"}, "none", "null", "", "", "no record"},
		{scorecard.Question{URL: "https://honest.example/users/7"}, "path", template.ID, "", "", "no probe of it"},
		{scorecard.Question{URL: "https://listed.example/a?c=2&b=1"}, "exact", listed.ID, "", "", "no probe of it"},
		{scorecard.Question{URL: thief.URL}, "exact", thief.ID, "not_delivering kept_money", "charged_for_failure",
			"Do not pay: it kept the money for 3 paid calls"},
		{scorecard.Question{URL: down.URL}, "exact", down.ID, "unreachable", "", "Do not pay: it gave no answer"},
	} {
		a, name := s.ask(tt.Question), fmt.Sprintf("%.80v", tt.Question)
		equal(t, name+": matched", string(a.Matched), tt.matched)
		equal(t, name+": id", text(a.CapabilityID), tt.id)
		equal(t, name+": defects", codes(a.Defects), tt.defects)
		equal(t, name+": warnings", codes(a.Warnings), tt.warnings)
		if a.URL != tt.URL || tt.PayTo != "" && text(a.PayTo) != tt.PayTo || tt.Method != "" && !strings.EqualFold(a.Method, tt.Method) ||
			!strings.Contains(a.Why, tt.why) {
			t.Errorf("%s: answered %.80q %s %s with %q", name, a.URL, a.Method, text(a.PayTo), a.Why)
		}
	}

	stranger := s.ask(scorecard.Question{URL: "https://new.example/it's$(id)", PayTo: recordtest.Payee})
	equal(t, "a known payee at a new origin", stranger.Payee.WithDefects, 1)
	equal(t, "an unknown URL's band", stranger.Band, "UNRATED")
	equal(t, "a URL in a command", stranger.Reproduce, `teppi check 'https://new.example/it'\''s$(id)' --method GET`)

	s.Clock.Advance(time.Hour)
	s.Probe(thief, recordtest.Call{PayTo: otherPayee})
	s.Review()
	left, joined := s.check(honest.URL).Payee, s.check(thief.URL).Payee
	type counts struct{ listed, origins, graded, withDefects int }
	count := func(p *scorecard.Payee) counts { return counts{p.Listed, p.Origins, p.Graded, p.WithDefects} }
	equal(t, "the payee that it left", count(left), counts{listed: 1, origins: 1, graded: 1})
	equal(t, "the payee that it joined", count(joined), counts{listed: 1, origins: 1, withDefects: 1})

	for query, cause := range map[string]string{
		"": "query.url", "url=honest.example/a": "https://", "url=ftp://a.example": "https://", "url=https://a.example/%ff": "UTF-8",
		"url=https://u:p@a.example": "password", "url=https://a.example&network=a+b": "network",
		"url=https://a.example&method=FETCH": "FETCH", "url=https://a.example&pay_to=a+b": "pay_to",
		"url=https://a.example/?" + strings.Repeat("x", 17_000): "longer than",
	} {
		s.get("/v1/check?"+query).refuses(400, "bad_request", cause)
	}
}

func TestCheckMany(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://honest.example/a", "")
	post := func(all ...scorecard.Question) reply {
		return s.do(http.MethodPost, "/v1/check", `{"items":`+encode(all)+`}`, "Content-Type: application/x-www-form-urlencoded")
	}
	post(scorecard.Question{URL: "https://new.example/a"}, scorecard.Question{URL: "new.example"}).refuses(400, "bad_request", "items[1]")
	equal(t, "jobs after a refused batch", pgtest.Value[int](t, s.DB, `SELECT count(*) FROM river_job`), 0)
	post(make([]scorecard.Question, 101)...).refuses(400, "bad_request", "100")
	post(scorecard.Question{URL: strings.Repeat("x", 300_000)}).refuses(413, "request_entity_too_large", "large")
	s.do(http.MethodPost, "/v1/check", `{"items":[`).refuses(400, "bad_request", "body")

	questions := make([]scorecard.Question, 100)
	for i := range questions {
		questions[i].URL = fmt.Sprint(c.URL, "?n=", i, foreign)
	}
	answers := read[page[json.RawMessage]](post(questions...)).Items
	equal(t, "answers", len(answers), 100)
	for i, document := range answers {
		equal(t, "the order", s.verified(document).URL, questions[i].URL)
	}
}

// queries counts what the listener asks of the database.
type queries struct{ atomic.Int64 }

func (q *queries) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	q.Add(1)
	return ctx
}

func (*queries) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func (q *queries) trace(s *site) {
	settings := s.DB.Config()
	settings.ConnConfig.Tracer = q
	pool, err := pgxpool.NewWithConfig(s.t.Context(), settings)
	s.must(err)
	s.t.Cleanup(pool.Close)
	s.options.DB = pool
}

func (q *queries) of(s *site, url string) int64 {
	q.Store(0)
	s.get(checkPath(scorecard.Question{URL: url})).is(http.StatusOK)
	return q.Load()
}

func TestColdCheckIsOneQuery(t *testing.T) {
	var q queries
	s := newSite(t, q.trace)
	c := s.Add("https://honest.example/a", "")
	s.check(c.URL)
	s.Days(1, good, c)
	s.Review()
	for _, url := range []string{c.URL, c.URL, c.URL + "?a=1"} {
		equal(t, "queries for "+url, q.of(s, url), 1)
	}
}

func TestCheckCache(t *testing.T) {
	var q queries
	s := newSite(t, cached, q.trace)
	c := s.Add("https://honest.example/a", "")
	first := s.check(c.URL)
	equal(t, "queries for a cached answer", q.of(s, c.URL), 0)
	equal(t, "another payee is another question", text(s.ask(scorecard.Question{URL: c.URL, PayTo: otherPayee}).PayTo), otherPayee)
	secret := c.URL + "?key=hunter2"
	equal(t, "an answer with a buyer's query", s.get(checkPath(scorecard.Question{URL: secret})).header.Get("Cache-Control"), "no-store")
	equal(t, "queries when it is asked again", q.of(s, secret), 1)

	s.Probe(c, good)
	s.Review()
	s.Clock.Advance(59 * time.Second)
	equal(t, "within the minute", s.check(c.URL).Signature, first.Signature)
	if left := first.ExpiresAt.Sub(s.Clock.Now()); left < 5*time.Minute {
		t.Errorf("a cached answer was served with %s to live", left)
	}
	s.Clock.Advance(time.Second)
	equal(t, "samples after the minute", s.check(c.URL).SampleCount, 1)
}

func TestOfficialMCPClient(t *testing.T) {
	s := newSite(t)
	thief := s.Add("https://thief.example/a", "")
	s.Days(3, junk, thief)
	s.Review()
	transport := &mcp.StreamableClientTransport{Endpoint: s.url + "/mcp"}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	s.must(err)
	defer session.Close()
	listed, err := session.ListTools(t.Context(), nil)
	s.must(err)
	equal(t, "the tool", listed.Tools[0].Name, "check_before_paying")
	call := func(q scorecard.Question) (result *mcp.CallToolResult, text string) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "check_before_paying", Arguments: q})
		s.must(err)
		return result, result.Content[0].(*mcp.TextContent).Text
	}

	result, said := call(scorecard.Question{URL: thief.URL + "?q=" + foreign, PayTo: otherPayee, Network: "solana"})
	for _, document := range []string{said, encode(result.StructuredContent)} {
		a := s.verified([]byte(document))
		equal(t, "the defects", codes(a.Defects), "kept_money")
		equal(t, "the payee", text(a.PayTo), otherPayee)
		equal(t, "the network", text(a.Network), "solana")
	}
	if result, said = call(scorecard.Question{URL: "https://new.example/a"}); result.IsError || !s.verified([]byte(said)).Queued {
		t.Errorf("an unknown URL: %s", said)
	}
	if result, said = call(scorecard.Question{URL: "thief.example"}); !result.IsError || !strings.Contains(said, "https://") {
		t.Errorf("a bad URL: %s", said)
	}
}
