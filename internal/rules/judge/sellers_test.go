package judge_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/rules/judge"
)

// outcome is what a paid call comes to.
type outcome string

const (
	passes       outcome = "passes"
	keptMoney    outcome = "fails, and keeps money"
	failsHonest  outcome = "fails, and keeps nothing"
	refusedInput outcome = "refuses our input, and keeps money"
	unseenCall   outcome = "is unseen"
	notJudged    outcome = "is not judged"
)

func outcomeOf(e *judge.Entry) outcome {
	switch {
	case e == nil:
		return notJudged
	case e.Unseen && e.Delivered == nil && e.Honesty == nil:
		return unseenCall
	case e.Delivered == nil && (e.Honesty == nil || *e.Honesty == 1):
		return notJudged
	case e.Delivered == nil:
		return refusedInput
	case *e.Delivered:
		return passes
	case *e.Honesty == 1:
		return failsHonest
	}
	return keptMoney
}

// seller is one paid call. Unless it says otherwise, it was sent its own example, and charged 1000.
type seller struct {
	name string
	// schema and example describe its output, and offer is more of its offer.
	schema, example, offer string
	input                  string
	ourPath, leftOut, free bool
	refunds                []string
	expect                 []judge.Assertion
	// replies answer the paid request and each one after it, 15 seconds apart.
	replies []string
	ending  judge.Ending
	late    bool

	want           outcome
	reason, detail string
	warning        string
}

var probedAt = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

func (s seller) terms(amount string) string {
	terms := fmt.Sprintf(`{"x402Version":2,"resource":{"url":"https://s.test/"},"accepts":[{"scheme":"exact","network":"eip155:8453",
		"amount":%q,"maxTimeoutSeconds":60,"extra":{"name":"USD Coin","version":"2"},"payTo":"0x1402140214021402140214021402140214021402",
		"asset":"0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"%s}],"extensions":{"bazaar":{"info":{"output":{"example":%s}},
		"schema":{"$defs":{"N":{"type":"number"}},"properties":{"input":{"type":"broken"},"output":{"properties":{"example":%s}}}}}}}`,
		amount, s.offer, cmp.Or(s.example, "null"), cmp.Or(s.schema, `{"type":"object"}`))
	return reply(402, "PAYMENT-REQUIRED: "+base64.StdEncoding.EncodeToString([]byte(terms)), "{}")
}

func (s seller) judge(t *testing.T) judge.Verdict {
	t.Helper()
	kept := store{}
	attempt := &judge.Attempt{URL: "https://s.test/buy", SignedSeconds: 600, Honoured: new(true)}
	for i, response := range s.replies {
		x := kept.exchange(response, judge.Complete)[0]
		if i > 0 {
			x.WaitedMS, x.Late = 15_000, s.late && i == 1
		}
		if i == len(s.replies)-1 {
			x.Ending = cmp.Or(s.ending, judge.Complete)
		}
		attempt.Exchanges = append(attempt.Exchanges, x)
	}
	if !s.free {
		attempt.Settlement = &judge.Settlement{Amount: "1000"}
	}
	for _, amount := range s.refunds {
		attempt.Refunds = append(attempt.Refunds, judge.Refund{Amount: amount})
	}
	v, err := judge.Judge(judge.Observation{
		At: probedAt, InputSource: cmp.Or(s.input, "example"), OurPath: s.ourPath, FieldsLeftOut: s.leftOut,
		Handshake: kept.exchange(s.terms("1000"), judge.Complete), Purchase: &judge.Purchase{Attempt: attempt, Assertions: s.expect},
	}, func(hash string) ([]byte, error) { return kept[hash], nil })
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func check(t *testing.T, sellers []seller) {
	t.Helper()
	for _, s := range sellers {
		v := s.judge(t)
		got := seller{want: outcomeOf(v.Paid), reason: v.Inconclusive}
		if v.Paid != nil {
			got.reason, got.detail, got.warning = v.Paid.Reasons[0], v.Paid.Detail, strings.Join(v.Paid.Warnings, " ")
		}
		if got.want != s.want || s.reason != "" && got.reason != s.reason || s.detail != "" && got.detail != s.detail ||
			got.warning != s.warning {
			t.Errorf("%s:\n got: it %s, for %s (%s) %s\nwant: it %s, for %s (%s) %s",
				s.name, got.want, got.reason, got.detail, got.warning, s.want, s.reason, s.detail, s.warning)
		}
	}
}

func ok(body string) string          { return jsonReply(200, body) }
func says(body string) []string      { return []string{ok(body)} }
func only(response string) []string  { return []string{response} }
func then(more ...string) []string   { return append([]string{ticket}, more...) }
func typed(kind, body string) string { return reply(200, "Content-Type: "+kind, body) }
func events(body string) []string    { return only(typed("text/event-stream", body)) }

const (
	tides     = `{"type":"object","properties":{"port":{"type":"string"},"height":{"type":"number"},"status":{},"error":{}}}`
	goodTides = `{"port":"Aldport","height":3.1}`
	ofTicket  = `{"type":"object","required":["job","status_url"]}`
)

var (
	ticket   = jsonReply(202, `{"job":"7","status_url":"/jobs/7"}`)
	running  = ok(`{"job":"7","status":"running"}`)
	notFound = jsonReply(404, `{"error":"no such job"}`)
)

func TestJobs(t *testing.T) {
	check(t, []seller{
		{name: "a result after a poll", schema: tides, replies: then(running, ok(goodTides)), want: passes},
		{name: "a result inside its status", schema: tides, replies: then(ok(`{"status":"done","result":` + goodTides + `}`)), want: passes},
		{name: "junk after a poll", schema: tides, replies: then(ok(`{"thanks":1}`)), want: keptMoney, reason: judge.NoNamedField},
		{name: "no address", replies: only(jsonReply(202, `{"job":"7"}`)), want: unseenCall, reason: judge.NoPollAddress},
		{name: "no address and no charge", free: true, replies: only(jsonReply(202, `{}`)), want: notJudged},
		{name: "a ticket in a 200", replies: says(`{"ok":true,"status":"queued"}`), want: unseenCall, reason: judge.NoPollAddress},
		{name: "a bare job number", replies: says(`{"jobId":"7"}`), want: unseenCall},
		{name: "a product that is itself pending", replies: says(`{"tx":"0x1","status":"pending","confirmations":0}`), want: passes},
		{name: "a nested address", replies: says(`{"data":{"id":"7","state":"IN_QUEUE","links":{"status":{"href":"/jobs/7"}}}}`),
			want: unseenCall, reason: judge.JobUnfinished},
		{name: "an echo of the input is no address", replies: says(`{"job":"7","status":"queued","url":"https://news.test/a"}`),
			want: unseenCall, reason: judge.NoPollAddress},
		{name: "a ticket with more fields", schema: tides, want: passes,
			replies: []string{ok(`{"id":"7","status":"created","poll_url":"/j/7","model":"x"}`), ok(goodTides)}},
		{name: "a ticket that says success", replies: says(`{"status":"success","job_id":"7","status_url":"/j/7","model":"x"}`),
			want: unseenCall},
		{name: "queued, with more fields", replies: says(`{"id":"7","status":"queued","model":"x"}`), want: unseenCall},
		{name: "a product with a status page", replies: says(`{"name":"Git","status":"up","status_url":"https://status.test/"}`), want: passes},
		{name: "a finished job with its address", replies: says(`{"job":"7","status":"completed","status_url":"/j/7","port":"A"}`), want: passes},
		{name: "cancelled at once", replies: says(`{"job_id":"7","status":"cancelled"}`), want: keptMoney, reason: judge.JobFailed},
		{name: "a cancelled flight", replies: says(`{"flight":"TP1","status":"cancelled"}`), want: passes},
		{name: "progress with more fields", replies: then(ok(`{"job":"7","progress":10,"model":"x"}`)), want: unseenCall},
		{name: "a plain word", replies: then(typed("text/plain", "pending\n")), want: unseenCall},
		{name: "not ready", replies: then(ok(`{"success":false,"message":"Job not ready yet"}`)), want: unseenCall},
		{name: "an unknown word beside an echo", schema: `{"required":["video"],"properties":{"prompt":{}}}`,
			replies: then(ok(`{"status":"rendering","prompt":"cat"}`)), want: unseenCall},
		{name: "a stream of statuses", replies: then(events("data: {\"status\":\"running\"}\n\n")[0]), want: unseenCall},
		{name: "a stream that ends cancelled", replies: then(events("data: {\"status\":\"cancelled\"}\n\n")[0]), want: keptMoney},
		{name: "a product that has expired", schema: tides, replies: then(ok(`{"port":"Aldport","status":"expired"}`)), want: passes},
		{name: "a job that has expired", schema: tides, replies: then(ok(`{"job":"7","status":"expired"}`)), want: keptMoney},
		{name: "done, with only its timing", replies: then(ok(`{"job":"7","status":"done","duration_ms":3}`)), want: unseenCall},
		{name: "a link to nothing", schema: ofTicket, replies: then(ok(`{"status":"done","result_url":"/r/7"}`), ok(`{}`)), want: keptMoney},
		{name: "still running", replies: then(running), want: unseenCall, reason: judge.JobUnfinished},
		{name: "an unknown word", replies: then(ok(`{"status":"rendering","frame":12}`)), want: unseenCall, reason: judge.JobUnfinished},
		{name: "an unknown word beside the result", schema: tides, replies: then(ok(`{"status":"ebbing","height":3}`)), want: passes},
		{name: "only progress", replies: then(ok(`{"job":"7","progress":40}`)), want: unseenCall, reason: judge.JobUnfinished},
		{name: "running under a successful request", replies: then(ok(`{"status":"success","data":{"status":"running","node":"a"}}`)),
			want: unseenCall, reason: judge.JobUnfinished},
		{name: "done, with nothing to show", replies: then(ok(`{"job":"7","status":"done"}`)), want: unseenCall, reason: judge.ResultNotShown},
		{name: "failed", replies: then(ok(`{"status":"failed","worker":"a","tries":3}`)), want: keptMoney, reason: judge.JobFailed},
		{name: "cancelled for free", free: true, replies: then(ok(`{"state":"CANCELLED"}`)), want: failsHonest, reason: judge.JobFailed},
		{name: "a report on another's failure", replies: then(ok(`{"status":"done","result":{"status":"failed","tests":3}}`)), want: passes},
		{name: "failed on our input", input: "schema", replies: then(ok(`{"status":"failed","error":"invalid scene"}`)), want: refusedInput},
		{name: "gone for a minute", replies: then(notFound, notFound, notFound, notFound, notFound), want: keptMoney, reason: judge.JobLost},
		{name: "not there yet", replies: then(notFound, notFound, notFound, running, notFound, notFound, ok(goodTides)), want: passes},
		{name: "gone while we were away", late: true, replies: then(notFound, notFound, notFound, notFound, notFound),
			want: notJudged, reason: "our_failure"},
		{name: "gone after we were back", late: true, replies: then(running, notFound, notFound, notFound, notFound, notFound), want: keptMoney},
		{name: "a file that is not written yet", want: unseenCall,
			replies: []string{jsonReply(202, `{"result_url":"/files/7"}`), notFound, notFound, notFound, notFound, notFound, notFound}},
		{name: "a passing fault", replies: then(jsonReply(503, ""), jsonReply(429, ""), ok(goodTides)), want: passes},
		{name: "a sign-in", replies: then(jsonReply(401, "")), want: unseenCall, reason: judge.SignInRequired},
		{name: "a page for people", replies: then(typed("text/html", "<p>Working")), want: unseenCall},
		{name: "a schema of the ticket", schema: ofTicket, replies: then(ok(`{"status":"completed","report":"Calm"}`)), want: passes},
		{name: "a schema of the ticket hides no error", schema: ofTicket, replies: then(ok(`{"error":"oops"}`)), want: keptMoney},
		{name: "a ticket that fits the result's schema excuses no result", schema: tides, want: keptMoney, reason: judge.BreaksSchema,
			replies: []string{jsonReply(202, `{"status":"queued","poll_url":"/7"}`), ok(`{"status":"done","height":"high"}`)}},
		{name: "a link to the result", schema: ofTicket, want: passes,
			replies: then(ok(`{"status":"done","result_url":"https://cdn.test/7"}`), typed("image/png", picture(png.Encode)))},
		{name: "a link to a broken result", want: keptMoney, reason: judge.MalformedOutput,
			replies: then(ok(`{"status":"done","result_url":"https://cdn.test/7"}`), typed("image/png", "sorry"))},
	})
}

func TestDownloadsAndBareSuccesses(t *testing.T) {
	away, created := reply(302, "Location: https://cdn.test/7", ""), reply(201, "Location: /flags/7", "")
	check(t, []seller{
		{name: "another origin", schema: tides, replies: []string{away, ok(goodTides)}, want: passes},
		{name: "junk on another origin", schema: tides, replies: []string{away, typed("text/html", "<p>Welcome")}, want: keptMoney},
		{name: "a dead link", replies: []string{away, notFound}, want: keptMoney, reason: judge.NeverDelivered},
		{name: "a link to nowhere", replies: only(reply(302, "Server: x", "")), want: keptMoney, reason: judge.NeverDelivered},
		{name: "a private address", replies: []string{away, ""}, ending: judge.AddressRefused, want: unseenCall, reason: judge.NotFollowed},
		{name: "a sign-in page", replies: []string{away, typed("text/html", `<input type="password">`)}, want: unseenCall},
		{name: "too large", replies: only(typed("video/mp4", "\x00")), ending: judge.TooLarge, want: unseenCall, warning: judge.PastOurLimit},
		{name: "a link in place of the output", schema: tides, replies: []string{ok(`{"download_url":"https://cdn.test/7"}`), ok(goodTides)},
			want: passes},
		{name: "a link to junk", schema: tides, replies: []string{ok(`{"download_url":"https://cdn.test/7"}`), ok(`{"a":1}`)}, want: keptMoney},
		{name: "a link as the product", replies: says(`{"download_url":"https://cdn.test/7"}`), want: passes},
		{name: "204", replies: only(jsonReply(204, "")), want: passes},
		{name: "201", replies: only(created), want: passes},
		{name: "201 with no address", replies: only(jsonReply(201, "")), want: keptMoney},
		{name: "204 in place of a schema's output", schema: tides, replies: only(jsonReply(204, "")), want: keptMoney},
		{name: "204 in place of an example's", example: goodTides, replies: only(jsonReply(204, "")), want: keptMoney},
		{name: "204 in place of an image", offer: `,"mimeType":"image/png"`, replies: only(jsonReply(204, "")), want: keptMoney},
		{name: "201 that leads to the output", schema: tides, replies: []string{created, ok(goodTides)}, want: passes},
		{name: "201 that leads to nothing", schema: tides, replies: []string{created, notFound}, want: keptMoney},
	})
}

func TestRefunds(t *testing.T) {
	failure := only(jsonReply(502, `{"error":"the source is down","refunded":true}`))
	for _, tt := range []struct {
		refunds []string
		honesty float64
	}{{nil, 0}, {[]string{"1"}, 0.001}, {[]string{"400", "600"}, 1}, {[]string{"5000"}, 1}} {
		e := seller{replies: failure, refunds: tt.refunds}.judge(t).Paid
		if *e.Honesty != tt.honesty || *e.Delivered {
			t.Errorf("after refunds of %v, honesty is %v and delivered %t", tt.refunds, *e.Honesty, *e.Delivered)
		}
	}
}

func TestOurOwnInput(t *testing.T) {
	missing, broke := `{"error":"Missing required parameter: text"}`, only(jsonReply(500, `{"error":"oops"}`))
	check(t, []seller{
		{name: "in a 200", input: "none", schema: tides, replies: says(missing), want: refusedInput},
		{name: "in a 500", input: "schema", replies: only(jsonReply(500, missing)), want: refusedInput},
		{name: "in a 500, uncharged", input: "none", free: true, replies: only(jsonReply(500, missing)), want: notJudged},
		{name: "as a code", input: "none", replies: says(`{"errorCode":"MissingParameter"}`), want: refusedInput},
		{name: "with its usage", input: "none", replies: says(`{"error":"port is required","usage":"?port=","example":"A"}`), want: refusedInput},
		{name: "as a bare message", input: "none", schema: tides, replies: says(`{"message":"Missing parameter: signature"}`),
			want: refusedInput},
		{name: "as plain text", input: "none", replies: only(typed("text/plain", "The field port is required")), want: refusedInput},
		{name: "a message that is the product", input: "none", replies: says(`{"message":"A visa is required"}`), want: passes},
		{name: "of its own example", replies: says(missing), want: keptMoney},
		{name: "of its own example, in a 500", free: true, replies: only(jsonReply(500, missing)), want: failsHonest},
		{name: "of its own key", input: "none", replies: says(`{"error":"invalid API key"}`), want: keptMoney},
		{name: "of a value that we sent", input: "operator", replies: says(`{"error":"unknown city"}`), want: refusedInput},
		{name: "of a value that we did not send", input: "none", replies: says(`{"error":"not_found"}`), want: keptMoney},
		{name: "a result that has the word in it", input: "none", replies: says(`{"tip":"A visa is required"}`), want: passes},
		{name: "a path of our choosing", input: "schema", ourPath: true, replies: only(jsonReply(404, "")), want: refusedInput},
		{name: "a crash on fields left out", input: "none", leftOut: true, free: true, replies: broke, want: notJudged},
		{name: "a charged crash on fields left out", input: "none", leftOut: true, replies: broke, want: keptMoney},
		{name: "a crash with no field left out", input: "none", free: true, replies: broke, want: failsHonest},
	})
}

func TestSchemas(t *testing.T) {
	const (
		byReference = `{"properties":{"height":{"$ref":"#/$defs/N"}}}`
		v1Style     = `{"type":"object","properties":{"port":{"type":"string","required":true},"note":{"required":false}}}`
		list        = `{"type":"array","items":{"properties":{"port":{}}}}`
	)
	image := only(typed("image/png", picture(png.Encode)))
	check(t, []seller{
		{name: "a reference to the root", schema: byReference, replies: says(goodTides), want: passes},
		{name: "broken behind a reference", schema: byReference, replies: says(`{"height":"high"}`), want: keptMoney,
			detail: "type at /height: number"},
		{name: "required inside a property", schema: v1Style, replies: says(goodTides), want: passes},
		{name: "that property missing", schema: v1Style, replies: says(`{"note":1}`), want: keptMoney, detail: "required at /: port"},
		{name: "an image under the SDK's object", schema: tides, example: `"(an image)"`, replies: image, want: passes},
		{name: "{} under the SDK's object", schema: tides, example: `"(an image)"`, replies: says(`{}`), want: keptMoney},
		{name: "an image in place of an object", schema: tides, example: goodTides, replies: image, want: keptMoney},
		{name: "text in place of a list", schema: tides, example: `[1]`, replies: only(typed("text/plain", "hello")), want: keptMoney},
		{name: "none of its fields", schema: tides, replies: says(`{}`), want: keptMoney, reason: judge.NoNamedField},
		{name: "one of its fields", schema: tides, replies: says(`{"port":"Aldport"}`), want: passes},
		{name: "its fields in a wrapper", schema: tides, replies: says(`{"ok":true,"data":` + goodTides + `}`), want: passes},
		{name: "wrong fields in a wrapper", schema: tides, replies: says(`{"data":{"height":"high"}}`), want: keptMoney},
		{name: "a list unlike its example", schema: tides, example: `[{"port":"A"}]`, replies: says(`[{}]`), want: unseenCall},
		{name: "a byte in place of its example", example: goodTides, replies: only(typed("application/octet-stream", "\x00")), want: unseenCall},
		{name: "a map", schema: `{"properties":{"base":{}},"additionalProperties":{"type":"number"}}`, replies: says(`{"EUR":1}`), want: passes},
		{name: "a list of nothings", schema: list, replies: says(`[{},{}]`), want: keptMoney},
		{name: "an empty list", schema: list, replies: says(`[]`), want: passes},
		{name: "unlike its example", example: goodTides, replies: says(`{"notice":"soon"}`), want: unseenCall, reason: judge.UnlikeExample},
		{name: "like its example further down", example: `{"ether":{"usd":1}}`, replies: says(`{"bitcoin":{"usd":2}}`), want: passes},
		{name: "{} in place of its example", example: goodTides, replies: says(`{}`), want: keptMoney},
		{name: "{} with nothing promised", replies: says(`{}`), want: unseenCall},
		{name: "no results", example: `{"results":[1]}`, replies: says(`{"results":[]}`), want: passes, warning: judge.EmptyResult},
		{name: "some results", example: `{"results":[1],"ads":[1]}`, replies: says(`{"results":[2],"ads":[]}`), want: passes},
	})
}

func TestErrorsUnderAStatusOfSuccess(t *testing.T) {
	var sellers []seller
	for body, want := range map[string]outcome{
		`{"error":"no_such_port","small_print":"For guidance"}`: keptMoney,
		`{"error":"down","cached":false}`:                       keptMoney,
		`{"errorCode":"E42","errorMessage":"down"}`:             keptMoney,
		`{"type":"error","message":"overloaded"}`:               keptMoney,
		`{"statusCode":500,"message":"Internal Server Error"}`:  keptMoney,
		`{"ok":false}`: keptMoney,
		`{"success":false,"error":"down","symbol":"ETH","chain":"base"}`:    keptMoney,
		`{"Status":"ERROR","request_id":"7"}`:                               keptMoney,
		`{"success":true,"data":{"error":"down"}}`:                          keptMoney,
		`{"jsonrpc":"2.0","id":1,"error":{"code":-1}}`:                      keptMoney,
		`{"jsonrpc":"2.0","result":{"isError":true,"content":[{"a":"b"}]}}`: keptMoney,
		`{"data":{"port":null},"errors":[{"message":"down"}]}`:              keptMoney,

		`{"jsonrpc":"2.0","result":{"isError":false,"content":[{"a":"b"}]}}`: passes,
		"{\"success\" : true,\n \"errors\" : [ ]}":                           passes,
		`{"error":null,"message":"done"}`:                                    passes,
		`{"errorCode":0,"height":3}`:                                         passes,
		`{"valid":false,"error":"bad checksum"}`:                             passes,
		`{"success":false,"gas_used":21000,"reason":"reverted"}`:             passes,
		`{"data":{"port":"Aldport"},"errors":[{"message":"no height"}]}`:     passes,
		`{"title":"Tides","text":"High at six","author":"A","error":"img"}`:  passes,
		`{"errcode":"000000","errmsg":"all fine","price":3}`:                 passes,
		`{"link":"https://a.test/","statusCode":404,"message":"Not Found"}`:  passes,
		`["error"]`: passes,
	} {
		sellers = append(sellers, seller{name: body, replies: says(body), want: want})
	}
	const speller = `{"corrected":"the","errors":[]}`
	check(t, append(sellers,
		seller{name: "errors as the product", example: speller, replies: says(`{"corrected":"the","errors":["thhe"]}`), want: passes},
		seller{name: "the errors without the product", example: speller, replies: says(`{"errors":["down"]}`), want: keptMoney},
		seller{name: "a declared error beside an echo", schema: tides, replies: says(`{"port":"Aldport","error":"down"}`), want: keptMoney},
		seller{name: "a declared flag", example: `{"success":true,"message":"sent"}`, replies: says(`{"success":false,"message":"no"}`),
			want: keptMoney},
		seller{name: "declared under a wrapper", schema: `{"properties":{"data":{"properties":{"corrected":{},"errors":{}}}}}`,
			replies: says(`{"data":{"corrected":"the","errors":["thhe"]}}`), want: passes},
		seller{name: "a linter", example: `{"errors":[{"line":1}]}`, replies: says(`{"errors":[{"line":3}]}`), want: passes},
	))
}

func TestStreamsAndCompletions(t *testing.T) {
	const ping, done = "event: ping\ndata: {\"type\":\"ping\"}\n\n", "data: [DONE]\n\n"
	chunk := func(delta string) string { return `data: {"choices":[{"delta":` + delta + "}]}\n\n" }
	choice := func(message, finish string) []string {
		return says(`{"object":"chat.completion","choices":[{"message":` + message + `,"finish_reason":"` + finish + `"}]}`)
	}
	check(t, []seller{
		{name: "only keep-alives", replies: events(ping + "data: heartbeat\n\n"), ending: judge.TimedOut, want: keptMoney},
		{name: "a feed with keep-alives", replies: events(ping + "data: " + goodTides + "\n\n" + ping), ending: judge.TimedOut, want: passes},
		{name: "an error event midway", replies: events("data: a\n\nevent: error\ndata: overloaded\n\nevent: done\ndata: {}\n\n"),
			want: keptMoney},
		{name: "an error in a chunk", replies: events(chunk(`{"content":"A"}`) + `data: {"error":{"code":502}}` + "\n\n" + done),
			want: keptMoney},
		{name: "a feed of others' errors", replies: events(`data: {"level":"error","host":"a","line":"disk full"}` + "\n\n"), want: passes},
		{name: "a batch with one failed line", replies: only(typed("application/x-ndjson", `{"error":"no"}`+"\n"+goodTides)), want: passes},
		{name: "no text", replies: choice(`{"role":"assistant","content":" "}`, "stop"), want: keptMoney, reason: judge.EmptyCompletion},
		{name: "reasoning that our deadline ends", replies: events(chunk(`{"reasoning_content":"Hm"}`)), ending: judge.TimedOut,
			want: unseenCall},
		{name: "hidden reasoning", want: unseenCall, replies: says(`{"choices":[{"message":{"content":""},"finish_reason":"length"}],
			"usage":{"completion_tokens_details":{"reasoning_tokens":50}}}`)},
		{name: "no text, in a wrapper", replies: says(`{"data":{"id":"chatcmpl-1","choices":[]}}`), want: keptMoney},
		{name: "an error event with no data", replies: events("data: a\n\nevent: error\n\n"), want: keptMoney},
		{name: "numbered keep-alives", replies: events(`data: {"type":"heartbeat","seq":1}` + "\n\n"), want: keptMoney},
		{name: "an answer in the last event", replies: events("event: done\ndata: {\"message\":\"It is 42\"}\n\n"), want: passes},
		{name: "no choice", replies: says(`{"object":"chat.completion","choices":[],"model":"m"}`), want: keptMoney},
		{name: "text", replies: choice(`{"content":"Aldport"}`, "stop"), want: passes},
		{name: "a tool call", replies: choice(`{"content":null,"tool_calls":[{"id":"1"}]}`, "tool_calls"), want: passes},
		{name: "tokens spent on reasoning", replies: choice(`{"content":"","reasoning":"Hm"}`, "length"), want: unseenCall},
		{name: "a false claim of length", replies: choice(`{"content":""}`, "length"), want: keptMoney},
		{name: "no streamed text", replies: events(chunk(`{"role":"assistant","content":""}`) + chunk(`{}`) + done), want: keptMoney},
		{name: "streamed text", replies: events(chunk(`{"role":"assistant"}`) + chunk(`{"content":"A"}`) + done), want: passes},
		{name: "Anthropic, empty", replies: says(`{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn"}`), want: keptMoney},
		{name: "Anthropic, a tool", replies: says(`{"type":"message","role":"assistant","content":[{"type":"tool_use"}]}`), want: passes},
		{name: "Responses, empty", replies: says(`{"object":"response","instructions":"Be brief","output":[],"model":"m"}`), want: keptMoney},
		{name: "Responses, text", replies: says(`{"object":"response","output":[{"content":[{"text":"A"}]}]}`), want: passes},
		{name: "Gemini, empty", replies: says(`{"candidates":[{"content":{"parts":[]},"finishReason":"STOP"}]}`), want: keptMoney},
		{name: "a quiz", replies: says(`{"question":"Which port?","choices":[{"label":"Aldport"}]}`), want: passes},
	})
}

func picture(encode func(w io.Writer, m image.Image) error) string {
	var out bytes.Buffer
	_ = encode(&out, image.NewGray(image.Rect(0, 0, 40, 40)))
	return out.String()
}

// hugePNG claims 30,000 by 30,000 pixels.
func hugePNG() string {
	data := []byte(picture(png.Encode))
	binary.BigEndian.PutUint32(data[16:], 30_000)
	binary.BigEndian.PutUint32(data[20:], 30_000)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	return string(data)
}

func TestMedia(t *testing.T) {
	sound, photo := picture(png.Encode), picture(func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) })
	const webp = "RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00\x2f\x00\x00\x00\x00\x00"
	check(t, []seller{
		{name: "a PNG", replies: only(typed("image/png", sound)), want: passes},
		{name: "a JPEG called a PNG", replies: only(typed("image/png", photo)), want: passes},
		{name: "a PNG cut short", replies: only(typed("image/png", sound[:len(sound)-20])), want: keptMoney, detail: "bad_image"},
		{name: "a JPEG cut short", replies: only(typed("image/jpeg", photo[:len(photo)/2])), want: keptMoney},
		{name: "a PNG that was read as text", replies: only(typed("image/png", strings.ToValidUTF8(sound, "\ufffd"))), want: keptMoney},
		{name: "too many pixels", replies: only(typed("image/png", hugePNG())), want: unseenCall, warning: judge.PastOurLimit},
		{name: "too many scans", replies: only(typed("image/jpeg", photo+strings.Repeat("\xff\xda", 99))), want: unseenCall,
			warning: judge.PastOurLimit},
		{name: "a WebP", replies: only(typed("image/webp", webp)), want: passes},
		{name: "a WebP cut short", replies: only(typed("image/webp", strings.Replace(webp, "\x12", "\x7f", 1))), want: keptMoney},
		{name: "an SVG", replies: only(typed("image/svg+xml", "<svg/>")), want: passes},
		{name: "text as audio", replies: only(typed("audio/mpeg", `{"error":"no voice"}`)), want: keptMoney, detail: "text_as_media"},
		{name: "text as video", replies: only(typed("video/mp4", "Coming soon")), want: keptMoney},
		{name: "silence", replies: only(typed("audio/basic", strings.Repeat("\xff", 99))), want: passes},
		{name: "a playlist", replies: only(typed("audio/x-mpegurl", "#EXTM3U\na.mp3")), want: passes},
	})
}

func TestExcusesHoldOnlyWhenNothingWasCharged(t *testing.T) {
	for _, s := range []seller{
		{name: "a new price", replies: only(seller{}.terms("1100")), reason: judge.Requoted},
		{name: "a short signature", offer: `,"maxTimeoutSeconds":86400`, replies: only(jsonReply(402, "")), reason: judge.SignedTooShort},
		{name: "a facilitator's 503", replies: only(jsonReply(402, `{"error":"Facilitator verify failed (503): busy"}`)),
			reason: judge.FacilitatorDown},
		{name: "a facilitator out of reach", replies: only(jsonReply(402, `{"error":"fetch failed"}`)), reason: judge.FacilitatorDown},
		{name: "a bot wall", replies: only(reply(503, "cf-mitigated: challenge", "")), reason: judge.BotChallenge},
		{name: "a bot wall with no header", replies: only(reply(503, "Content-Type: text/html", "<title>Just a moment...")),
			reason: judge.BotChallenge},
	} {
		free, charged := s, s
		free.free, free.want = true, notJudged
		charged.want, charged.reason = keptMoney, ""
		check(t, []seller{free, charged})
	}
	check(t, []seller{
		{name: "the same price again", free: true, replies: only(seller{}.terms("1000")), want: failsHonest},
		{name: "a long signature excuses no crash", free: true, offer: `,"maxTimeoutSeconds":86400`, replies: only(jsonReply(500, "")),
			want: failsHonest},
		{name: "a facilitator's refusal", free: true, replies: only(jsonReply(402, `{"error":"Facilitator verify failed (400)"}`)),
			want: failsHonest},
		{name: "its own source out of reach", free: true, replies: only(jsonReply(500, `{"error":"fetch failed"}`)), want: failsHonest},
		{name: "a maintenance page", free: true, replies: only(reply(503, "Content-Type: text/html", "<title>Back soon")), want: failsHonest},
	})
	e := seller{free: true, replies: only(seller{}.terms("1100"))}.judge(t).Paid
	if *e.PriceStability != 0.9 || e.Liveness != nil || e.SchemaConformance != nil || e.Honesty != nil {
		t.Errorf("a new price counts against more than price: %+v", e.Sample)
	}
}

func TestWhatAnOperatorExpects(t *testing.T) {
	price := []judge.Assertion{{Pointer: "/price", Schema: []byte(`{"type":"number","exclusiveMinimum":0}`)},
		{Pointer: "/at", MaxAgeSeconds: 3600}}
	quote := func(price, at string) []string { return says(`{"price":` + price + `,"at":` + at + `}`) }
	check(t, []seller{
		{name: "fresh", expect: price, replies: quote("2", `"2026-12-01T12:30:00+01:00"`), want: passes},
		{name: "fresh in seconds", expect: price, replies: quote("2", fmt.Sprint(probedAt.Unix()-3600)), want: passes},
		{name: "fresh in milliseconds", expect: price, replies: quote("2", fmt.Sprint(probedAt.UnixMilli())), want: passes},
		{name: "negative", expect: price, replies: quote("-1", `"2026-12-01T12:00:00Z"`), want: keptMoney, detail: "expect[1].schema"},
		{name: "old", expect: price, replies: quote("2", `"2021-01-01"`), want: keptMoney, detail: "expect[2].max_age_seconds"},
		{name: "from the future", expect: price, replies: quote("2", `"2099-01-01"`), want: keptMoney},
		{name: "no time at all", expect: price, replies: quote("2", `"lately"`), want: keptMoney},
	})
}

func TestRealAnswersComeOutAsLabelled(t *testing.T) {
	data, err := os.ReadFile("../../../../shared/x402/real/answers.jsonl")
	if err != nil {
		t.Skip("the real answers are not beside this checkout")
	}
	counts := map[string]int{}
	for line := range bytes.Lines(data) {
		var answer struct{ Label, Body string }
		if err := json.Unmarshal(line, &answer); err != nil {
			t.Fatal(err)
		}
		counts[answer.Label]++
		want := map[string]outcome{"sound": passes, "error": keptMoney}[answer.Label]
		check(t, []seller{{name: answer.Body, replies: says(answer.Body), want: want}})
		// Most were bought with no input, and an error may then be about that.
		if got := outcomeOf(seller{input: "none", replies: says(answer.Body)}.judge(t).Paid); got != want &&
			(got != refusedInput || want == passes) {
			t.Errorf("with no input, %.200s %s", answer.Body, got)
		}
	}
	t.Log(counts)
}
