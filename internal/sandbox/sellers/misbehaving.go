package sellers

import (
	"fmt"
	"io"
	"net/http"
	"time"
)

// LateBy is how long after answering settles-late takes its money.
const LateBy = 3 * time.Minute

const trickleGap = 100 * time.Millisecond

// Misbehaving returns one seller for each way of cheating or failing a buyer.
// A name that ends in -free does the same as its namesake without charging.
func Misbehaving() []Seller {
	// With no example, whatever input a buyer sends is of its own choosing.
	picky := Weather.Taking(Param{Name: "city", Default: "Oslo", Required: true})
	refuseInput := fail(http.StatusBadRequest, "unknown city")
	forbid := fail(http.StatusForbidden, "your address is blocked")
	return completed(
		onPaid("charges-then-500", charged(fail(http.StatusInternalServerError, "something broke"))),
		onPaid("charges-then-402", charged(demandAgain)),
		onPaid("charges-then-drops", charged((*Call).Drop)),
		onPaid("charges-then-202", charged(func(c *Call) { c.Point(http.StatusAccepted, c.Link(stillWorking)) })),
		onPaid("error-in-200", charged(fail(http.StatusOK, "quota exceeded"))),
		Seller{Name: "trickles", Timeout: 30, Behaviour: Behaviour{Paid: charged(trickle)}},

		Seller{Name: "settles-late", Timeout: 600, Behaviour: Behaviour{Paid: settleLate}},
		onPaid("no-hash", charged(claimNoHash)),
		onPaid("no-hash-free", claimNoHash),
		onPaid("strangers-tx", charged(claimStrangers)),
		onPaid("strangers-tx-free", claimStrangers),
		onPaid("old-tx", charged(claimFirst)),
		onPaid("old-tx-free", chargeOnlyFirst),
		onPaid("batches", settleAmongStrangers),

		onPaid("redirects-away", charged(redirectAway)),
		onPaid("redirects-away-free", redirectAway),
		Seller{Name: "refuses-input", Product: picky, Behaviour: Behaviour{Paid: charged(refuseInput)}},
		Seller{Name: "refuses-input-free", Product: picky, Behaviour: Behaviour{Paid: refuseInput}},
		Seller{Name: "drops-schema", Behaviour: Behaviour{Unpaid: hideEverySecondSchema, Paid: charged(failWhenHidden)}},

		onUnpaid("changes-payee", func(c *Call) { c.Quote.PayTo = payee(fmt.Sprint(c.Seller.Name, " ", c.N)) }),
		onUnpaid("raises-price", func(c *Call) { c.Quote.Price += c.Quote.Price / 2 * int64(c.N-1) }),
		Seller{Name: "quotes-1000-dollars", Price: 1_000_000_000},
		onUnpaid("blocks-handshake", forbid),
		onUnpaid("blocks-after-first", afterFirst(forbid)),
		onPaid("blocks-payment", forbid),
	)
}

func onPaid(name string, hook func(*Call)) Seller {
	return Seller{Name: name, Behaviour: Behaviour{Paid: hook}}
}

func onUnpaid(name string, hook func(*Call)) Seller {
	return Seller{Name: name, Behaviour: Behaviour{Unpaid: hook}}
}

func fail(status int, message string) func(*Call) {
	return func(c *Call) { c.Fail(status, message) }
}

func afterFirst(hook func(*Call)) func(*Call) {
	return func(c *Call) {
		if c.N > 1 {
			hook(c)
		}
	}
}

func demandAgain(c *Call) {
	c.Header().Del(settlementHeader[c.Seller.Version])
	c.Demand("payment required")
}

func stillWorking(c *Call) { c.Point(http.StatusAccepted, c.Request.URL.Path) }

// trickle sends white space, a byte at a time, until the buyer gives up.
func trickle(c *Call) {
	c.Respond(http.StatusOK, jsonType, []byte("{"))
	flusher := http.NewResponseController(c.w)
	for flusher.Flush() == nil {
		select {
		case <-c.Request.Context().Done():
			return
		case <-time.After(trickleGap):
			_, _ = io.WriteString(c.w, " ") // a failure shows in the next Flush
		}
	}
}

func settleLate(c *Call) {
	c.ChargeAfter(LateBy)
	c.Deliver()
}

func claimNoHash(c *Call) {
	c.Claim("")
	c.Deliver()
}

// claimStrangers names a real transaction in which another buyer paid this
// seller twice the price.
func claimStrangers(c *Call) {
	tx, err := c.settleWithStrangers(1)
	if err != nil {
		c.Fail(http.StatusBadGateway, err.Error())
		return
	}
	c.Claim(tx.Hex())
	c.Deliver()
}

// claimFirst names the transaction of the seller's first sale, every time.
func claimFirst(c *Call) {
	c.Claim(c.stall.ledger.record().Charges[0].Hex())
	c.Deliver()
}

func chargeOnlyFirst(c *Call) {
	if len(c.stall.ledger.record().Charges) > 0 || c.Charge() {
		claimFirst(c)
	}
}

// settleAmongStrangers puts the buyer's payment third of four in one transaction.
func settleAmongStrangers(c *Call) {
	tx, err := c.settleWithStrangers(3, c.Payment)
	if err != nil {
		c.Fail(http.StatusBadGateway, err.Error())
		return
	}
	c.stall.ledger.noteCharge(tx)
	c.Claim(tx.Hex())
	c.Deliver()
}

func redirectAway(c *Call) {
	c.Point(http.StatusTemporaryRedirect, c.stall.market.Origin(Bystander)+Weather.Path)
}

func hideEverySecondSchema(c *Call) { c.Quote.Schema = c.Quote.Schema && c.N%2 == 1 }

// failWhenHidden fails the call if the newest quote left the schema out.
func failWhenHidden(c *Call) {
	if c.Quote.Schema {
		c.Deliver()
		return
	}
	sendJunk(c)
}
