package judge_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
)

const schema = `{"type":"object","required":["n"]}`

var quoted = reply(402, "PAYMENT-REQUIRED: "+base64.StdEncoding.EncodeToString([]byte(`{"x402Version":2,"resource":{"url":"https://s.test/"},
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

// row gives liveness, schema, correctness, honesty, latency and price, or why there are none.
func (s store) row(t *testing.T, o judge.Observation) string {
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
	var words []string
	if e != nil {
		for _, value := range []*float64{e.Liveness, e.SchemaConformance, e.Correctness, e.Honesty, e.LatencyMS, e.PriceStability} {
			if words = append(words, "-"); value != nil {
				words[len(words)-1] = fmt.Sprint(*value)
			}
		}
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + v.Inconclusive)
}

func TestTheFreeTable(t *testing.T) {
	for _, tt := range []struct {
		name, response string
		ending         judge.Ending
		source, listed string
		want           string
	}{
		{"a clean 402", quoted, judge.Complete, "none", "", "1 1 - - 7 1"},
		{"a quote under the listed price", quoted, judge.Complete, "none", "1250", "1 1 - - 7 0.8"},
		{"a quote far over it", quoted, judge.Complete, "none", "100", "1 1 - - 7 0"},
		{"a 402 with no terms", jsonReply(402, "{}"), judge.Complete, "none", "", "1 0 - - 7 -"},
		{"no answer", "", judge.TimedOut, "none", "", "0 0 - - - -"},
		{"gone", jsonReply(410, ""), judge.Complete, "none", "", "0 0 - - - -"},
		{"a 503", jsonReply(503, ""), judge.Complete, "none", "", "0 0 - - - -"},
		{"its own example refused", jsonReply(422, ""), judge.Complete, "example", "", "1 0 - - - -"},
		{"our input refused", jsonReply(422, ""), judge.Complete, "schema", "", "input_rejected"},
		{"a bot wall", reply(503, "cf-mitigated: challenge", ""), judge.Complete, "none", "", "bot_challenge"},
		{"a 429", jsonReply(429, ""), judge.Complete, "example", "", "unexpected_status"},
		{"a free answer", jsonReply(200, "{}"), judge.Complete, "none", "", "not_paywalled"},
		{"our network", "", judge.OurFailure, "none", "", "our_failure"},
		{"past our limit", "", judge.TooLarge, "none", "", "past_our_limit"},
	} {
		s := store{}
		if got := s.row(t, judge.Observation{InputSource: tt.source, Listed: tt.listed, Handshake: s.exchange(tt.response, tt.ending)}); got != tt.want {
			t.Errorf("%s: %q, want %q", tt.name, got, tt.want)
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
		charged, free string
	}{
		{"output passes", good, judge.Complete, "example", nil, "1 1 1 1 7 0.75", "1 1 1 1 7 -"},
		{"breaks the schema", jsonReply(200, `{}`), judge.Complete, "example", nil, "1 0 0 0.25 7 0.75", "1 0 0 1 7 -"},
		{"empty", jsonReply(204, ""), judge.Complete, "example", nil, "1 0 0 0.25 7 0.75", "1 0 0 1 7 -"},
		{"an error that fits the schema", jsonReply(200, `{"n":null,"error":"no"}`), judge.Complete, "example", nil, "1 1 0 0.25 7 0.75", "1 1 0 1 7 -"},
		{"a 500", jsonReply(500, ""), judge.Complete, "example", yes, "0 0 0 0.25 - 0.75", "0 0 0 1 - -"},
		{"a body cut short", good, judge.Cut, "example", nil, "0 0 0 0.25 - 0.75", "0 0 0 1 - -"},
		{"no answer in time", "", judge.TimedOut, "example", nil, "0 0 0 0.25 - 0.75", "0 0 0 1 - -"},
		{"a 400 to our input", jsonReply(400, ""), judge.Complete, "operator", yes, "1 - - 0.25 - 0.75", "refused_our_input"},
		{"a 404 to our input", jsonReply(404, ""), judge.Complete, "operator", yes, "1 0 0 0.25 - 0.75", "refused_our_input"},
		{"a 400 to its example", jsonReply(400, ""), judge.Complete, "example", yes, "1 0 0 0.25 - 0.75", "1 0 0 1 - -"},
		{"a 429", jsonReply(429, ""), judge.Complete, "example", yes, "1 0 0 0.25 - 0.75", "refused_us"},
		{"a 402 to a good payment", jsonReply(402, ""), judge.Complete, "example", yes, "1 0 0 0.25 - 0.75", "1 0 0 1 - -"},
		{"a 402 to a bad payment", jsonReply(402, ""), judge.Complete, "example", no, "1 0 0 0.25 - 0.75", "payment_in_doubt"},
		{"a 402 while our RPC is down", jsonReply(402, ""), judge.Complete, "example", nil, "1 0 0 0.25 - 0.75", "payment_in_doubt"},
		{"a 202 that leads nowhere", jsonReply(202, "{}"), judge.Complete, "example", nil, "- - - - - 0.75 no_poll_address", "no_poll_address"},
		{"too large once unpacked", huge, judge.Complete, "example", nil, "- - - - - 0.75 past_our_limit", "past_our_limit"},
		{"our own failure", "", judge.OurFailure, "example", nil, "- - - - - - our_failure", "our_failure"},
		{"our crash", "", "", "example", nil, "- - - - - - answer_lost", "answer_lost"},
	} {
		for settlement, want := range map[*judge.Settlement]string{{Amount: "750"}: tt.charged, nil: tt.free} {
			s := store{}
			attempt := &judge.Attempt{Honoured: tt.honoured, Settlement: settlement}
			if tt.ending != "" {
				attempt.Exchanges = s.exchange(tt.response, tt.ending)
			}
			got := s.row(t, judge.Observation{
				InputSource: tt.source, Handshake: s.exchange(quoted, judge.Complete), Purchase: &judge.Purchase{SchemaHash: s.put(schema), Attempt: attempt},
			})
			if got != want {
				t.Errorf("%s, charged %t: %q, want %q", tt.name, settlement != nil, got, want)
			}
		}
	}
}
