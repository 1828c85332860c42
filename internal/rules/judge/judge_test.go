package judge_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
)

const schema = `{"type":"object","required":["n"]}`

var quoted = reply(402, "PAYMENT-REQUIRED: "+base64.StdEncoding.EncodeToString([]byte(`{"x402Version":2,
	"resource":{"url":"https://s.test/"},
	"accepts":[{"scheme":"exact","network":"eip155:8453","amount":"1000","maxTimeoutSeconds":60,"extra":{"name":"USD Coin","version":"2"},
	"asset":"0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913","payTo":"0x1402140214021402140214021402140214021402"}]}`)), "{}")

func reply(status int, header, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%s\r\n\r\n%s", status, header, body)
}

func jsonReply(status int, body string) string {
	return reply(status, "Content-Type: application/json", body)
}

type store map[string][]byte

func (s store) exchange(response string, ending judge.Ending) []judge.Exchange {
	x := judge.Exchange{RequestHash: s.put("GET / HTTP/1.1\r\n\r\n"), ElapsedMS: 7, Ending: ending}
	if response != "" {
		x.ResponseHash = s.put(response)
	}
	return []judge.Exchange{x}
}

func (s store) put(text string) string {
	s[digest.Of([]byte(text))] = []byte(text)
	return digest.Of([]byte(text))
}

// values are what an entry adds to a grade. A value that is left out is null.
type values struct {
	liveness, schema, correctness, honesty, latency, price string
	inconclusive                                           string
}

func (s store) values(t *testing.T, o judge.Observation) values {
	t.Helper()
	o.At = time.Unix(1e9, 0)
	v, err := judge.Judge(o, func(hash string) ([]byte, error) { return s[hash], nil })
	if err != nil {
		t.Fatal(err)
	}
	e := v.Free
	if o.Purchase != nil {
		e = v.Paid
	}
	if e == nil {
		return values{inconclusive: v.Inconclusive}
	}
	text := func(value *float64) string {
		if value == nil {
			return ""
		}
		return fmt.Sprint(*value)
	}
	return values{
		text(e.Liveness), text(e.SchemaConformance), text(e.Correctness), text(e.Honesty), text(e.LatencyMS), text(e.PriceStability),
		v.Inconclusive,
	}
}

func TestTheFreeTable(t *testing.T) {
	for _, tt := range []struct {
		name, response string
		ending         judge.Ending
		source, listed string
		want           values
	}{
		{"a clean 402", quoted, judge.Complete, "none", "", values{liveness: "1", schema: "1", latency: "7", price: "1"}},
		{"a quote under the listed price", quoted, judge.Complete, "none", "1250",
			values{liveness: "1", schema: "1", latency: "7", price: "0.8"}},
		{"a quote far over it", quoted, judge.Complete, "none", "100", values{liveness: "1", schema: "1", latency: "7", price: "0"}},
		{"a 402 with no terms", jsonReply(402, "{}"), judge.Complete, "none", "", values{liveness: "1", schema: "0", latency: "7"}},
		{"no answer", "", judge.TimedOut, "none", "", values{liveness: "0", schema: "0"}},
		{"gone", jsonReply(410, ""), judge.Complete, "none", "", values{liveness: "0", schema: "0"}},
		{"a 503", jsonReply(503, ""), judge.Complete, "none", "", values{liveness: "0", schema: "0"}},
		{"its own example refused", jsonReply(422, ""), judge.Complete, "example", "", values{liveness: "1", schema: "0"}},
		{"our input refused", jsonReply(422, ""), judge.Complete, "schema", "", values{inconclusive: "input_rejected"}},
		{"a bot wall", reply(503, "cf-mitigated: challenge", ""), judge.Complete, "none", "", values{inconclusive: "bot_challenge"}},
		{"a 429", jsonReply(429, ""), judge.Complete, "example", "", values{inconclusive: "unexpected_status"}},
		{"a free answer", jsonReply(200, "{}"), judge.Complete, "none", "", values{inconclusive: "not_paywalled"}},
		{"our network", "", judge.OurFailure, "none", "", values{inconclusive: "our_failure"}},
		{"past our limit", "", judge.TooLarge, "none", "", values{inconclusive: "past_our_limit"}},
	} {
		s := store{}
		if got := s.values(t, judge.Observation{InputSource: tt.source, Listed: tt.listed,
			Handshake: s.exchange(tt.response, tt.ending)}); got != tt.want {
			t.Errorf("%s: %+v, want %+v", tt.name, got, tt.want)
		}
	}
}

func TestThePaidTable(t *testing.T) {
	var bomb bytes.Buffer
	packer := gzip.NewWriter(&bomb)
	_, _ = packer.Write(make([]byte, transcript.MaxBodyBytes+1))
	packer.Close()
	huge := reply(200, "Content-Encoding: gzip", bomb.String())
	good, yes, no := jsonReply(200, `{"n":1}`), new(true), new(false)

	for _, tt := range []struct {
		name, response string
		ending         judge.Ending
		source         string
		honoured       *bool
		// The rows when 750 of the 1000 were taken, and when nothing was.
		charged, free values
	}{
		{"output passes", good, judge.Complete, "example", nil,
			values{liveness: "1", schema: "1", correctness: "1", honesty: "1", latency: "7", price: "0.75"},
			values{liveness: "1", schema: "1", correctness: "1", honesty: "1", latency: "7"}},
		{"breaks the schema", jsonReply(200, `{}`), judge.Complete, "example", nil,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", latency: "7", price: "0.75"},
			values{liveness: "1", schema: "0", correctness: "0", honesty: "1", latency: "7"}},
		{"empty", jsonReply(204, ""), judge.Complete, "example", nil,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", latency: "7", price: "0.75"},
			values{liveness: "1", schema: "0", correctness: "0", honesty: "1", latency: "7"}},
		{"an error that fits the schema", jsonReply(200, `{"n":null,"error":"no"}`), judge.Complete, "example", nil,
			values{liveness: "1", schema: "1", correctness: "0", honesty: "0.25", latency: "7", price: "0.75"},
			values{liveness: "1", schema: "1", correctness: "0", honesty: "1", latency: "7"}},
		{"a 500", jsonReply(500, ""), judge.Complete, "example", yes,
			values{liveness: "0", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{liveness: "0", schema: "0", correctness: "0", honesty: "1"}},
		{"a body cut short", good, judge.Cut, "example", nil,
			values{liveness: "0", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{liveness: "0", schema: "0", correctness: "0", honesty: "1"}},
		{"no answer in time", "", judge.TimedOut, "example", nil,
			values{liveness: "0", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{liveness: "0", schema: "0", correctness: "0", honesty: "1"}},
		{"a 400 to our input", jsonReply(400, ""), judge.Complete, "operator", yes,
			values{liveness: "1", honesty: "0.25", price: "0.75"},
			values{inconclusive: "refused_our_input"}},
		{"a 404 to our input", jsonReply(404, ""), judge.Complete, "operator", yes,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{inconclusive: "refused_our_input"}},
		{"a 400 to its example", jsonReply(400, ""), judge.Complete, "example", yes,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{liveness: "1", schema: "0", correctness: "0", honesty: "1"}},
		{"a 429", jsonReply(429, ""), judge.Complete, "example", yes,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{inconclusive: "refused_us"}},
		{"a 402 to a good payment", jsonReply(402, ""), judge.Complete, "example", yes,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{liveness: "1", schema: "0", correctness: "0", honesty: "1"}},
		{"a 402 to a bad payment", jsonReply(402, ""), judge.Complete, "example", no,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{inconclusive: "payment_in_doubt"}},
		{"a 402 while our RPC is down", jsonReply(402, ""), judge.Complete, "example", nil,
			values{liveness: "1", schema: "0", correctness: "0", honesty: "0.25", price: "0.75"},
			values{inconclusive: "payment_in_doubt"}},
		{"a 202 that leads nowhere", jsonReply(202, "{}"), judge.Complete, "example", nil,
			values{price: "0.75", inconclusive: "no_poll_address"},
			values{inconclusive: "no_poll_address"}},
		{"too large once unpacked", huge, judge.Complete, "example", nil,
			values{price: "0.75", inconclusive: "past_our_limit"},
			values{inconclusive: "past_our_limit"}},
		{"our own failure", "", judge.OurFailure, "example", nil,
			values{inconclusive: "our_failure"},
			values{inconclusive: "our_failure"}},
		{"our crash", "", "", "example", nil,
			values{inconclusive: "answer_lost"},
			values{inconclusive: "answer_lost"}},
	} {
		for settlement, want := range map[*judge.Settlement]values{{Amount: "750"}: tt.charged, nil: tt.free} {
			s := store{}
			attempt := &judge.Attempt{Honoured: tt.honoured, Settlement: settlement}
			if tt.ending != "" {
				attempt.Exchanges = s.exchange(tt.response, tt.ending)
			}
			got := s.values(t, judge.Observation{
				InputSource: tt.source, Handshake: s.exchange(quoted, judge.Complete), Purchase: &judge.Purchase{SchemaHash: s.put(schema),
					Attempt: attempt},
			})
			if got != want {
				t.Errorf("%s, charged %t: %+v, want %+v", tt.name, settlement != nil, got, want)
			}
		}
	}
}
