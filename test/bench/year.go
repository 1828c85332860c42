package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/api"
	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/verify"
)

// repeats outlasts the five calls after which Postgres may settle on one plan for a statement.
const repeats = 7

// visit is one request to time. It is made anew for each repeat.
type visit struct {
	name    string
	request func() *http.Request
}

// year times every route of an instance with a year of history, one request at a time.
func (b *bench) year() {
	a := b.newAged()
	defer a.close()
	a.audits()
	// The cache would hide the cost of a check and of the payouts. The snapshot can only be served from it.
	uncached := a.start("year", spec{Roles: []daemon.Role{daemon.API, daemon.Console}},
		"TEPPI_API_CHECK_CACHE=0s", "TEPPI_API_OPERATOR_LISTEN=127.0.0.1:0")
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer receiver.Close()
	a.exec(`DELETE FROM watchers`)

	medians, slowest := map[string]float64{}, time.Duration(0)
	measure := func(visits ...visit) {
		for _, v := range visits {
			times := make([]time.Duration, repeats)
			for i := range times {
				times[i] = timeRequest(v.request())
			}
			medians[v.name], slowest = ms(quantile(times, 0.5)), max(slowest, slices.Max(times))
			if slices.Max(times) > time.Second/2 {
				b.say("%s took %v", v.name, times)
			}
		}
	}
	s := a.subjects()
	examples := s.publicVisits(uncached.Origin, receiver.URL)
	routes := a.publicRoutes()
	for _, route := range routes {
		method, path, _ := strings.Cut(route, " ")
		switch {
		case route == "GET /v1/snapshot":
		case examples[route] != nil:
			measure(examples[route]...)
		case method == http.MethodGet && !strings.Contains(path, ":"):
			measure(s.gets(uncached.Origin, path)...)
		default:
			check(fmt.Errorf("the route %s has no example to time: add one to publicVisits", route))
		}
	}
	for _, v := range s.consoleVisits(uncached.Console) {
		measure(visit{"console " + v.name, v.request})
	}
	uncached.stop()

	// The first request comes while the process is still making its first snapshot.
	cached := a.start("snapshot", spec{Roles: apiRole})
	snapshot := s.gets(cached.Origin, "/v1/snapshot")[0]
	building := timeRequest(snapshot.request())
	measure(snapshot)

	b.rows["verify_all_at_a_year"] = a.verifyTwice(cached.Origin)
	most := slices.Max(slices.Collect(maps.Values(medians)))
	b.rows["routes_at_a_year"] = row{Figures: medians}
	b.rows["slowest_route_at_a_year"] = row{Target: "every route under 500 ms", Met: new(most < 500), Figures: map[string]float64{
		"ms": most, "slowest_request_ms": ms(slowest), "first_snapshot_ms": ms(building), "public_routes": float64(len(routes)),
		"capabilities": a.number(`SELECT count(*) FROM capabilities`), "paid_entries": a.number(`SELECT count(paid_on) FROM entries`),
		"retired_wallets": a.number(`SELECT count(retired_at) FROM wallets`),
	}}
}

// verifyTwice checks a real scorecard against the whole log, and then again with the cache that the first run left.
func (a aged) verifyTwice(origin string) row {
	var received atomic.Uint64
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(origin)))
	proxy.ModifyResponse = func(answer *http.Response) error {
		received.Add(uint64(answer.ContentLength))
		return nil
	}
	counting := httptest.NewServer(proxy)
	defer counting.Close()
	o := verify.Options{Origin: counting.URL, All: true, CacheDir: filepath.Join(a.dir, "verify")}
	figures := map[string]float64{"leaves": a.number(`SELECT size FROM checkpoint`)}
	for _, run := range []string{"first", "second"} {
		began := time.Now()
		report := must(verify.Card(a, a.probed, o))
		if report.Result != verify.Same {
			check(fmt.Errorf("the scorecard does not verify: %v", report.Checks))
		}
		o.Remembered = report.Checkpoint
		figures[run+"_seconds"], figures[run+"_mb"] = round(time.Since(began).Seconds()), round(float64(received.Swap(0))/1e6)
	}
	var cached int64
	for _, file := range must(filepath.Glob(filepath.Join(o.CacheDir, "*", "*"))) {
		cached += must(os.Stat(file)).Size()
	}
	figures["cache_mb"] = megabytes(uint64(cached))
	return row{Target: "a second run downloads under 1 MB", Met: new(figures["second_mb"] < 1), Figures: figures}
}

// publicRoutes asks the router, so that no route can be forgotten. HEAD does the work of GET, and MCP takes only POST.
func (a aged) publicRoutes() (routes []string) {
	router := must(api.New(api.Options{
		DB: a.DB, Signer: must(a.Signer(a, signing.Checks)), Settings: a.Config.API, Clock: a.Clock, Log: a.Log,
	}))
	for _, r := range router.(*echo.Echo).Routes() {
		if r.Method != http.MethodHead && (r.Path != "/mcp" || r.Method == http.MethodPost) {
			routes = append(routes, r.Method+" "+r.Path)
		}
	}
	slices.Sort(routes)
	return routes
}

// timeRequest reads a stream to its first byte, and any other answer to its end. A refusal would be quick, so it ends the run.
func timeRequest(request *http.Request) time.Duration {
	began := time.Now()
	answer, err := http.DefaultClient.Do(request)
	check(err)
	defer answer.Body.Close()
	// No witness has cosigned this log.
	if answer.StatusCode/100 != 2 && request.URL.Path != "/v1/log/cosigned" {
		check(fmt.Errorf("%s %s: %s: %.500s", request.Method, request.URL, answer.Status, must(io.ReadAll(answer.Body))))
	}
	if answer.Header.Get("Content-Type") == "application/x-ndjson" {
		_, _ = bufio.NewReader(answer.Body).Peek(1) // it may be empty
	} else {
		must(io.Copy(io.Discard, answer.Body))
	}
	return time.Since(began)
}

// subjects are what the requests ask about: the veteran, its seller, which is the largest, and its newest settled probe.
type subjects struct {
	// values replace the names in braces in a request.
	values *strings.Replacer
	filing logdoc.Filing
	batch  []scorecard.Question
}

func (a aged) subjects() subjects {
	v := must(postgres.One[struct {
		URL, Seller, Hash, ProbeID, PayTo, SettlementTx string
		Began                                           time.Time
		Leaves                                          int64
		Others                                          []string
	}](a, a.DB, `
		SELECT url, seller, hash, probe_id, pay_to, settlement_tx, added_at AS began, (SELECT size FROM checkpoint) AS leaves,
		       ARRAY(SELECT url FROM capabilities ORDER BY id LIMIT 100) AS others
		FROM entries JOIN capabilities c ON c.id = capability_id
		WHERE c.id = $1 AND pay_to IS NOT NULL ORDER BY at DESC LIMIT 1`, a.veteran))
	s := subjects{
		values: strings.NewReplacer(
			"{id}", a.veteran, "{url}", v.URL, "{escaped_url}", url.QueryEscape(v.URL), "{seller}", v.Seller, "{hash}", v.Hash[len("sha256:"):],
			"{probe}", v.ProbeID, "{payee}", v.PayTo, "{transaction}", v.SettlementTx, "{middle}", fmt.Sprint(v.Leaves/2),
			"{before}", v.Began.Add(-day).Format(time.RFC3339), "{early}", v.Began.Add(10*time.Minute).Format(time.RFC3339),
			"{common}", madeUpWord(1), "{rare}", madeUpWord(5000), "{method}", scorecard.MethodVersion),
		filing: logdoc.Filing{Answers: v.Hash, Entry: must(evidence.Get(a, a.DB, v.Hash)), Request: []byte("GET / HTTP/1.1\r\n\r\n")},
	}
	for _, other := range v.Others {
		s.batch = append(s.batch, scorecard.Question{URL: other})
	}
	return s
}

func (s subjects) send(origin, method, path, body string) visit {
	return visit{method + " " + path, func() *http.Request {
		r := must(http.NewRequest(method, origin+s.values.Replace(path), strings.NewReader(s.values.Replace(body))))
		r.Header.Set("Accept", "text/html, application/json, text/event-stream")
		r.Header.Set("Content-Type", "application/json")
		return r
	}}
}

func (s subjects) gets(origin string, paths ...string) (visits []visit) {
	for _, path := range paths {
		visits = append(visits, s.send(origin, http.MethodGet, path, ""))
	}
	return visits
}

// publicVisits has examples for the routes that need a parameter or a body, or whose cost depends on one.
func (s subjects) publicVisits(origin, receiver string) map[string][]visit {
	examples := map[string][]visit{}
	for route, paths := range map[string]string{
		"/": "/ /?sort=worst /?sort=cheapest /?sort=samples /?sort=name /?band=F " +
			"/?class=class7&network=base-sepolia&max_price=0.01",
		"/badge/:file":      "/badge/{id}.svg",
		"/capabilities/:id": "/capabilities/{id}",
		"/docs/:file":       "/docs/api.md",
		"/method/:version":  "/method/{method}",
		"/probes/:hash":     "/probes/{hash}",
		"/search": "/search?q={common} /search?q={rare} /search?q={escaped_url} /search?q={payee} " +
			"/search?q={hash} /search?q={transaction}",
		"/sellers/:seller": "/sellers/{seller} /sellers/{seller}?sort=samples",
		"/v1/capabilities": "/v1/capabilities?limit=500 /v1/capabilities?tier=OUTCOME_VERIFIED&limit=500 /v1/capabilities?band=UNRATED " +
			"/v1/capabilities?q={rare} /v1/capabilities?tier=OUTCOME_VERIFIED&q={rare} /v1/capabilities?status=paused",
		"/v1/changes": "/v1/changes?limit=1000 /v1/changes?format=atom /v1/changes?host={seller}&order=newest " +
			"/v1/changes?payee={payee}&order=newest /v1/changes?capability_id={id} /v1/changes?host=unknown.localhost",
		"/v1/check":          "/v1/check?url={escaped_url}",
		"/v1/evidence/:hash": "/v1/evidence/{hash}",
		"/v1/explain":        "/v1/explain?url={escaped_url}",
		"/v1/find":           "/v1/find /v1/find?q={common} /v1/find?q={rare}&max_price=0.01",
		"/v1/log/leaves":     "/v1/log/leaves?start={middle}&limit=5000 /v1/log/leaves?capability_id={id} /v1/log/leaves?kind=withholding",
		"/v1/log/inclusion":  "/v1/log/inclusion?hash={hash}",
		"/v1/market/records": "/v1/market/records /v1/market/records?as_of={before} /v1/market/records?as_of={early} " +
			"/v1/market/records?from={middle} /v1/market/records?from={middle}&as_of={early}",
		"/v1/log/consistency":          "/v1/log/consistency?from={middle}",
		"/v1/trust/:id":                "/v1/trust/{id}",
		"/v1/trust/:id/counter-probes": "/v1/trust/{id}/counter-probes",
		"/v1/trust/:id/history":        "/v1/trust/{id}/history?limit=100",
	} {
		examples["GET "+route] = s.gets(origin, strings.Fields(paths)...)
	}
	post := func(path, body string) visit { return s.send(origin, http.MethodPost, path, body) }
	watch := post("/v1/watchers", `{"url":"`+receiver+`","capability_ids":["{id}"]}`)
	maps.Copy(examples, map[string][]visit{
		"POST /capabilities/:id": {post("/capabilities/{id}", "")},
		"POST /search":           {post("/search?q={escaped_url}/unknown", "")},
		"POST /v1/check":         {post("/v1/check", fmt.Sprintf(`{"items":%s}`, encode(s.batch)))},
		"POST /v1/counter-probe": {post("/v1/counter-probe", string(encode(s.filing)))},
		"POST /v1/recheck":       {post("/v1/recheck", `{"url":"{url}"}`)},
		"POST /v1/watchers":      {watch},
		"POST /mcp": {post("/mcp",
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"check_before_paying","arguments":{"url":"{url}"}}}`)},
		"DELETE /v1/watchers/:id": {{"DELETE /v1/watchers/{watcher}", func() *http.Request {
			answer, err := http.DefaultClient.Do(watch.request())
			check(err)
			defer answer.Body.Close()
			watcher := gjson.ParseBytes(must(io.ReadAll(answer.Body)))
			r := s.send(origin, http.MethodDelete, "/v1/watchers/"+watcher.Get("id").Str, "").request()
			r.Header.Set("Authorization", "Bearer "+watcher.Get("token").Str)
			return r
		}}},
	})
	return examples
}

// consoleVisits names its routes one by one, since its router keeps no list.
func (s subjects) consoleVisits(origin string) []visit {
	return append(s.gets(origin, "/", "/metrics", "/healthz", "/queues/", "/queues/api/jobs", "/endpoints?unpaid=paid",
		"/probes", "/probes?payment=open", "/probes/{probe}", "/probes?q={transaction}", "/probes?q=0x"+strings.Repeat("0", 64),
		"/probes?q={id}", "/probes?q={seller}", "/probes?q=localhost", "/probes?q=nothing"),
		s.send(origin, http.MethodPost, "/pause", ""), s.send(origin, http.MethodPost, "/resume", ""))
}
