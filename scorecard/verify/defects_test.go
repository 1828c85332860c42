package verify_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/verify"
)

func TestTheDefectsOfEachRailAreRecomputed(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	// The Solana offer names a payee that is no Solana address.
	offers := []recordtest.Offer{{Network: "base"}, {Network: "monad"}, {Network: "solana", PayTo: recordtest.Payee}}
	in.Days(2, recordtest.Call{Paid: true, Offers: offers}, c)
	in.Days(3, recordtest.Call{Paid: true, Offers: offers, Chosen: 1, Body: junk.Body}, c)
	in.Review()
	in.expect(c, verify.Options{}, verify.Same,
		"none, from 5 paid calls", "on monad by eip3009: not_delivering, kept_money", "on solana by solana: bad_pay_to")

	for says, lie := range map[string]func(a *scorecard.Answer){
		"2 of 2 calls passed, defects [not_delivering kept_money]": func(a *scorecard.Answer) { a.Rails[0].Defects = a.Rails[1].Defects },
		"0 of 3 calls passed, defects []":                          func(a *scorecard.Answer) { a.Rails[1].Defects = nil },
		"3 of 3 calls passed":                                      func(a *scorecard.Answer) { a.Rails[1].Passed = 3 },
		"PayeeRotates:true":                                        func(a *scorecard.Answer) { a.Rails[0].PayeeRotates = true },
		"states the paid payees":                                   func(a *scorecard.Answer) { a.PaidPayees = append(a.PaidPayees, "0x1") },
		"states that unseen is true":                               func(a *scorecard.Answer) { a.Unseen = true },
		// It has passed a call, so it inherits nothing.
		"states the defects": func(a *scorecard.Answer) {
			a.Defects, a.InheritedFrom = a.Rails[1].Defects, new("cap_0000000000000000")
		},
	} {
		in.before.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/v1/check" {
				return false
			}
			truth := httptest.NewRecorder()
			in.routes.ServeHTTP(truth, r)
			var a scorecard.Answer
			if err := json.Unmarshal(truth.Body.Bytes(), &a); err != nil {
				t.Error(err)
			}
			lie(&a)
			return json.NewEncoder(w).Encode(a) == nil
		}))
		in.expect(c, verify.Options{}, verify.Different, says)
	}
}

func TestInheritedDefectsAreNamed(t *testing.T) {
	in := newInstance(t)
	thief, spelling := in.Add("https://seller.example/price", ""), in.Add("https://seller.example/price/", "")
	in.Days(3, junk, thief)
	in.Days(1, recordtest.Call{}, spelling)
	in.Review()
	in.expect(spelling, verify.Options{}, verify.Same, "another spelling", thief.ID)
}

func TestDefectsThatAreNotRecomputedAreSkipped(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	in.Days(1, junk, c)
	in.Review()
	current := in.expect(c, verify.Options{}, verify.Same, "defects same")
	in.expect(c, verify.Options{CardHash: current.CardHash}, verify.Same, "defects skipped")
}
