package client_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/client"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const (
	payee    = "0x00000000000000000000000000000000000000aa"
	stranger = "0x00000000000000000000000000000000000000bb"
	baseUSDC = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"
	polyUSDC = "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func private(id string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", id))
}

func listed(id string, purpose scorecard.Purpose, status string) scorecard.Key {
	return scorecard.Key{ID: id, PublicKey: private(id)[ed25519.SeedSize:], Purpose: purpose, Status: status}
}

// world is a Teppi that can lie, and a seller. By default the seller has an A and asks what Teppi observed.
type world struct {
	options client.Options
	// answer is changed before it is signed, and wire after.
	answer func(*scorecard.Answer)
	wire   *strings.Replacer
	status int
	keys   []scorecard.Key
	seller http.HandlerFunc
	paid   bool

	asked      []string
	keyFetches int
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	out := httptest.NewRecorder()
	switch {
	case r.URL.Host != "teppi.example":
		w.seller(out, r)
	case w.status < 0:
		return nil, errors.New("connection refused")
	case w.status > 0:
		out.WriteHeader(w.status)
	case r.URL.Path == "/.well-known/teppi-keys.json":
		w.keyFetches++
		_ = json.NewEncoder(out).Encode(scorecard.Keys{Keys: w.keys})
	default:
		var batch struct{ Items []scorecard.Question }
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
			return nil, err
		}
		fmt.Fprintf(out, `{"items":[%s]}`, cmp.Or(w.wire, strings.NewReplacer()).Replace(w.sign(batch.Items[0])))
	}
	return out.Result(), nil
}

func (w *world) sign(q scorecard.Question) string {
	w.asked = append(w.asked, q.Method+" "+q.URL)
	a := scorecard.Answer{
		Schema: scorecard.CheckSchema, URL: q.URL, Method: q.Method, Band: scoring.A, Tier: new(scoring.Outcome), ExpiresAt: start.Add(time.Hour),
		Observed: scorecard.Observed{Advertised: &scorecard.Price{Atomic: "1000", Asset: baseUSDC},
			PayTo: new(payee)}, Signed: scorecard.Signed{SigningKeyID: "check"},
	}
	if w.answer != nil {
		w.answer(&a)
	}
	signed, _ := digest.Canonical(a)
	a.Signature = "ed25519:" + base64.StdEncoding.EncodeToString(ed25519.Sign(private(a.SigningKeyID), signed))
	document, _ := json.Marshal(a)
	return string(document)
}

func (w *world) client(t *testing.T) *client.Client {
	w.keys = []scorecard.Key{listed("check", scorecard.ForChecks, "active"), listed("old", scorecard.ForChecks, "retired"),
		listed("card", scorecard.ForCards, "active")}
	if w.seller == nil {
		w.seller = inHeader(terms(usual))
	}
	if w.options.Now == nil {
		w.options.Now = func() time.Time { return start }
	}
	w.options.HTTP, w.options.Log = &http.Client{Transport: w}, slog.New(slog.DiscardHandler)
	c, err := client.New("https://teppi.example/", w.options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// seen is what the code that pays is handed.
type seen struct {
	reason                client.Reason
	header, body, settled string
}

func (w *world) buy(t *testing.T, c *client.Client) seen {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://user:hunter2@seller.example/a%2Fb?key=hunter2#top", nil)
	if w.paid {
		request.Header.Set("Payment-Signature", "e30=")
	}
	response, err := (&http.Client{Transport: c.Transport(w)}).Do(request)
	if refusal, ok := errors.AsType[*client.Refusal](err); ok {
		return seen{reason: refusal.Reason}
	} else if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	header, _ := base64.StdEncoding.DecodeString(response.Header.Get("Payment-Required"))
	body, _ := io.ReadAll(response.Body)
	return seen{header: string(header), body: string(body), settled: response.Header.Get("Payment-Response")}
}

func offer(payTo, asset, amount string) string {
	return fmt.Sprintf(`{"amount":%q,"asset":%q,"payTo":%q}`, amount, asset, payTo)
}

var usual, diverted = offer(payee, baseUSDC, "1000"), offer(stranger, baseUSDC, "1000")

func terms(offers ...string) string {
	return `{"accepts":[` + strings.Join(offers, ",") + `],"x402Version":2}`
}

// demand answers 402 with a body, and pairs of a header's name and value.
func demand(body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(http.StatusPaymentRequired)
		fmt.Fprint(w, body)
	}
}

func encoded(terms string) string            { return base64.StdEncoding.EncodeToString([]byte(terms)) }
func inHeader(terms string) http.HandlerFunc { return demand("{}", "Payment-Required", encoded(terms)) }

func zipped(text string) http.HandlerFunc {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	fmt.Fprint(z, text)
	z.Close()
	return demand(out.String(), "Content-Encoding", "gzip")
}

func TestRefusals(t *testing.T) {
	type (
		answer  = scorecard.Answer
		options = client.Options
	)
	band := func(b scoring.Band) func(*answer) { return func(a *answer) { a.Band = b } }
	key := func(id string) func(*answer) { return func(a *answer) { a.SigningKeyID = id } }
	unknown := func(a *answer) { a.Band, a.Tier, a.Observed = scoring.Unrated, nil, scorecard.Observed{} }
	free := func(a *answer) { a.Tier = new(scoring.Liveness) }
	asks := func(payTo, asset, amount string) http.HandlerFunc {
		return inHeader(terms(offer(payTo, asset, amount)))
	}

	for _, tt := range []struct {
		name string
		world
		want client.Reason
	}{
		{"an A", world{}, ""},
		{"a C", world{answer: band("C")}, ""},
		{"a D", world{answer: band("D")}, client.LowBand},
		{"an F", world{answer: band("F")}, client.LowBand},
		{"a D that is allowed", world{answer: band("D"), options: options{MinBand: "D"}}, ""},
		{"a B under an A", world{answer: band("B"), options: options{MinBand: "A"}}, client.LowBand},
		{"a free tier", world{answer: free}, ""},
		{"a free tier under a paid one", world{answer: free, options: options{MinTier: scoring.Delivery}}, client.LowTier},
		{"a defect before any grade",
			world{answer: func(a *answer) { a.Band, a.Defects = scoring.Unrated, []scorecard.Finding{{Defect: "kept_money"}} }}, client.Defect},
		{"a warning", world{answer: func(a *answer) { a.Warnings = []scorecard.Finding{{Defect: "price_rose"}} }}, ""},
		{"an unknown seller", world{answer: unknown, options: options{MinBand: "A"}}, ""},
		{"an unknown seller, refused", world{answer: unknown, options: options{RefuseUnrated: true}}, client.Unrated},
		{"unrated with another payee", world{answer: band(scoring.Unrated), seller: inHeader(terms(diverted))}, client.OtherPayee},

		{"the payee in capitals", world{seller: asks(strings.ToUpper(payee), baseUSDC, "1000")}, ""},
		{"another payee in v1", world{seller: demand(terms(diverted))}, client.OtherPayee},
		{"another payee only in the body", world{seller: demand(terms(diverted), "Payment-Required", encoded(terms(usual)))}, client.OtherPayee},
		{"another payee in bare JSON", world{seller: demand("", "X-Payment-Required", terms(diverted))}, client.OtherPayee},
		{"another payee in gzip", world{seller: zipped(terms(diverted))}, client.OtherPayee},
		{"another payee after a byte order mark", world{seller: demand("\ufeff" + terms(diverted))}, client.OtherPayee},
		{"five times the price", world{seller: asks(payee, baseUSDC, "5000")}, ""},
		{"one unit more", world{seller: asks(payee, baseUSDC, "5001")}, client.HighPrice},
		{"a price past 64 bits", world{seller: asks(payee, baseUSDC, "18446744073709551617")}, client.HighPrice},
		{"a high price under v1's name", world{seller: demand(terms(usual[:len(usual)-1] + `,"maxAmountRequired":9000}`))}, client.HighPrice},
		{"a price with an exponent", world{seller: asks(payee, baseUSDC, "1e9")}, client.BadTerms},
		{"a price in hex", world{seller: asks(payee, baseUSDC, "0xffffff")}, client.BadTerms},
		{"USDC on another network", world{seller: asks(payee, polyUSDC, "1000")}, ""},
		{"another token", world{seller: asks(payee, stranger, "1000")}, client.BadTerms},
		{"two payees in one offer", world{seller: demand(terms(diverted[:len(diverted)-1] + `,"PAYTO":"` + payee + `"}`))}, client.BadTerms},
		{"two lists of offers", world{seller: demand(`{"Accepts":[` + diverted + `],` + terms(usual)[1:])}, client.BadTerms},
		{"no terms", world{seller: demand("pay up")}, client.BadTerms},
		{"terms past the limit", world{seller: zipped(strings.Repeat(" ", 5<<20) + terms(usual))}, client.BadTerms},

		{"an altered answer", world{answer: band("F"), wire: strings.NewReplacer(`"band":"F"`, `"band":"A"`)}, client.Untrusted},
		{"an unsigned name in another case", world{answer: band("F"), wire: strings.NewReplacer(`"band":"F"`, `"band":"F","BAND":"A"`)},
			client.Untrusted},
		{"an unlisted key", world{answer: key("forged")}, client.Untrusted},
		{"a retired key", world{answer: key("old")}, client.Untrusted},
		{"the key for cards", world{answer: key("card")}, client.Untrusted},
		{"a key that is not pinned", world{options: options{Keys: &scorecard.Keys{}}}, client.Untrusted},
		{"a pinned key", world{answer: key("own"),
			options: options{Keys: &scorecard.Keys{Keys: []scorecard.Key{listed("own", scorecard.ForChecks, "active")}}}}, ""},
		{"another URL's answer", world{answer: func(a *answer) { a.URL = "https://honest.example/" }}, client.Untrusted},
		{"another method's answer", world{answer: func(a *answer) { a.Method = "GET" }}, client.Untrusted},
		{"another payee's answer", world{answer: func(a *answer) { a.PayTo = new(stranger) }}, client.Untrusted},
		{"an expired answer", world{answer: func(a *answer) { a.ExpiresAt = start }}, client.Untrusted},
		{"no Teppi at the origin", world{status: 404}, client.Untrusted},
		{"no connection", world{status: -1}, ""},
		{"no connection, refused", world{status: -1, options: options{RefuseUnreachable: true}}, client.Unreachable},
		{"overload, refused", world{status: 503, options: options{RefuseUnreachable: true}}, client.Unreachable},
	} {
		if got := tt.buy(t, tt.client(t)); got.reason != tt.want {
			t.Errorf("%s: refused for %q, want %q", tt.name, got.reason, tt.want)
		}
	}
}

func TestWhatThePayerSees(t *testing.T) {
	mixed, spaced := terms(diverted, usual, offer(payee, baseUSDC, "9000")), " "+terms(usual)+"\n"
	for _, tt := range []struct {
		name string
		world
		want seen
	}{
		{"good terms are untouched", world{seller: demand(spaced, "Payment-Required", encoded(spaced))}, seen{header: spaced, body: spaced}},
		{"bad offers are taken out", world{seller: demand(mixed, "Payment-Required", encoded(mixed))},
			seen{header: terms(usual), body: terms(usual)}},
		{"a failed settlement", world{paid: true, seller: demand("no funds", "Payment-Response", "tx")}, seen{body: "no funds", settled: "tx"}},
		{"bad terms after a payment",
			world{paid: true, seller: demand("", "Payment-Required", encoded(terms(offer(payee, baseUSDC, "9000"))), "Payment-Response", "tx")},
			seen{body: `{"error":"not paying again: It asks for 9000 atomic units, over 5 times the 1000 that Teppi was quoted."}`, settled: "tx"}},
	} {
		if got := tt.buy(t, tt.client(t)); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}

func TestWhatTeppiIsTold(t *testing.T) {
	for want, w := range map[string]*world{
		"POST https://seller.example/a%2Fb":             {},
		"POST https://seller.example/a%2Fb?key=hunter2": {options: client.Options{SendQuery: true}},
		"": {seller: http.NotFound},
	} {
		w.buy(t, w.client(t))
		if got := strings.Join(w.asked, ", "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestKeysFollowARotation(t *testing.T) {
	now, signer := start, "check"
	w := world{options: client.Options{Now: func() time.Time { return now }}, answer: func(a *scorecard.Answer) { a.SigningKeyID = signer }}
	c := w.client(t)
	step := func(what string, want client.Reason, fetches int) {
		if got := w.buy(t, c).reason; got != want || w.keyFetches != fetches {
			t.Errorf("%s: %q after %d fetches of the keys, want %q after %d", what, got, w.keyFetches, want, fetches)
		}
	}
	step("first", "", 1)
	step("again", "", 1)
	signer, w.keys = "new", []scorecard.Key{listed("new", scorecard.ForChecks, "active")}
	step("a new key", "", 2)
	now, w.keys[0].Status = now.Add(10*time.Minute), "retired"
	step("ten minutes after it was retired", client.Untrusted, 3)
}

func TestBadOptions(t *testing.T) {
	for cause, o := range map[string]client.Options{"MinBand": {MinBand: scoring.Unrated}, "MinTier": {MinTier: "gold"}} {
		if _, err := client.New("https://teppi.example", o); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", cause, err)
		}
	}
	if _, err := client.New("teppi.example", client.Options{}); err == nil {
		t.Error("an origin with no scheme is taken")
	}
}
