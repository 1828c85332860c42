package judge

import (
	"errors"
	"math/big"
	"net/http"
	"slices"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
	"github.com/teppi/teppi/scoring"
)

// paidEntry judges a draw that was to be paid. It returns no entry if nothing
// was learnt and nothing was charged.
func (h handshake) paidEntry(free Entry, read Source) (e *Entry, inconclusive string, err error) {
	schema, err := h.schema(read)
	if err != nil {
		return nil, "", err
	}
	e = h.newEntry(scoring.Delivery, "-paid")
	if schema != nil {
		e.Tier = scoring.Outcome
	}
	blame := slices.IndexFunc(h.defects, func(d Defect) bool { return d.Blocking && d.SellersFault })
	switch {
	case h.Purchase.Attempt != nil:
		c, err := h.readCall(schema, read)
		if err != nil {
			return nil, "", err
		}
		return c.entry(e)
	case blame >= 0:
		e.Liveness, e.SchemaConformance, e.Reasons = free.Liveness, score(false), []string{h.defects[blame].Code}
	case h.quote != nil && h.quote.Cmp(h.listed) > 0:
		e.PriceStability, e.Reasons = stability(h.quote, h.listed), []string{QuoteAboveListed}
	default:
		e = nil
	}
	return e, "", nil
}

func (h handshake) schema(read Source) (*terms.Schema, error) {
	if h.reading.OutputSchema != nil || h.Purchase.SchemaHash == "" {
		return h.reading.OutputSchema, nil
	}
	raw, err := read(h.Purchase.SchemaHash)
	if err != nil {
		return nil, err
	}
	return h.rules.terms.CompileSchema(raw)
}

// call is a signed payment with its answers read. The rules of a version look at it in turn.
type call struct {
	handshake
	attempt *Attempt
	schema  *terms.Schema
	// replies has one for each exchange. The last of them is reply, and it ended as ending says.
	replies []transcript.Response
	reply   transcript.Response
	ending  Ending
	// followedTrail is nil until trail has been called.
	followedTrail *Trail
}

func (h handshake) readCall(schema *terms.Schema, read Source) (*call, error) {
	if h.quote == nil {
		return nil, errors.New("the observation has a payment but no rail")
	}
	c := &call{handshake: h, attempt: h.Purchase.Attempt, schema: schema}
	for _, x := range c.attempt.Exchanges {
		reply, err := response(x, read)
		if err != nil {
			return nil, err
		}
		c.replies, c.reply, c.ending = append(c.replies, reply), reply, x.Ending
	}
	return c, nil
}

func (c *call) charged() bool  { return c.attempt.Settlement != nil }
func (c *call) followed() bool { return len(c.replies) > 1 }

// claimsSuccess reports whether the last answer has a status under which output is sent.
func (c *call) claimsSuccess() bool {
	return c.reply.Status/100 == 2 && c.reply.Status != http.StatusAccepted
}

func (c *call) tooLarge() bool {
	return c.ending == TooLarge && (c.claimsSuccess() || c.reply.Status == 0)
}

// isWhole reports whether an answer can be judged. A stream need not end to have delivered.
func isWhole(ending Ending, reply transcript.Response) bool {
	return ending == Complete || ending != Cut && answer.HasEvents(reply)
}

// decide applies the version's table, whose last rule always applies.
func (c *call) decide() (r row) {
	for _, applies := range c.rules.purchase {
		var decided bool
		r, decided = applies(c)
		if decided {
			break
		}
	}
	return r
}

// entry fills in the paid entry from the row that decides the call.
func (c *call) entry(e *Entry) (*Entry, string, error) {
	a, r := c.attempt, c.decide()
	settled, refunded, err := a.amounts()
	if err != nil {
		return nil, "", err
	}
	e.Contributor = a.Contributor
	e.Settlement = a.Settlement
	e.RequestHash = nil
	e.ResponseHash = nil
	e.Reasons, e.Detail, e.AnswerFingerprint = []string{r.reason, NotCharged}, r.detail, r.fingerprint
	if c.charged() {
		e.Reasons[1] = Charged
	}
	if refunded.Sign() > 0 {
		e.Reasons = append(e.Reasons, Refunded)
	}
	if len(a.Exchanges) > 0 {
		e.RequestHash = orNull(a.Exchanges[0].RequestHash)
		e.ResponseHash = orNull(a.Exchanges[len(a.Exchanges)-1].ResponseHash)
		hint := c.rail.Hint(c.replies[0].Header)
		if hint != "" && c.charged() && hint != rails.Fold(a.Settlement.Transaction) {
			e.Warnings = append(e.Warnings, WrongTransaction)
		}
	}
	e.Warnings = append(e.Warnings, r.warnings...)
	// An upto seller may take any part of its quote. Its price is then the quote, and what it owes for a failure is what it took.
	price, owed := settled, c.quote
	if c.rail.Method == rails.Upto {
		price = c.quote
		if c.charged() {
			owed = settled
		}
		c.describeMetering(e, settled)
	}

	switch {
	case r.kind == isExcused:
		e.PriceStability = r.priceStability
		return e, r.reason, nil
	case r.kind != isJudged && !c.charged():
		return nil, r.reason, nil
	case r.kind == isUndecided:
		return e, r.reason, nil
	}
	if r.reason == PastOurLimit {
		e.Warnings = append(e.Warnings, PastOurLimit)
	}
	if c.charged() {
		e.PriceStability = stability(price, c.listed)
	}
	if r.kind == isUnseen {
		e.Unseen = true
		return e, r.reason, nil
	}
	if c.onlyItsRailFailed(r) {
		e.Delivered = r.delivered
		return e, "", nil
	}
	kept := new(big.Int).Sub(settled, refunded)
	c.fillValues(e, r, kept, owed)
	return e, "", nil
}

// onlyItsRailFailed reports whether a payment was turned down on one rail, while the seller offers a more usual one.
// That counts against the rail. It says nothing to the buyers on the other, and so gives the grade no value.
func (c *call) onlyItsRailFailed(r row) bool {
	turnedDown := r.reason == NoTokenAccount || c.refusalStatus() == http.StatusPaymentRequired
	return turnedDown && !c.charged() && r.delivered != nil && !*r.delivered && c.reading.HasMoreUsual(c.rail, c.Networks)
}

// refusalStatus is the last answer's status. Where Permit2 lacks its approval, sellers turn the payment down with a 412 for a 402.
func (c *call) refusalStatus() int {
	if c.reply.Status == http.StatusPreconditionFailed && !c.charged() && (c.rail.Method == rails.Permit2 || c.rail.Method == rails.Upto) {
		return http.StatusPaymentRequired
	}
	return c.reply.Status
}

func (c *call) describeMetering(e *Entry, settled *big.Int) {
	share, _ := new(big.Rat).SetFrac(settled, c.quote).Float64()
	e.ShareTaken = &share
	if len(c.replies) == 0 {
		return
	}
	if reported, err := amount(terms.ReportedAmount(c.replies[0].Header)); err == nil && settled.Cmp(reported) > 0 {
		e.Warnings = append(e.Warnings, TookMoreThanReported)
	}
}

func (c *call) fillValues(e *Entry, r row, kept, owed *big.Int) {
	e.Delivered = r.delivered
	e.Liveness = score(r.live)
	e.Honesty = shortOf(kept, owed)
	// When we were late, the time that the call took is partly ours.
	if r.timed && !slices.ContainsFunc(c.attempt.Exchanges, func(x Exchange) bool { return x.Late }) {
		e.LatencyMS = latency(c.attempt.Exchanges)
	}
	if r.delivered == nil {
		return
	}
	e.SchemaConformance = score(r.conforms)
	if c.schema != nil {
		e.Correctness = score(*r.delivered)
	}
	if *r.delivered {
		e.Honesty = score(true)
	}
}

// amounts returns what was taken, and how much of that was sent back.
func (a *Attempt) amounts() (settled, refunded *big.Int, err error) {
	settled = new(big.Int)
	refunded = new(big.Int)
	if a.Settlement == nil {
		return settled, refunded, nil
	}
	if settled, err = amount(a.Settlement.Amount); err != nil {
		return nil, nil, err
	}
	for _, refund := range a.Refunds {
		part, err := amount(refund.Amount)
		if err != nil {
			return nil, nil, err
		}
		refunded.Add(refunded, part)
	}
	if refunded.Cmp(settled) > 0 {
		refunded = settled
	}
	return settled, refunded, nil
}
