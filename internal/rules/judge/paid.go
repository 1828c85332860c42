package judge

import (
	"errors"
	"math/big"
	"net/http"
	"slices"
	"strings"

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
	if e = h.newEntry(scoring.Delivery, "-paid"); schema != nil {
		e.Tier = scoring.Outcome
	}
	blame := slices.IndexFunc(h.defects, func(d Defect) bool { return d.Blocking && d.SellersFault })
	switch {
	case h.Purchase.Attempt != nil:
		return h.attemptEntry(e, schema, read)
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
	return terms.CompileSchema(raw)
}

// row is one line of the judging table. The zero values are null.
type row struct {
	reason, detail            string
	inconclusive              bool
	live, conforms, delivered *bool
	timed                     bool
}

func undecided(reason string) row { return row{reason: reason, inconclusive: true} }

func failed(reason string, live bool) row {
	return row{reason: reason, live: &live, conforms: new(false), delivered: new(false)}
}

// failedIfCharged is for what might be our doing, unless the seller kept the money.
func failedIfCharged(reason string, charged bool) row {
	if charged {
		return failed(reason, true)
	}
	return undecided(reason)
}

func (h handshake) attemptEntry(e *Entry, schema *terms.Schema, read Source) (*Entry, string, error) {
	a := h.Purchase.Attempt
	if h.quote == nil {
		return nil, "", errors.New("the observation has a payment but no rail")
	}
	e.Contributor, e.Settlement, e.RequestHash, e.ResponseHash = a.Contributor, a.Settlement, nil, nil
	r := undecided(AnswerLost)
	var err error
	if len(a.Exchanges) > 0 {
		if r, err = h.judgeExchanges(e, schema, read); err != nil {
			return nil, "", err
		}
	}

	kept := new(big.Int)
	e.Reasons, e.Detail = []string{r.reason, NotCharged}, r.detail
	if a.Settlement != nil {
		e.Reasons[1] = Charged
		if kept, err = amount(a.Settlement.Amount); err != nil {
			return nil, "", err
		}
	}
	switch {
	case r.inconclusive && a.Settlement == nil:
		return nil, r.reason, nil
	case r.inconclusive:
		return e, r.reason, nil
	}

	e.Delivered, e.Liveness, e.Honesty = r.delivered, score(*r.live), shortOf(kept, h.quote)
	if r.delivered != nil {
		e.SchemaConformance = score(*r.conforms)
		if schema != nil {
			e.Correctness = score(*r.delivered)
		}
		if *r.delivered {
			e.Honesty = score(true)
		}
	}
	if r.timed {
		e.LatencyMS = latency(a.Exchanges)
	}
	if a.Settlement != nil {
		e.PriceStability = stability(kept, h.listed)
	}
	if r.reason == PastOurLimit {
		e.Warnings = append(e.Warnings, PastOurLimit)
	}
	return e, "", nil
}

// judgeExchanges finds the row, and notes on the entry what it saw on the way.
func (h handshake) judgeExchanges(e *Entry, schema *terms.Schema, read Source) (row, error) {
	a := h.Purchase.Attempt
	first, last := a.Exchanges[0], a.Exchanges[len(a.Exchanges)-1]
	e.RequestHash, e.ResponseHash = orNull(first.RequestHash), orNull(last.ResponseHash)
	reply, err := response(first, read)
	if err != nil {
		return row{}, err
	}
	if hint := terms.SettlementHint(reply.Header); hint != "" && a.Settlement != nil && !strings.EqualFold(hint, a.Settlement.Transaction) {
		e.Warnings = append(e.Warnings, WrongTransaction)
	}
	polled := reply.Status == http.StatusAccepted
	if len(a.Exchanges) > 1 {
		if reply, err = response(last, read); err != nil {
			return row{}, err
		}
	}
	if r, decided := h.withoutOutput(last.Ending, reply); decided {
		return r, nil
	}

	charged := a.Settlement != nil
	out, err := answer.Read(reply, last.Ending != Complete)
	switch {
	case errors.Is(err, transcript.ErrTooLarge):
		return failedIfCharged(PastOurLimit, charged), nil
	case polled && out.Pending():
		return failedIfCharged(NeverDelivered, charged), nil
	}
	r := judgeOutput(out, err, schema, h.Purchase.Assertions)
	if r.reason == PastOurLimit {
		return failedIfCharged(PastOurLimit, charged), nil
	}
	// A stream that was still open has no time at which it was whole.
	r.timed = last.Ending == Complete
	e.AnswerFingerprint = out.Fingerprint()
	if h.InputSource == "operator" && out.Equals(h.reading.OutputExample) {
		e.Warnings = append(e.Warnings, ExampleReturned)
	}
	return r, nil
}

// withoutOutput decides every case in which there is no 2xx output to look at.
func (h handshake) withoutOutput(ending Ending, reply transcript.Response) (r row, decided bool) {
	a := h.Purchase.Attempt
	charged, followed := a.Settlement != nil, len(a.Exchanges) > 1
	class := reply.Status / 100
	delivering := class == 2 && reply.Status != http.StatusAccepted
	switch {
	case ending == OurFailure, ending == AddressRefused && !followed:
		return undecided(string(ending)), true
	case delivering && (ending == Complete || ending != Cut && answer.HasEvents(reply)):
		return row{}, false
	case !charged && a.Honoured != nil && !*a.Honoured:
		return undecided(PaymentInDoubt), true
	case ending == TooLarge && (delivering || reply.Status == 0):
		return failedIfCharged(PastOurLimit, charged), true
	case class >= 5:
		return failed(ServerError, false), true
	case delivering, reply.Status == 0 && !followed:
		return failed(NoWholeAnswer, false), true
	case class != 4, followed:
		return failedIfCharged(NeverDelivered, charged), true
	}
	return h.refusal(reply.Status, charged), true
}

// refusal judges a 4xx to the paid request.
func (h handshake) refusal(status int, charged bool) row {
	ourInput := !h.sellersInput()
	if charged {
		if ourInput && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) {
			return row{reason: RefusedOurInput, live: new(true)}
		}
		return failed(RefusedRequest, true)
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return undecided(RefusedUs)
	case http.StatusPaymentRequired:
		if h.Purchase.Attempt.Honoured == nil {
			return undecided(PaymentInDoubt)
		}
		// Sending nothing can't be why a good payment was turned down.
		ourInput = ourInput && h.InputSource != "none"
	}
	if ourInput {
		return undecided(RefusedOurInput)
	}
	return failed(RefusedRequest, true)
}
