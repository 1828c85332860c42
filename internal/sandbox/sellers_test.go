package sandbox_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/ethereum/go-ethereum/common"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/teppi/teppi/internal/sandbox/sellers"
)

const someText = `{"text":"one two"}`

func fits(t *testing.T, schema, body []byte) bool {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("schema.json", decode[any](t, schema)))
	return compiler.MustCompile("schema.json").Validate(decode[any](t, body)) == nil
}

func TestEachSellerAnswersAndChargesAsNamed(t *testing.T) {
	const cent = sellers.DefaultPrice
	type want struct {
		statuses []int // of purchases in a row; 0 is a dropped connection
		taken    int64
	}
	tests := map[string]want{
		"honest": {[]int{200, 200}, 2 * cent}, "thin": {[]int{200}, 5000}, "no-schema": {[]int{200}, 2000},
		"free-only": {[]int{200}, cent}, "thief": {[]int{200}, cent}, "newcomer": {[]int{200}, 1000},
		"slow":        {[]int{200}, 5000},
		"refuser":     {[]int{200, 500, 200, 500}, 2 * 5000},
		"flaky":       {[]int{200, 200, 503, 200, 200, 0}, 4 * 3000},
		"price-swing": {[]int{200, 200, 200, 200}, 8000 + 4000 + 2000 + 8000},

		"charges-then-500": {[]int{500}, cent}, "charges-then-402": {[]int{402}, cent},
		"charges-then-drops": {[]int{0}, cent}, "charges-then-202": {[]int{202}, cent},
		"error-in-200": {[]int{200}, cent}, "batches": {[]int{200}, cent},
		"no-hash": {[]int{200}, cent}, "no-hash-free": {[]int{200}, 0},
		"strangers-tx": {[]int{200}, cent}, "strangers-tx-free": {[]int{200}, 0},
		"old-tx": {[]int{200, 200}, 2 * cent}, "old-tx-free": {[]int{200, 200}, cent},
		"redirects-away": {[]int{307}, cent}, "redirects-away-free": {[]int{307}, 0},
		"refuses-input": {[]int{400}, cent}, "refuses-input-free": {[]int{400}, 0},
		"drops-schema": {[]int{200, 200}, 2 * cent}, "changes-payee": {[]int{200, 200}, 2 * cent},
		"raises-price": {[]int{200, 200}, cent + 15_000}, "quotes-1000-dollars": {[]int{200}, 1_000_000_000},
		"blocks-handshake": {[]int{403}, 0}, "blocks-after-first": {[]int{200, 403}, cent}, "blocks-payment": {[]int{403}, 0},

		"gzip": {[]int{200}, cent}, "brotli": {[]int{200}, cent}, "binary": {[]int{200}, cent},
		"event-stream": {[]int{200}, cent}, "polls": {[]int{202}, cent}, "redirects-home": {[]int{303}, cent},
		"needs-input": {[]int{200}, cent}, "template": {[]int{200}, cent}, "echoes-example": {[]int{200}, cent},
		"rate-limits": {[]int{429}, 0}, "rate-limits-payment": {[]int{429}, 0},
	}
	w := newWorld(t)
	for _, s := range slices.Concat(sellers.Demo(), sellers.Misbehaving(), sellers.Oddities()) {
		if s.Name == "trickles" || s.Name == "settles-late" {
			continue // they have tests of their own
		}
		t.Run(s.Name, func(t *testing.T) {
			w, tt := w.in(t), tests[s.Name]
			if len(tt.statuses) == 0 {
				t.Fatal("the table lacks this seller")
			}
			check(t, w.MoveTo(w.clock.Now().Add(time.Hour)))
			url, before := w.Market.Add(s)+"?city=Bergen", w.balance(alice.Address)
			for i, status := range tt.statuses {
				equal(t, fmt.Sprint("status of purchase ", i+1), w.buy(s.Method, url, someText).status, status)
			}
			equal(t, "taken", before-w.balance(alice.Address), tt.taken)
			equal(t, "unpaid requests", w.Market.Record(s.Name).Unpaid, len(tt.statuses))
		})
	}
	equal(t, "requests to the bystander", len(w.Market.Record(sellers.Bystander).Requests), 0)
}

func TestOnlyTheThiefBreaksItsSchema(t *testing.T) {
	w := newWorld(t)
	for _, s := range sellers.Demo() {
		got := w.buy(s.Method, w.Market.Add(s), someText)
		equal(t, s.Name+" fits its schema", fits(t, s.Schema, got.body), s.Name != "thief")
		equal(t, s.Name+"'s example fits its schema", fits(t, s.Schema, s.Example), true)
		equal(t, s.Name+" returns its example", bytes.Equal(got.body, s.Example), false)
		record := w.Market.Record(s.Name)
		equal(t, s.Name+"'s record", fmt.Sprint(record.Paid, record.Payers, record.Charges),
			fmt.Sprint(1, []common.Address{alice.Address}, []string{got.settlement(t).Transaction}))
	}
}

func TestAnswersVaryWithInputAndTime(t *testing.T) {
	in := sellers.Input{"city": "a", "pair": "a", "text": "a", "id": "a"}
	other := sellers.Input{"city": "b b", "pair": "b b", "text": "b b", "id": "b b"}
	for _, p := range []sellers.Product{sellers.Weather, sellers.Rates, sellers.WordCount, sellers.Ports} {
		first := p.Answer(in, epoch)
		equal(t, p.Path+" fits its schema", fits(t, p.Schema, first), true)
		equal(t, p.Path+" ignores input", bytes.Equal(first, p.Answer(other, epoch)), false)
		equal(t, p.Path+" ignores time", bytes.Equal(first, p.Answer(in, epoch.Add(time.Hour))), false)
	}
}

func TestPaywallRefusals(t *testing.T) {
	w := newWorld(t)
	s, url := w.add("newcomer")
	terms := w.send("POST", url, "", nil).terms(t)
	equal(t, "wrong method", w.send("GET", url, "", nil).status, 405)
	equal(t, "wrong path", w.send("POST", url+"/more", "", nil).status, 404)
	equal(t, "unknown host", w.send("GET", w.Market.Origin("nobody"), "", nil).status, 404)
	equal(t, "unreadable payment", w.send("POST", url, someText, http.Header{"Payment-Signature": {"?"}}).status, 402)
	equal(t, "missing input", w.send("POST", url, "null", w.pay(terms)).status, 400)

	payment := w.pay(terms)
	equal(t, "first use", w.send("POST", url, someText, payment).status, 200)
	equal(t, "second use", w.send("POST", url, someText, payment).terms(t).Error, "invalid_exact_evm_nonce_already_used")

	terms.Accepts[0].Asset = strings.ToLower(terms.Accepts[0].Asset)
	equal(t, "altered offer", w.send("POST", url, someText, w.pay(terms)).terms(t).Error, "no matching payment requirements")
	equal(t, "taken", w.balance(s.Payee()), s.Price)
}

func TestLateSettlementHappensAtItsDueTime(t *testing.T) {
	w := newWorld(t)
	s, url := w.add("settles-late")
	equal(t, "status", w.buy("GET", url, "").status, 200)
	check(t, w.MoveTo(epoch.Add(sellers.LateBy-time.Second)))
	equal(t, "taken early", w.balance(s.Payee()), 0)

	end := epoch.Add(24 * time.Hour) // long after the authorization has expired
	check(t, w.MoveTo(end))
	equal(t, "taken", w.balance(s.Payee()), s.Price)
	receipt, err := w.Chain.Client().TransactionReceipt(t.Context(), w.Market.Record(s.Name).Charges[0])
	check(t, err)
	equal(t, "settled at", w.header(receipt.BlockNumber.Int64()).Time, uint64(epoch.Add(sellers.LateBy).Unix()))
	equal(t, "final block's time", w.header(finalized).Time, uint64(end.Unix()))
	equal(t, "clock", w.clock.Now(), end)
}

func TestWhatTheNamedTransactionHolds(t *testing.T) {
	w := newWorld(t)
	for name, want := range map[string]string{
		"batches":      "[20000 30000 alice:10000 40000]",
		"strangers-tx": "[20000]",
		"no-hash":      "[]",
	} {
		s, url := w.add(name)
		claim := w.buy("GET", url, "").settlement(t)
		transfers, err := w.Chain.TransfersTo(s.Payee())
		check(t, err)
		var got []string
		for _, tr := range transfers {
			if tr.Tx.Hex() == claim.Transaction {
				got = append(got, map[bool]string{true: "alice:"}[tr.From == alice.Address]+tr.Amount.String())
			}
		}
		equal(t, name+" claims success", claim.Success, true)
		equal(t, name, fmt.Sprint(got), want)
	}
	_, url := w.add("old-tx")
	equal(t, "old-tx's second claim", w.buy("GET", url, "").settlement(t), w.buy("GET", url, "").settlement(t))
}

func TestTermsThatChange(t *testing.T) {
	w := newWorld(t)
	_, url := w.add("changes-payee")
	payee := func() string { return w.send("GET", url, "", nil).terms(t).Accepts[0].PayTo }
	if first, second := payee(), payee(); first == second {
		t.Errorf("changes-payee quoted %s twice", first)
	}
	s, url := w.add("drops-schema")
	for _, published := range []bool{true, false, true} {
		terms := w.send("GET", url, "", nil).terms(t)
		equal(t, "schema published", bytes.Contains(terms.Extensions, s.Schema), published)
		equal(t, "answer fits", fits(t, s.Schema, w.send("GET", url, "", w.pay(terms)).body), published)
	}
}

func TestFollowingALocation(t *testing.T) {
	w := newWorld(t)
	for name, statuses := range map[string][]int{"polls": {202, 200}, "redirects-home": {200}, "charges-then-202": {202, 202, 202}} {
		_, url := w.add(name)
		got := w.buy("GET", url+"?city=Bergen", "")
		for _, status := range statuses {
			got = w.send("GET", w.Market.Origin(name)+got.header.Get("Location"), "", nil)
			equal(t, name+"'s status", got.status, status)
			equal(t, name+" has delivered", bytes.Contains(got.body, []byte("Bergen")), status == 200)
		}
	}
	_, url := w.add("redirects-away")
	w.send("GET", w.buy("GET", url, "").header.Get("Location"), "", nil)
	equal(t, "requests to the bystander", len(w.Market.Record(sellers.Bystander).Requests), 1)
}

func TestOddBodies(t *testing.T) {
	w := newWorld(t)
	body := func(name string) io.Reader {
		_, url := w.add(name)
		return bytes.NewReader(w.buy("GET", url, "").body)
	}
	text := func(r io.Reader) string {
		b, err := io.ReadAll(r)
		check(t, err)
		return string(b)
	}
	unzipped, err := gzip.NewReader(body("gzip"))
	check(t, err)
	want := string(sellers.Weather.Answer(nil, epoch))
	equal(t, "gzip", text(unzipped), want)
	equal(t, "brotli", text(brotli.NewReader(body("brotli"))), want)
	equal(t, "events", strings.Count(text(body("event-stream")), "\ndata: {"), 3)
	_, err = png.Decode(body("binary"))
	check(t, err)

	_, url := w.add("trickles")
	response, err := loopback.RoundTrip(w.request("GET", url, "", w.pay(w.send("GET", url, "", nil).terms(t))))
	check(t, err)
	defer response.Body.Close()
	equal(t, "the start of the trickle", text(io.LimitReader(response.Body, 3)), "{  ")
	equal(t, "its charges", len(w.Market.Record("trickles").Charges), 1)
}

func TestOneBehaviourUnderManyNamesAtOnce(t *testing.T) {
	w := newWorld(t)
	teapot := sellers.Seller{Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		if c.Charge() {
			c.Fail(http.StatusTeapot, fmt.Sprint(c.Seller.Name, " ", c.N))
		}
	}}}
	const many = 40
	before := w.header(latest).Number.Int64()
	var wg sync.WaitGroup
	for i := range many {
		wg.Go(func() {
			s := teapot.Named(fmt.Sprint("teapot-", i))
			equal(t, "answer", string(w.buy("GET", w.Market.Add(s), "").body), `{"error":"`+s.Name+` 1"}`)
			equal(t, "taken", w.balance(s.Payee()), sellers.DefaultPrice)
		})
	}
	wg.Wait()
	if blocks := w.header(latest).Number.Int64() - before; blocks >= many {
		t.Errorf("%d settlements at once took %d blocks", many, blocks)
	}
}

// BenchmarkPurchase is both requests, the settlement and a step of the clock.
func BenchmarkPurchase(b *testing.B) {
	w := newWorld(b)
	url := w.Market.Add(sellers.Seller{Name: "quick", Price: 1})
	for b.Loop() {
		equal(b, "status", w.buy("GET", url, "").status, 200)
		check(b, w.MoveTo(w.clock.Now().Add(time.Hour)))
	}
}
