package judge

import (
	"math/big"
	"net/http"
	"regexp"
	"slices"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/terms"
)

// These are the rules for a paid call that gave no output. versions.go puts them in
// order. One that a released version lists must not change.

var (
	// The official middleware and its copies word a facilitator's failure in these ways.
	facilitatorFailed = regexp.MustCompile(`(?i)facilitator|failed to (?:verify|settle) payment|unexpected_(?:verify|settle)_error`)
	// A facilitator that turns a request down with a 4xx is not having an outage.
	facilitatorRefused = regexp.MustCompile(`(?i)\b4(?:0[0-79]|1\d|2[0-8])\b|bad request|unauthori[sz]ed|forbidden`)
)

func answerLost(c *call) (row, bool) { return undecided(AnswerLost), len(c.replies) == 0 }

func weFailed(c *call) (row, bool) {
	return undecided(string(c.ending)), c.ending == OurFailure || c.ending == AddressRefused && !c.followed()
}

func challenged(c *call) (row, bool) {
	return undecided(BotChallenge), !c.charged() && answer.IsChallenge(c.reply)
}

// followedInVain applies when a job or a download led to no output.
func followedInVain(c *call) (row, bool) {
	r, ended := c.trail().outcome()
	if r.reason == JobFailed && c.blamesOurInput() {
		return c.refusedOurInput(), true
	}
	return r, ended
}

// obstructed applies when the chain shows why a payment could not be taken.
func obstructed(c *call) (row, bool) {
	switch {
	case c.charged():
	case c.attempt.Obstacle == NoTokenAccount:
		return failed(NoTokenAccount), true
	case c.attempt.Obstacle == BlockhashExpired:
		return undecided(BlockhashExpired), true
	}
	return row{}, false
}

func paymentInDoubt(c *call) (row, bool) {
	return undecided(PaymentInDoubt), !c.charged() && c.attempt.Honoured != nil && !*c.attempt.Honoured
}

// paymentNotTaken holds the excuses for turning a payment down. None survives a charge.
func paymentNotTaken(c *call) (row, bool) {
	if c.charged() || c.followed() || c.reply.Status < http.StatusBadRequest {
		return row{}, false
	}
	again, _ := c.rules.readTerms(c.Described, c.ending, c.reply)
	if offer, found := again.RailBy(c.rail.Method, c.rail.Network); found && offer.Method == c.rail.Method &&
		offer.Amount != c.rail.Amount {
		price, _ := new(big.Int).SetString(offer.Amount, 10) // a payable offer's amount is sound
		return row{kind: isExcused, reason: Requoted, detail: "amount: " + offer.Amount, priceStability: stability(price, c.quote)}, true
	}
	out, _ := answer.Read(c.reply, false)
	if slices.ContainsFunc(slices.Concat(out.Messages(), terms.SettlementErrors(c.reply.Header), []string{again.Error}), c.namesAnOutage) {
		return row{kind: isExcused, reason: FacilitatorDown}, true
	}
	signedFor := c.attempt.SignedSeconds
	return undecided(SignedTooShort), c.reply.Status/100 == 4 && signedFor > 0 && signedFor < c.rail.MaxTimeoutSeconds
}

func (c *call) namesAnOutage(message string) bool {
	switch {
	case c.reply.Status == http.StatusPaymentRequired && message == "fetch failed":
		// Node's own words, which the middleware passes on when it can't reach its facilitator.
		return true
	case c.reply.Status == http.StatusPaymentRequired, c.reply.Status/100 == 5:
		return facilitatorFailed.MatchString(message) && !facilitatorRefused.MatchString(message)
	}
	return false
}

func pastOurLimit(c *call) (row, bool) { return unseen(PastOurLimit), c.tooLarge() }

// inputBlamed applies when an error status is, or may well be, the result of input that we chose.
func inputBlamed(c *call) (row, bool) {
	if c.sellersInput() || c.followed() {
		return row{}, false
	}
	switch c.refusalStatus() {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusTooManyRequests:
		return row{}, false
	case http.StatusInternalServerError:
		return c.refusedOurInput(), c.blamesOurInput() || c.FieldsLeftOut && !c.charged()
	case http.StatusNotFound:
		return c.refusedOurInput(), c.blamesOurInput() || c.OurPath
	}
	return c.refusedOurInput(), c.reply.Status >= http.StatusBadRequest && c.blamesOurInput()
}

// blamesOurInput reports whether we chose the input, and the last answer complains of it.
func (c *call) blamesOurInput() bool {
	out, _ := answer.Read(c.reply, c.ending != Complete) // an error may be mislabelled, and still be read
	return !c.sellersInput() && out.BlamesInput(c.InputSource != "none")
}

func serverError(c *call) (row, bool) { return down(ServerError), c.reply.Status/100 >= 5 }

func noWholeAnswer(c *call) (row, bool) {
	return down(NoWholeAnswer), c.claimsSuccess() || c.reply.Status == 0 && !c.followed()
}

// notRefused applies to any other status that is neither output nor a refusal.
func notRefused(c *call) (row, bool) {
	return c.failedIfCharged(NeverDelivered), c.reply.Status/100 != 4
}

// refused judges a 4xx to the paid request.
func refused(c *call) (row, bool) {
	status, ourInput := c.refusalStatus(), !c.sellersInput()
	if c.charged() {
		if ourInput && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) {
			return c.refusedOurInput(), true
		}
		return failed(RefusedRequest), true
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return undecided(RefusedUs), true
	case http.StatusPaymentRequired:
		if c.attempt.Honoured == nil {
			return undecided(PaymentInDoubt), true
		}
		// Sending nothing can't be why a good payment was turned down.
		ourInput = ourInput && c.InputSource != "none"
	}
	if ourInput {
		return c.refusedOurInput(), true
	}
	return failed(RefusedRequest), true
}
