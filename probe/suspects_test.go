package probe

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/terms"
)

// In these tables a letter names a rail, and "-" none.
var lettered = map[byte]rail{
	'b': {"eip155:8453", rails.EIP3009}, 'g': {"eip155:137", rails.EIP3009}, 't': {"eip155:84532", rails.EIP3009},
	'p': {"eip155:8453", rails.Permit2}, 'u': {"eip155:8453", rails.Upto}, 's': {"solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp", rails.Solana},
	'f': {"eip155:14", rails.EIP3009},
}

// offered reads offers such as "b10 s9", each a rail and its price. The token on f has 18 decimals.
func offered(text string) (offers []terms.Offer) {
	for word := range strings.FieldsSeq(text) {
		r := lettered[word[0]]
		o := terms.Offer{Network: r.Network, Method: r.Method, Amount: word[1:], Payable: true}
		if word[0] == 'f' {
			o.Amount, o.Decimals = o.Amount+"000000000000", 18
		}
		offers = append(offers, o)
	}
	return offers
}

// history reads calls such as "b+k s?", the oldest first.
// Each passed (+), failed (x), failed and kept the money (k), or gave no verdict (?).
func history(text string) (calls []paidCall, payments []payment) {
	for word := range strings.FieldsSeq(text) {
		r := lettered[word[0]]
		for _, result := range word[1:] {
			payments = slices.Insert(payments, 0, payment{rail: r, Inconclusive: result == '?'})
			if result != '?' {
				calls = append(calls, paidCall{Call: alarm.Call{Failed: result != '+', KeptMoney: result == 'k'}, rail: r})
			}
		}
	}
	return calls, payments
}

func lettersOf(offers []terms.Offer) (letters string) {
	for _, o := range offers {
		for letter, r := range lettered {
			if r == offeredOn(o) {
				letters += string(letter)
			}
		}
	}
	return letters
}

func TestWhereHalfOfTheScheduledProbesGo(t *testing.T) {
	for _, tt := range []struct{ name, offers, history, want string }{
		{"the cheapest", "b10 s9", "s+++", "s"},
		{"the cheapest in dollars", "b10 f9", "", "f"},
		{"any of equal price", "b10 f10 s10 u11", "", "bfs"},
		{"past a flagged rail", "b10 s9", "sxxx", "b"},
		{"past one that keeps money", "b10 s9", "skkk", "b"},
		{"not past two failures", "b10 s9", "sxx", "s"},
		{"not past a rail that has recovered", "b10 s9", "sxxx++++++++++++++", "s"},
		{"not to another flagged rail", "b10 s9", "sxxx bxxx", "s"},
		{"a flag does not shrink a thief's share among equals", "b10 p10 u10 s11", "bkkk p+ u+", "bpu"},
		{"past a decoy that gives no verdict", "b10 u9", "u???", "b"},
		{"and again, after the other was paid", "b10 u9", "u??? b+++", "b"},
		{"not past a short outage", "b10 u9", "u+??", "u"},
		{"not past one that is over", "b10 u9", "u???+", "u"},
		{"not past a sound rail, for another's silence", "b10 u9", "u+ b???", "u"},
		{"past several decoys of one price", "b10 u9 p9 s9", "u? p? s?", "b"},
		{"past a flagged decoy and a silent one", "b10 u9 p9", "u??? pxxx", "b"},
		{"past a row of decoys at once", "b10 u7 p8 s9", "u???", "b"},
		{"past a second silent main rail", "b10 g9 u8", "u??? g???", "b"},
		{"to the next cheapest, with no main rail", "s10 p9 u8", "u???", "p"},
		{"nowhere else, if all are silent", "b10 u9", "u??? b???", "u"},
	} {
		calls, payments := history(tt.history)
		if got := lettersOf(cheapest(passOver(offered(tt.offers), calls, payments))); got != tt.want {
			t.Errorf("%s: %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestFollowUpsGoToTheSuspectRail(t *testing.T) {
	for _, tt := range []struct {
		name, offers, history string
		due                   bool
		want                  string
	}{
		{"no failure", "b10 s9", "", false, "s"},
		{"a failure on a dearer rail", "b10 s9", "bk", true, "b"},
		{"passes elsewhere do not clear it", "b10 s9", "bk s++++", true, "b"},
		{"its own passes do", "b10 s9", "bk+++++++++", false, "s"},
		{"failures spread over rails", "b10 p10 u10", "bk pk", true, "bp"},
		{"a flagged rail gets a recheck, and no follow-up", "b10 s9", "bkkk", false, "b"},
		{"passes elsewhere do not start them again", "b10 s9", "bkkk s+", false, "b"},
		{"its own pass does", "b10 s9", "bkkk+", true, "b"},
		{"a flagged decoy does not draw them off", "b10 s9", "sxxx bk", true, "b"},
		{"a rail that is withdrawn", "s9", "bk s++", true, "s"},
		{"they end once it is out of reach", "s9", "bk s+++++", false, "s"},
		{"a failure with no rail counts on each", "b10 s9", "-x s+", true, "s"},
		{"and on its own", "b10 s9", "-x", true, "s"},
	} {
		calls, _ := history(tt.history)
		if due, got := undecided(calls), lettersOf(cheapest(mostSuspect(offered(tt.offers), calls))); due != tt.due || got != tt.want {
			t.Errorf("%s: due %t on %q, want %t on %q", tt.name, due, got, tt.due, tt.want)
		}
	}
}

func TestTheListedPriceAfterAChangeOfRail(t *testing.T) {
	networks := []string{lettered['b'].Network, lettered['g'].Network, lettered['s'].Network, lettered['f'].Network}
	handshake := func(offers string) (h call.Handshake) {
		for _, o := range offered(offers) {
			h.Reading.Rails = append(h.Reading.Rails, terms.Rail{Offer: o})
		}
		return h
	}
	// The catalog's price is 10. The first of today's offers is the one that is paid, and a want of 0 is no listed price.
	for _, tt := range []struct {
		name, before, today string
		want                int
	}{
		{"its own rail's last quote", "b10 s5", "b20 s5", 10},
		{"the same, in another token", "b5 f10", "f20 b5", 10},
		{"a cheaper rail than the catalog's", "", "s5 b10", 0},
		{"a cheaper rail that is new", "b10", "u5 b10", 0},
		{"a dearer rail that is new", "b10", "u50 b10", 0},
		{"a rise by moving to a new rail", "b10", "s20", 10},
		{"a rise on every rail, one of them new", "b10", "s19 b20", 10},
		{"a cut by moving to a new rail", "b10", "s5", 10},
		{"the catalog's price, kept only on a test network", "", "b100 t10", 10},
	} {
		c := catalog.Capability{Address: capability.Address{Method: http.MethodGet, URL: "https://s.test/"}, Price: new(money.Units(10))}
		known := memory{}.after(c, handshake(tt.before), networks, c.AddedAt)
		got := "0"
		if listed := known.listed(c, handshake(tt.today), offered(tt.today)[0], networks); listed != nil {
			got = listed.String()
		}
		if got != strconv.Itoa(tt.want) {
			t.Errorf("%s: %s, want %d", tt.name, got, tt.want)
		}
	}
}
