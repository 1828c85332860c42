package client_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func private(id string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", id))
}

func listed(id string, purpose scorecard.Purpose, status string) scorecard.Key {
	return scorecard.Key{ID: id, PublicKey: private(id)[ed25519.SeedSize:], Purpose: purpose, Status: status}
}

// world is a Teppi and a seller. By default the seller has an A and asks what Teppi observed. The decisions that every client
// shares are tested in test/clients.
type world struct {
	// answer is changed before it is signed.
	answer func(*scorecard.Answer)
	keys   []scorecard.Key
	seller http.HandlerFunc
	paid   bool
	asked  string
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	out := httptest.NewRecorder()
	switch {
	case r.URL.Host != "teppi.example":
		w.seller(out, r)
	case r.URL.Path == "/.well-known/teppi-keys.json":
		_ = json.NewEncoder(out).Encode(scorecard.Keys{Keys: w.keys})
	default:
		var batch struct{ Items []scorecard.Question }
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
			return nil, err
		}
		fmt.Fprintf(out, `{"items":[%s]}`, w.sign(batch.Items[0]))
	}
	return out.Result(), nil
}

func (w *world) sign(q scorecard.Question) string {
	w.asked = q.Method + " " + q.URL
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
	w.keys = []scorecard.Key{listed("check", scorecard.ForChecks, "active")}
	c, err := client.New("https://teppi.example/", client.Options{HTTP: &http.Client{Transport: w}, Now: func() time.Time { return start }})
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
		if want := "POST https://seller.example/a%2Fb"; tt.asked != want {
			t.Errorf("%s: Teppi was asked %q, want %q", tt.name, tt.asked, want)
		}
	}
}
