package clients

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/scorecard"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a scripted Teppi, sellers and a wallet, for one client.
type world struct {
	driver
	teppi, market, wallet *httptest.Server

	// mu guards the scene. The test holds it, except while the client works.
	mu sync.Mutex
	scene
}

// scene is what a test sets, and what has happened since.
type scene struct {
	now     time.Time
	sellers []seller
	// fault names a way in which Teppi misbehaves, and signer its key.
	fault, signer string
	keys          []scorecard.Key
	snapshot      []byte

	// served has each request to Teppi, asked each question in them, shown each 402 that reached the wallet, and paid each payment.
	served, asked, shown, paid []string
}

// seller is a route at <Host>.localhost, with what Teppi knows of it.
type seller struct {
	Host, Path string
	// Advice is nil for a seller that Teppi does not know.
	Advice *scorecard.SnapshotCapability

	// Offers are sent in the place that In names: a header by default, "bare" JSON in a header, the "body", or the body in "gzip".
	Offers []json.RawMessage
	In     string
	// Body replaces the body of the 402, after Padding spaces.
	Body    *string
	Padding int
	// MovedTo names the seller to which it redirects an unpaid request, and Free has it ask for no payment.
	MovedTo string `json:"moved_to"`
	Free    bool
	// Paid is what it does with a payment. It delivers unless this is "500", "402", "junk", "drop", "hang", "303" or "307".
	Paid string
	// Again are the offers in a 402 that answers a payment.
	Again []json.RawMessage
}

func newWorld(t *testing.T, d driver) *world {
	w := &world{driver: d}
	serve := func(handler http.HandlerFunc) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			w.mu.Lock()
			defer w.mu.Unlock()
			handler(out, r)
		}))
		t.Cleanup(server.Close)
		return server
	}
	w.teppi, w.market, w.wallet = serve(w.serveTeppi), serve(w.serveSellers), serve(w.serveWallet)
	w.mu.Lock()
	t.Cleanup(w.mu.Unlock)
	return w
}

// begin starts a new scene, with a new client.
func (w *world) begin(t *testing.T, p policy, pinned *scorecard.Keys, sellers ...seller) {
	t.Helper()
	w.scene = scene{now: start, sellers: sellers, signer: "check", keys: []scorecard.Key{
		key("check", scorecard.ForChecks, "active"), key("old", scorecard.ForChecks, "retired"), key("card", scorecard.ForCards, "active"),
	}}
	w.expect(t, "a new client", command{Do: "new", Origin: w.teppi.URL + "/", Policy: p, Keys: pinned}, "")
}

func (w *world) do(t *testing.T, c command) result {
	t.Helper()
	c.Now, c.Wallet = w.now, w.wallet.URL
	c.Purchase.TimeoutMS = cmp.Or(c.Purchase.TimeoutMS, 60_000)
	w.mu.Unlock()
	defer w.mu.Lock()
	return w.driver(t, c)
}

func (w *world) expect(t *testing.T, what string, c command, want string) result {
	t.Helper()
	r := w.do(t, c)
	if r.Error != want {
		t.Errorf("%s: the error is %q, want %q: %s", what, r.Error, want, r.Says)
	}
	return r
}

func (w *world) url(s seller) string {
	return strings.Replace(w.market.URL, "127.0.0.1", s.Host+".localhost", 1) + s.Path
}

func (w *world) serveSellers(out http.ResponseWriter, r *http.Request) {
	host, _, _ := strings.Cut(r.Host, ".")
	i := slices.IndexFunc(w.sellers, func(s seller) bool { return s.Host == host && s.Path == r.URL.EscapedPath() })
	payment, _ := base64.StdEncoding.DecodeString(r.Header.Get("Payment-Signature"))
	switch {
	case i < 0 || w.sellers[i].Free:
		fmt.Fprint(out, "goods of ", host)
	case w.sellers[i].MovedTo != "":
		http.Redirect(out, r, w.url(seller{Host: w.sellers[i].MovedTo, Path: r.URL.Path}), http.StatusTemporaryRedirect)
	case len(payment) == 0:
		w.sellers[i].demand(out)
	default:
		w.paid = append(w.paid, host+" "+priceOf(gjson.ParseBytes(payment)))
		w.takePayment(w.sellers[i], out, r)
	}
}

func (w *world) takePayment(s seller, out http.ResponseWriter, r *http.Request) {
	out.Header().Set("Payment-Response", "settled")
	switch s.Paid {
	case "500":
		out.WriteHeader(http.StatusInternalServerError)
	case "402":
		seller{Offers: s.Again}.demand(out)
	case "junk":
		fmt.Fprint(out, "thank you")
	case "drop":
		// With nothing sent, a transport might repeat the request.
		fmt.Fprint(out, "goods")
		_ = http.NewResponseController(out).Flush()
		panic(http.ErrAbortHandler)
	case "hang":
		w.mu.Unlock()
		defer w.mu.Lock()
		<-r.Context().Done()
	case "303":
		http.Redirect(out, r, "/result", http.StatusSeeOther)
	case "307":
		http.Redirect(out, r, w.url(seller{Host: "z", Path: s.Path}), http.StatusTemporaryRedirect)
	default:
		fmt.Fprint(out, "goods of ", s.Host)
	}
}

func (s seller) demand(out http.ResponseWriter) {
	terms, body := fmt.Sprintf(`{"x402Version":2,"accepts":%s}`, encode(s.Offers)), "{}"
	switch {
	case len(s.Offers) == 0:
	case s.In == "":
		out.Header().Set("Payment-Required", base64.StdEncoding.EncodeToString([]byte(terms)))
	case s.In == "bare":
		out.Header().Set("X-Payment-Required", terms)
	default:
		body = terms
	}
	sent := []byte(strings.Repeat(" ", s.Padding) + *cmp.Or(s.Body, &body))
	if s.In == "gzip" {
		out.Header().Set("Content-Encoding", "gzip")
		sent = zipped(sent)
	}
	out.WriteHeader(http.StatusPaymentRequired)
	_, _ = out.Write(sent)
}

// serveWallet takes up the last offer that it is shown, so a bad one that is left in gets paid. The payment is that offer.
func (w *world) serveWallet(out http.ResponseWriter, r *http.Request) {
	header, _ := base64.StdEncoding.DecodeString(r.Header.Get("Payment-Required"))
	last := gjson.Parse("{}")
	for _, terms := range []string{string(header), text(r.Body)} {
		var prices []string
		for _, last = range gjson.Get(terms, "accepts").Array() {
			prices = append(prices, priceOf(last))
		}
		if prices != nil {
			w.shown = append(w.shown, strings.Join(prices, " "))
		}
	}
	fmt.Fprint(out, base64.StdEncoding.EncodeToString([]byte(last.Raw)))
}

func priceOf(offer gjson.Result) string {
	return cmp.Or(offer.Get("amount").String(), offer.Get("maxAmountRequired").String(), "blind")
}

func zipped(data []byte) []byte {
	var out bytes.Buffer // writing to it cannot fail
	z, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = z.Write(data)
	_ = z.Close()
	return out.Bytes()
}
