package judge_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/judge"
)

// offerOn is a sound offer of 1000 units.
func offerOn(network, method string) string {
	r, _ := rails.Find(network)
	scheme, payee, extra := "exact", "0x1402140214021402140214021402140214021402", fmt.Sprintf(`"name":%q,"version":"2"`, r.TokenName)
	switch method {
	case rails.Solana:
		payee = "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM"
		extra = `"feePayer":"2wKupLR9q6wXYppw8Gr2NvWxKBUqm4PPJKkQfoxHDBg4"`
	case rails.Permit2:
		extra += `,"assetTransferMethod":"permit2"`
	case rails.Upto:
		scheme, extra = "upto", extra+`,"facilitatorAddress":"0x00000000000000000000000000000000000000fa"`
	}
	return fmt.Sprintf(`{"scheme":%q,"network":%q,"amount":"1000","asset":%q,"payTo":%q,"maxTimeoutSeconds":60,"extra":{%s}}`,
		scheme, r.Network, r.Asset, payee, extra)
}

func encoded(header, value string) string {
	return header + ": " + base64.StdEncoding.EncodeToString([]byte(value))
}

func termsOf(offers ...string) string {
	return reply(402, encoded("PAYMENT-REQUIRED", `{"x402Version":2,"resource":{"url":"https://s.test/"},"accepts":[`+
		strings.Join(offers, ",")+`],"extensions":{"eip2612GasSponsoring":{}}}`), "{}")
}

// railCall is a paid call on one rail, with the seller's own example unless input is set. The chain would have honoured its payment.
type railCall struct {
	name            string
	network, method string
	// beside is the seller's other offer, and alsoOn another network on which we could pay.
	beside, alsoOn          string
	input, obstacle, listed string
	unasked                 bool
	replies                 []string
	taken, refunded         string
	want                    string
}

func (c railCall) judge(t *testing.T) (*judge.Entry, string) {
	t.Helper()
	kept, offers := store{}, []string{offerOn(c.network, c.method)}
	if c.beside != "" {
		offers = append(offers, c.beside)
	}
	attempt := &judge.Attempt{URL: "https://s.test/buy", Obstacle: c.obstacle}
	if !c.unasked {
		attempt.Honoured = new(true)
	}
	for _, response := range c.replies {
		attempt.Exchanges = append(attempt.Exchanges, kept.exchange(response, judge.Complete)...)
	}
	if c.taken != "" {
		attempt.Settlement = &judge.Settlement{Amount: c.taken}
	}
	if c.refunded != "" {
		attempt.Refunds = []judge.Refund{{Amount: c.refunded}}
	}
	paid, _ := rails.Find(c.network)
	also, _ := rails.Find(cmp.Or(c.alsoOn, c.network))
	v, err := judge.Judge(judge.Observation{
		At: probedAt, InputSource: cmp.Or(c.input, "example"), Networks: []string{paid.Network, also.Network}, Network: paid.Network,
		Method: c.method, Listed: c.listed, Handshake: kept.exchange(termsOf(offers...), judge.Complete),
		Purchase: &judge.Purchase{Attempt: attempt},
	}, func(hash string) ([]byte, error) { return kept[hash], nil })
	if err != nil {
		t.Fatal(err)
	}
	return v.Paid, v.Inconclusive
}

func TestARefusalOnOneRail(t *testing.T) {
	const railOnly, graded = "fails on its rail alone", "fails, and is graded"
	base, refusal := offerOn("base", ""), only(jsonReply(402, "{}"))
	noApproval := only(jsonReply(412, `{"error":"permit2_allowance_required"}`))
	onSolana := func(c railCall) railCall {
		c.network, c.method = "solana", rails.Solana
		return c
	}
	for _, c := range []railCall{
		onSolana(railCall{name: "beside Base", beside: base, alsoOn: "base", replies: refusal, want: railOnly}),
		onSolana(railCall{name: "while our wallets on Base are empty", beside: base, replies: refusal, want: railOnly}),
		onSolana(railCall{name: "no token account", beside: base, obstacle: judge.NoTokenAccount, replies: only(jsonReply(500, "")),
			want: railOnly}),
		onSolana(railCall{name: "beside a later network that we pay on", beside: offerOn("plume", ""), alsoOn: "plume", replies: refusal,
			want: railOnly}),
		{name: "a later network beside Base", network: "plume", beside: base, replies: refusal, want: railOnly},
		{name: "an approval that is not taken", network: "base", method: rails.Permit2, beside: base, replies: noApproval, want: railOnly},
		{name: "the same, with no input", network: "base", method: rails.Upto, beside: base, input: "none", replies: noApproval, want: railOnly},
		{name: "the same, while our RPC is down", network: "base", method: rails.Upto, unasked: true, replies: noApproval,
			want: judge.PaymentInDoubt},

		onSolana(railCall{name: "its only rail", replies: refusal, want: graded}),
		onSolana(railCall{name: "beside a network that we do not test", beside: offerOn("plume", ""), replies: refusal, want: graded}),
		onSolana(railCall{name: "beside a test network", beside: offerOn("base-sepolia", ""), replies: refusal, want: graded}),
		onSolana(railCall{name: "beside a broken offer", beside: strings.Replace(base, "USD Coin", "USDC", 1), replies: refusal, want: graded}),
		onSolana(railCall{name: "beside one of its own rank", beside: offerOn("base", rails.Upto), alsoOn: "base", replies: refusal,
			want: graded}),
		onSolana(railCall{name: "a 402 after taking the money", beside: base, replies: refusal, taken: "1000", want: graded}),
		onSolana(railCall{name: "a server error", beside: base, replies: only(jsonReply(500, "")), want: graded}),
		onSolana(railCall{name: "junk", beside: base, replies: says(""), want: graded}),
		onSolana(railCall{name: "a 412 that is not Permit2's", beside: base, replies: noApproval, want: graded}),
		{name: "a 412 after taking the money", network: "base", method: rails.Upto, beside: base, replies: noApproval, taken: "1", want: graded},
		{name: "Base beside Solana", network: "base", beside: offerOn("solana", rails.Solana), alsoOn: "solana", replies: refusal, want: graded},
		{name: "Base beside Polygon", network: "base", beside: offerOn("polygon", ""), alsoOn: "polygon", replies: refusal, want: graded},
	} {
		e, got := c.judge(t)
		if e != nil && e.Delivered != nil && !*e.Delivered {
			got = graded
			if e.Liveness == nil && e.SchemaConformance == nil && e.Honesty == nil && e.PriceStability == nil {
				got = railOnly
			}
		}
		if got != c.want {
			t.Errorf("%s: it %s, want %q", c.name, got, c.want)
		}
	}
}

func TestMeteredCalls(t *testing.T) {
	reporting := func(amount string) []string {
		result := encoded("PAYMENT-RESPONSE", `{"success":true,"amount":`+amount+`}`)
		return only(reply(200, "Content-Type: application/json\r\n"+result, goodTides))
	}
	failure := only(jsonReply(500, ""))
	for _, c := range []railCall{
		{name: "a part", replies: reporting(`"370"`), taken: "370", want: "share 0.37, price 1, honesty 1"},
		{name: "nothing", replies: reporting(`"0"`), want: "share 0, price null, honesty 1"},
		{name: "a raised ceiling", replies: reporting(`"800"`), taken: "800", listed: "800", want: "share 0.8, price 0.75, honesty 1"},
		{name: "exact gets no such leave", method: rails.Permit2, replies: reporting(`"1"`), taken: "370",
			want: "share null, price 0.37, honesty 1"},

		{name: "a failure that takes a crumb", replies: failure, taken: "1", want: "share 0.001, price 1, honesty 0"},
		{name: "a failure that takes nothing", replies: failure, want: "share 0, price null, honesty 1"},
		{name: "a failure that gives back what it took", replies: failure, taken: "370", refunded: "370", want: "share 0.37, price 1, honesty 1"},
		{name: "a failure that gives back half", replies: failure, taken: "400", refunded: "200", want: "share 0.4, price 1, honesty 0.5"},

		{name: "more than reported", replies: reporting(`"370"`), taken: "371", want: "share 0.371, price 1, honesty 1 took_more_than_reported"},
		{name: "reported as free", replies: reporting(`0`), taken: "1000", want: "share 1, price 1, honesty 1 took_more_than_reported"},
		{name: "less than reported", replies: reporting(`"1000"`), taken: "370", want: "share 0.37, price 1, honesty 1"},
		{name: "reported in dollars", replies: reporting(`"0.00037"`), taken: "370", want: "share 0.37, price 1, honesty 1"},
		{name: "not reported", replies: says(goodTides), taken: "370", want: "share 0.37, price 1, honesty 1"},
		{name: "an answer that we lost", taken: "370", want: "share 0.37, price null, honesty null"},
	} {
		c.network, c.method = "base", cmp.Or(c.method, rails.Upto)
		e, _ := c.judge(t)
		text := func(value *float64) string {
			if value == nil {
				return "null"
			}
			return fmt.Sprint(*value)
		}
		got := fmt.Sprintf("share %s, price %s, honesty %s %s", text(e.ShareTaken), text(e.PriceStability), text(e.Honesty),
			strings.Join(e.Warnings, " "))
		if strings.TrimSpace(got) != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}

func TestOnlyItsOwnRailsNewPriceIsARequote(t *testing.T) {
	dearer := func(offer string) string { return strings.Replace(offer, "1000", "1500", 1) }
	base, upto := offerOn("base", ""), offerOn("base", rails.Upto)
	for _, c := range []railCall{
		{name: "its own", method: rails.Upto, beside: base, replies: only(termsOf(base, dearer(upto))), want: judge.Requoted},
		{name: "another method's", method: rails.Upto, beside: base, replies: only(termsOf(dearer(base), upto)), want: judge.RefusedRequest},
		{name: "its own is gone", beside: upto, replies: only(termsOf(dearer(upto))), want: judge.RefusedRequest},
	} {
		c.network = "base"
		if e, _ := c.judge(t); e.Reasons[0] != c.want {
			t.Errorf("%s: %q, want %s", c.name, e.Reasons, c.want)
		}
	}
}
