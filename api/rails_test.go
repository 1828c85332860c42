package api_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

type (
	call  = recordtest.Call
	offer = recordtest.Offer
)

// offering has a call choose among one offer on each of these networks.
func offering(networks ...string) func(c call, chosen string) call {
	return func(c call, chosen string) call {
		for _, network := range networks {
			c.Offers = append(c.Offers, offer{Network: network})
		}
		c.Chosen = slices.Index(networks, chosen)
		return c
	}
}

func times(n int, calls ...call) []call { return slices.Repeat(calls, n) }

func (s *site) play(c catalog.Capability, calls ...call) {
	for _, one := range calls {
		s.Clock.Advance(time.Hour)
		s.Probe(c, one)
	}
}

// playEach publishes after every probe, as a running instance does.
func (s *site) playEach(c catalog.Capability, calls ...call) {
	for _, one := range calls {
		s.play(c, one)
		s.Review()
	}
}

func TestDefectsOfEachNetwork(t *testing.T) {
	const (
		both = "not_delivering kept_money"
		kept = "kept_money"
		down = "not_delivering"
	)
	var (
		two, three  = offering("base", "solana"), offering("base", "polygon", "arbitrum")
		refusal     = call{Paid: true, Status: 500, NotCharged: true}
		noAccount   = call{Paid: true, Status: 402, NotCharged: true, Obstacle: judge.NoTokenAccount}
		expired     = call{Paid: true, Status: 402, NotCharged: true, Obstacle: judge.BlockhashExpired}
		badPayee    = call{Offers: []offer{{Network: "base"}, {Network: "solana", PayTo: recordtest.Payee}}}
		newPayee    = call{Offers: []offer{{Network: "base"}, {Network: "solana", PayTo: "2wKupLR9q6wXYppw8Gr2NvWxKBUqm4PPJKkQfoxHDBg5"}}}
		passOnThree = []call{three(good, "base"), three(good, "polygon"), three(good, "arbitrum")}
	)
	type want map[string]string
	tests := []struct {
		name  string
		calls []call
		want  want
	}{
		{"broken on Solana", append([]call{two(good, "base")}, times(3, two(refusal, "solana"))...),
			want{"": "", "base": "", "eip155:8453": "", "solana": down, "polygon": ""}},
		{"keeps money on Solana", append([]call{two(good, "base")}, times(3, two(junk, "solana"))...),
			want{"": "", "base": "", "solana": both, "polygon": ""}},
		{"keeps money on Solana, and Base is untested", times(3, two(junk, "solana")),
			want{"": "", "base": "", "solana": both, "polygon": kept}},
		{"broken on Solana, and one slip on Base", append(times(3, two(refusal, "solana")), two(refusal, "base")),
			want{"": "", "base": "", "solana": down}},
		{"broken on Base", append([]call{two(good, "solana")}, times(3, two(junk, "base"))...),
			want{"": both, "base": both, "solana": ""}},
		{"broken on Polygon", times(3, three(refusal, "polygon"), three(good, "base")),
			want{"": "", "base": "", "polygon": down, "arbitrum": ""}},
		{"a thief whose other rails are untested", times(3, two(junk, "base")),
			want{"": both, "base": both, "solana": kept, "polygon": kept, "eip155:999999": kept}},
		{"a thief that moves", append(times(3, two(junk, "base")), offering("polygon")(call{}, "polygon")),
			want{"": both, "base": both, "polygon": both}},
		{"a thief that moves to Solana", append(times(3, two(junk, "base")), offering("solana")(call{}, "solana")),
			want{"": kept, "solana": kept}},
		{"thefts spread over networks", append(passOnThree, three(junk, "base"), three(junk, "polygon"), three(junk, "arbitrum")),
			want{"": both, "base": both, "polygon": both, "arbitrum": both, "solana": kept}},
		{"passes from before the thefts spare no main rail", append(passOnThree, times(3, three(junk, "polygon"))...),
			want{"": both, "base": both, "polygon": both}},
		{"no token account", []call{two(good, "base"), two(noAccount, "solana")}, want{"": "", "base": "", "solana": "no_token_account"}},
		{"a token account at last", []call{two(noAccount, "solana"), two(good, "solana")}, want{"solana": ""}},
		{"another payee, for one with no token account", []call{two(noAccount, "solana"), newPayee}, want{"solana": ""}},
		{"our own blockhash expired", times(4, two(expired, "solana")), want{"solana": ""}},
		{"a bad Solana offer once", []call{two(good, "base"), badPayee}, want{"": "", "solana": ""}},
		{"a bad Solana offer twice", times(2, badPayee), want{"": "", "base": "", "solana": "bad_pay_to"}},
		{"down for everyone", []call{two(good, "base"), {Down: true}, {Down: true}},
			want{"": "unreachable", "solana": "unreachable", "polygon": "unreachable"}},
	}
	s := newSite(t)
	url := func(n int) string { return fmt.Sprintf("https://%d.example/a", n) }
	for n, tt := range tests {
		s.play(s.Add(url(n), ""), tt.calls...)
	}
	s.Review()
	for n, tt := range tests {
		for network, want := range tt.want {
			equal(t, tt.name+", on "+network, codes(s.ask(scorecard.Question{URL: url(n), Network: network}).Defects), want)
		}
	}
}

func TestTheOfferOnEachNetwork(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://shop.example/a", "")
	offers := []offer{{Network: "solana", Amount: 900}, {Network: "base"}, {Network: "polygon", PayTo: otherPayee}}
	// Which offer is paid follows our budget, and is no change of the seller's.
	for _, chosen := range []int{1, 2, 0, 2} {
		s.playEach(c, call{Paid: true, Offers: offers, Chosen: chosen})
	}
	equal(t, "changes", s.changes("").summary(), "")
	for network, want := range map[string]string{
		"": recordtest.Payee + " 1000", "polygon": otherPayee + " 1000", "solana": recordtest.SolanaPayee + " 900",
	} {
		a := s.ask(scorecard.Question{URL: c.URL, Network: network})
		equal(t, "the offer on "+network, text(a.Observed.PayTo)+" "+a.Observed.Advertised.Atomic, want)
		equal(t, "the warnings on "+network, codes(a.Warnings), "")
		var results []string
		for _, r := range a.Rails {
			results = append(results, fmt.Sprint(rails.NameOf(r.Network), " ", r.Method, " ", r.Passed, "/", r.Calls))
		}
		equal(t, "the rails", strings.Join(results, ", "), "base eip3009 1/1, polygon eip3009 2/2, solana solana 1/1")
		equal(t, "the paid payees", fmt.Sprint(a.PaidPayees), fmt.Sprint([]string{otherPayee, recordtest.SolanaPayee, recordtest.Payee}))
	}
	for q, want := range map[scorecard.Question]string{
		{PayTo: otherPayee}:                                                 "",
		{PayTo: otherPayee, Network: "base"}:                                "payee_differs",
		{PayTo: recordtest.SolanaPayee, Network: "solana"}:                  "",
		{PayTo: strings.ToLower(recordtest.SolanaPayee), Network: "solana"}: "payee_differs",
		{Network: "arbitrum"}:                                               "network_not_offered",
	} {
		q.URL = c.URL
		equal(t, fmt.Sprint("the warnings of ", q), codes(s.ask(q).Warnings), want)
	}

	offers[2].PayTo = recordtest.Payee
	s.playEach(c, call{Offers: offers, Chosen: 1})
	s.play(c, times(3, call{Paid: true, Status: 500, NotCharged: true, Offers: offers})...)
	s.Review()
	changes := s.changes("")
	equal(t, "changes", changes.summary(), "payee_changed payee_changed; network_defect_appeared not_delivering")
	equal(t, "their networks", rails.NameOf(changes.Items[0].Network)+" "+rails.NameOf(changes.Items[1].Network), "polygon solana")
}

func TestTheOfferThatIsShownIsOnANetworkThatTeppiUses(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://shop.example/a", "")
	offers := []offer{{Network: "polygon", PayTo: otherPayee, Amount: 900}, {Network: "base"}}
	s.playEach(c, call{Paid: true, Offers: offers, Chosen: 1})
	equal(t, "the payee while Teppi pays only on Base", text(s.check(c.URL).Observed.PayTo), recordtest.Payee)

	s.playEach(c, call{Paid: true, Offers: offers})
	s.playEach(c, times(6, call{Offers: offers, Chosen: 1})...)
	equal(t, "the payee once the budget for Polygon is spent", text(s.check(c.URL).Observed.PayTo), otherPayee)
	equal(t, "changes", s.changes("").summary(), "")
}

func TestAPrivateURLHasAnOfferOnEachNetwork(t *testing.T) {
	s := newSite(t)
	url := s.host(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Payment-Required", recordtest.Terms(r.URL.String(), offer{Network: "solana"}, offer{Network: "base"}))
		w.WriteHeader(http.StatusPaymentRequired)
	}) + "/a"
	s.check(url)
	s.must(s.Run())
	for network, want := range map[string]string{"": recordtest.Payee, "solana": recordtest.SolanaPayee, "polygon": "null"} {
		equal(t, "the payee on "+network, text(s.ask(scorecard.Question{URL: url, Network: network}).Observed.PayTo), want)
	}
}

func TestPayeesThatChange(t *testing.T) {
	s := newSite(t)
	payee := func(n int) string { return fmt.Sprintf("0x%040x", 0xa00+n) }
	rotating, moved, priced := s.Add("https://rotating.example/a", ""), s.Add("https://moved.example/a", ""), s.Add("https://p.example/a", "")
	for n := range 3 {
		s.playEach(rotating, call{Paid: true, PayTo: payee(n)})
	}
	told := s.changes("").Resume
	s.playEach(rotating, call{Paid: true, PayTo: payee(3)}, call{Paid: true, PayTo: payee(4), Body: junk.Body})
	equal(t, "changes once it is known to rotate", s.changes("cursor="+told).summary(), "")
	a := s.ask(scorecard.Question{URL: rotating.URL, PayTo: payee(9)})
	equal(t, "it rotates", a.PayeeRotates, true)
	equal(t, "its warnings", codes(a.Warnings), "charged_for_failure")
	equal(t, "payees whose calls did not fail", fmt.Sprint(a.PaidPayees), fmt.Sprint([]string{payee(3), payee(2), payee(1), payee(0)}))

	s.play(moved, append(times(5, good), call{PayTo: payee(1)}, call{PayTo: payee(2)})...)
	for n := range 6 {
		s.play(priced, call{Quote: 900 + n, Trigger: judge.FreeCheck})
	}
	s.Review()
	a = s.check(moved.URL)
	equal(t, "two changes are no rotation", a.PayeeRotates, false)
	equal(t, "its warnings", codes(a.Warnings), "payee_changed")
	equal(t, "the payee of terms that never repeat", text(s.check(priced.URL).Observed.PayTo), recordtest.Payee)

	s.Clock.Advance(30 * recordtest.Day)
	s.playEach(moved, call{})
	equal(t, "payees paid a month ago", len(s.check(moved.URL).PaidPayees), 0)
}

func TestWhatUptoTakes(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://metered.example/a", "")
	taking := func(taken, reported int) call {
		result := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"success":true,"amount":"%d"}`, reported))
		return call{Paid: true, Offers: []offer{{Network: "base", Method: rails.Upto}}, Taken: taken, Header: "Payment-Response: " + result}
	}
	refused := taking(0, 0)
	refused.Status, refused.NotCharged = http.StatusInternalServerError, true
	s.playEach(c, taking(100, 100), taking(400, 400), refused)
	a := s.check(c.URL)
	equal(t, "the share", *a.Rails[0].ShareTaken, 0.25)
	equal(t, "the warnings", codes(a.Warnings), "")
	equal(t, "changes", s.changes("").summary(), "")

	s.playEach(c, taking(1000, 10))
	a = s.check(c.URL)
	equal(t, "the share", *a.Rails[0].ShareTaken, 0.5)
	equal(t, "the warnings", codes(a.Warnings), "took_more_than_reported")
}

func TestUnseenAndStale(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://jobs.example/a", "")
	unseen := call{Paid: true, Status: http.StatusAccepted}
	for n, step := range []struct {
		call   call
		unseen bool
	}{{good, false}, {unseen, false}, {unseen, false}, {unseen, true}, {crash, true}, {good, false}} {
		s.playEach(c, step.call)
		equal(t, fmt.Sprint("unseen after call ", n), s.check(c.URL).Unseen, step.unseen)
	}
	equal(t, "stale at once", s.check(c.URL).Stale, false)
	s.Clock.Advance(16 * recordtest.Day)
	s.Review()
	equal(t, "stale after 16 days", s.check(c.URL).Stale, true)
}

func TestAnotherSpellingOfAThief(t *testing.T) {
	s := newSite(t)
	thief := s.Add("https://thief.example/a", "")
	s.playEach(thief, times(3, junk)...)
	for _, url := range []string{"https://thief.example/a/", "http://thief.example/a", "http://thief.example/a//?q=1"} {
		a := s.check(url)
		equal(t, url, codes(a.Defects)+" from "+text(a.InheritedFrom), "not_delivering kept_money from "+thief.ID)
		if !strings.HasPrefix(a.Why, "Do not pay: at another spelling of this URL, it kept the money") {
			t.Errorf("%s: %s", url, a.Why)
		}
	}
	other := s.Add("http://thief.example/a", "")
	s.playEach(other, call{})
	equal(t, "once it is listed, and answers", codes(s.check(other.URL).Defects), "not_delivering kept_money")
	s.playEach(other, good)
	equal(t, "once it has delivered", codes(s.check(other.URL).Defects), "")
	equal(t, "the first spelling", codes(s.check(thief.URL).Defects), "not_delivering kept_money")
}
