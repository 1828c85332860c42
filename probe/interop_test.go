package probe_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/probe"
)

func TestTheDaemonPaysTheOfficialSellers(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Start: time.Now().Add(-time.Hour)})
	if err := r.MoveTo(time.Now()); err != nil {
		t.Fatal(err)
	}
	market := official.Start(t, r.Chain)
	var all []catalog.Capability
	for _, s := range market {
		all = append(all, r.AddURL(s.Method, s.URL, catalog.Addition{Name: s.Name}))
	}
	// The official code reads the machine's clock, so ours stays beside it. One
	// seller at a time, as the facilitator has one account.
	for _, c := range all {
		if err := r.MoveTo(time.Now()); err != nil {
			t.Fatal(err)
		}
		r.Draw(c)
		r.Run(0)
	}
	r.Run(time.Hour)

	for i, s := range market {
		wantResults(t, r, all[i], result{reason: "passed", values: allGood, timed: true, charged: fmt.Sprint(s.Price)})
		received, err := r.Chain.TransfersTo(s.Payee)
		if err != nil || len(received) != 1 || received[0].Amount.Int64() != s.Price {
			t.Fatalf("%s received %+v (%v)", s.Name, received, err)
		}
		if card := r.Card(all[i]); *card.SettlementTx != received[0].Tx.Hex() {
			t.Errorf("%s: the card cites %s, and the chain %s", s.Name, *card.SettlementTx, received[0].Tx)
		}
		if free, _ := r.Entries(all[i]); len(free[0].Defects) > 0 {
			t.Errorf("%s: the official terms have defects: %+v", s.Name, free[0].Defects)
		}
	}
	checkBooks(t, r)
}

// tap notes every byte that each connection sends.
type tap struct {
	net.Listener
	mu   sync.Mutex
	sent []*bytes.Buffer
}

type tappedConn struct {
	net.Conn
	tap  *tap
	sent *bytes.Buffer
}

func (l *tap) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	c := tappedConn{conn, l, new(bytes.Buffer)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent = append(l.sent, c.sent)
	return c, err
}

func (c tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	c.sent.Write(p[:n])
	return n, err
}

func (l *tap) take() (requests []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sent := range l.sent {
		requests = append(requests, sent.String())
	}
	l.sent = nil
	return requests
}

var paymentValue = regexp.MustCompile(`(?im)^((?:x-payment|payment-signature): ).*`)

func TestCheckAndTheProberPutIdenticalBytesOnTheWire(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	buyer := evm.NamedAccount("buyer")
	if err := r.Chain.Mint(money.Units(1e6).Big(), buyer.Address); err != nil {
		t.Fatal(err)
	}
	market, _ := url.Parse(fmt.Sprint("http://127.0.0.1:", r.Market.Port()))
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(market))
	wire := &tap{Listener: front.Listener}
	front.Listener = wire
	front.Start()
	defer front.Close()
	rail, _ := rails.Find("base-sepolia")

	for _, s := range []sellers.Seller{{Name: "get", Product: sellers.Weather}, {Name: "post", Product: sellers.WordCount, Version: 1}} {
		r.Market.Add(s)
		target := strings.Replace(front.URL, "127.0.0.1", s.Name+".localhost", 1) + s.Path
		r.Probe(r.AddURL(s.Method, target, catalog.Addition{}))
		scheduled := wire.take()

		checked, err := probe.Check(t.Context(), s.Method, target, "")
		if err != nil {
			t.Fatal(err)
		}
		receipt, err := checked.Pay(t.Context(), probe.Payer{
			Key: buyer.Key, Chain: r.Chains[rail.Network], MaxPrice: money.Units(1e4), Clock: r.Clock,
			Keep: func(probe.Receipt) error { return nil },
		})
		if err != nil || receipt.Amount != "10000" {
			t.Fatalf("%+v (%v)", receipt, err)
		}
		manual := wire.take()

		// The first reply teaches the example, so there are two unpaid requests and a paid one.
		if len(scheduled) != 3 || len(manual) != 3 || !paymentValue.MatchString(manual[2]) {
			t.Fatalf("scheduled %q\nmanual %q", scheduled, manual)
		}
		for i := range scheduled {
			// A payment differs in payer, nonce and signature, and so only its length can be compared.
			blank := func(request string) string { return paymentValue.ReplaceAllString(request, "$1") }
			if blank(scheduled[i]) != blank(manual[i]) || len(scheduled[i]) != len(manual[i]) {
				t.Errorf("request %d differs:\n%q\n%q", i, scheduled[i], manual[i])
			}
			if lower := strings.ToLower(blank(manual[i])); strings.Contains(lower, "teppi") || strings.Contains(lower, "go-http") {
				t.Errorf("the request names us: %q", manual[i])
			}
		}
	}
}

func TestShutdownLetsAPaidRequestFinish(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	stopped := make(chan error, 1)
	c := r.Add(sellers.Seller{Name: "unhurried", Behaviour: sellers.Behaviour{Paid: func(call *sellers.Call) {
		go func() { stopped <- r.Daemon.Stop() }()
		// The public listener closes when the stop is under way.
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
			resp, err := http.Get(r.Daemon.Origin + "/healthz")
			if err != nil {
				break
			}
			resp.Body.Close()
		}
		call.Sell()
	}}}, catalog.Addition{})
	r.Draw(c)
	if err := r.Driver.Dispatch(t.Context()); err != nil {
		t.Fatal(err)
	}
	select {
	case err := <-stopped:
		must(t, err)
	case <-time.After(time.Minute):
		t.Fatal("the daemon did not stop")
	}
	r.Restart()
	r.Run(time.Hour)
	wantResults(t, r, c, passed)
	checkBooks(t, r)
}
