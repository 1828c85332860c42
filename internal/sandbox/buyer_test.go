package sandbox_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"math/big"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/sandbox/wire"
)

var (
	epoch = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	alice = evm.NamedAccount("alice")
	bob   = evm.NamedAccount("bob")
)

const funds = 5_000_000_000

// world is a sandbox in which alice has money.
type world struct {
	*sandbox.Sandbox
	t     testing.TB
	clock *clock.Manual
}

func newWorld(t testing.TB) world {
	t.Helper()
	w := openWorld(t, t.TempDir(), epoch)
	check(t, w.Chain.Mint(big.NewInt(funds), alice.Address))
	return w
}

func openWorld(t testing.TB, dir string, at time.Time) world {
	t.Helper()
	now := clock.NewManual(at)
	s, err := sandbox.Start(sandbox.Options{Dir: dir, Clock: now})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return world{s, t, now}
}

func (w world) in(t testing.TB) world {
	w.t = t
	return w
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (w world) balance(owner common.Address) int64 {
	w.t.Helper()
	n, err := w.Chain.Balance(owner)
	check(w.t, err)
	return n.Int64()
}

// authorize signs a payment from alice that is good for an hour.
func (w world) authorize(to common.Address, value int64) evm.Authorization {
	w.t.Helper()
	auth, err := alice.Authorize(to, big.NewInt(value), w.clock.Now().Add(time.Hour))
	check(w.t, err)
	return auth
}

func (w world) add(name string) (sellers.Seller, string) {
	w.t.Helper()
	s, ok := sellers.Find(name)
	if !ok {
		w.t.Fatalf("no seller %q", name)
	}
	return s, w.Market.Add(s)
}

// loopback reaches every host name at 127.0.0.1, and does nothing unasked.
var loopback = &http.Transport{
	DisableKeepAlives:  true,
	DisableCompression: true,
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	},
}

// reply has status 0 if the connection was dropped.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (w world) request(method, url, body string, header http.Header) *http.Request {
	w.t.Helper()
	r, err := http.NewRequestWithContext(w.t.Context(), method, url, strings.NewReader(body))
	check(w.t, err)
	r.Header.Set("Content-Type", "application/json")
	for name, values := range header {
		r.Header[name] = values
	}
	return r
}

func (w world) send(method, url, body string, header http.Header) reply {
	w.t.Helper()
	response, err := loopback.RoundTrip(w.request(method, url, body, header))
	if err != nil {
		return reply{}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(w.t, err)
	return reply{response.StatusCode, response.Header, content}
}

func decode[T any](t testing.TB, text []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(text, &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}

func unbase64(t testing.TB, text string) []byte {
	t.Helper()
	b, err := base64.StdEncoding.DecodeString(text)
	check(t, err)
	return b
}

func (r reply) terms(t testing.TB) wire.Terms {
	t.Helper()
	if header := r.header.Get("Payment-Required"); header != "" {
		return decode[wire.Terms](t, unbase64(t, header))
	}
	return decode[wire.Terms](t, r.body)
}

func (r reply) settlement(t testing.TB) wire.Settlement {
	t.Helper()
	return decode[wire.Settlement](t, unbase64(t, r.header.Get("Payment-Response")+r.header.Get("X-Payment-Response")))
}

// pay is the header with which alice takes up the first offer.
func (w world) pay(terms wire.Terms) http.Header {
	w.t.Helper()
	offer := terms.Accepts[0]
	price, _ := new(big.Int).SetString(offer.Price(terms.Version), 10)
	until := w.clock.Now().Add(time.Duration(offer.MaxTimeoutSeconds) * time.Second)
	auth, err := alice.Authorize(common.HexToAddress(offer.PayTo), price, until)
	check(w.t, err)
	payment, err := json.Marshal(wire.NewPayment(terms.Version, offer, auth))
	check(w.t, err)
	name := map[int]string{1: "X-Payment", 2: "Payment-Signature"}[terms.Version]
	return http.Header{name: {base64.StdEncoding.EncodeToString(payment)}}
}

// buy makes both requests, or only the first if that is no 402.
func (w world) buy(method, url, body string) reply {
	w.t.Helper()
	quote := w.send(method, url, body, nil)
	if quote.status != http.StatusPaymentRequired {
		return quote
	}
	return w.send(method, url, body, w.pay(quote.terms(w.t)))
}
