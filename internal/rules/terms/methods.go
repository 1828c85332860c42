package terms

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	sponsorExtension = "eip2612GasSponsoring"
	longestMemo      = 256
)

// The ways of paying that are recognised and not paid.
const (
	batchSettlement = "batch_settlement"
	circleGateway   = "circle_gateway"
	escrow          = "escrow"
	mpp             = "mpp"
	// Unsponsored is Permit2 or upto, where the buyer would need gas of its own to approve Permit2.
	Unsponsored = "approval_not_sponsored"
)

var mppChallenge = regexp.MustCompile(`(?i)(?:^|,)\s*(?:Payment|MPP)(?:\s|,|$)`)

func (r *Reading) noteChallenges(header http.Header) {
	if r.rules.readsAllMethods && mppChallenge.MatchString(strings.Join(headerValues(header, "WWW-Authenticate"), ",")) {
		r.noteUnpaid(mpp)
	}
}

func (r *Reading) noteUnpaid(mechanism string) {
	if mechanism != "" && !slices.Contains(r.Unpaid, mechanism) {
		r.Unpaid = append(r.Unpaid, mechanism)
	}
}

// readMethod works out how an offer is paid or, if it is not ours to judge, why not.
func (r *Reading) readMethod(entry loose.Value, o *Offer) {
	own, known := r.rules.find(o.Network)
	transfer := entry.Get("extra", "assetTransferMethod")
	switch {
	case !known:
	case own.isSolana() && o.Scheme == "exact":
		o.Method = rails.Solana
	case own.isSolana() || r.Version == 1:
	case o.Scheme == "upto" && (!transfer.Present() || transfer.Text() == "permit2"):
		o.Method = rails.Upto
	case o.Scheme == "exact" && transfer.Text() == "permit2":
		o.Method = rails.Permit2
	}
	o.Mechanism = mechanismOf(entry)
	o.Skipped = r.rules.whyNotCandidate(entry, *o)
	switch {
	case o.Skipped != "":
		o.Method = ""
	case o.Method == rails.Solana:
		o.Skipped = whyNotOnSolana(entry.Get("extra"))
	case o.Method != rails.EIP3009 && !loose.Parse(r.Extensions).Get(sponsorExtension).IsObject():
		o.Mechanism = Unsponsored
		o.Skipped = "the buyer must first approve Permit2 with gas of its own, as the terms do not offer " + sponsorExtension
	case o.Method != rails.EIP3009 && !entry.Get("extra", "name").Or(entry.Get("extra", "version")).Present():
		// Permit2 has a domain of its own, so a buyer who has approved it can pay this offer.
		o.Mechanism = Unsponsored
		o.Skipped = "the buyer must first approve Permit2 with gas of its own, as the offer does not name the token's EIP-712 domain"
	}
	if own.hasToken(o.Asset) {
		o.Decimals = own.decimals
	}
	r.noteUnpaid(o.Mechanism)
}

func mechanismOf(entry loose.Value) string {
	switch scheme := entry.Get("scheme").Text(); {
	case scheme == "batch-settlement":
		return batchSettlement
	case scheme == "auth-capture", scheme == "escrow", entry.Get("extra", "paymentFlow").Text() == "escrow":
		return escrow
	case entry.Get("extra", "name").Text() == "GatewayWalletBatched":
		return circleGateway
	}
	return ""
}

func whyNotOnSolana(extra loose.Value) string {
	versions := slices.Collect(extra.Get("transactionVersions").Items())
	switch {
	case len(slices.Collect(extra.Get("splits").Items())) > 0:
		return "the payment is split among several payees"
	case len(versions) > 0 && !slices.ContainsFunc(versions, func(v loose.Value) bool { return v.String() == "0" }):
		return "the seller does not take transactions of version 0"
	case len(extra.Get("memo").Text()) > longestMemo:
		return "the seller's memo is longer than 256 bytes"
	}
	return ""
}

// facilitatorKeys name the field of extra in which a method needs the facilitator's address.
var facilitatorKeys = map[string]string{rails.Solana: "feePayer", rails.Upto: "facilitatorAddress"}

func checkFacilitator(entry loose.Value, rail rail, method string) []Defect {
	key, needed := facilitatorKeys[method]
	if address := entry.Get("extra", key); needed && !rail.isAddress(address.Text()) {
		return []Defect{defect(BadFacilitator, "extra.%s is %s, not %s", key, show(address), rail.addressForm())}
	}
	return nil
}

func (r rail) addressForm() string {
	if r.isSolana() {
		return "an address in base58"
	}
	return "0x and 40 hex digits"
}

// Facilitator returns the account that must settle a payable offer, if its method names one.
func (o Offer) Facilitator() string {
	if key, named := facilitatorKeys[o.Method]; named {
		return loose.Parse(o.Raw).Get("extra", key).Text()
	}
	return ""
}

// Memo returns the text that the seller wants in a Solana payment, or "".
func (o Offer) Memo() string { return loose.Parse(o.Raw).Get("extra", "memo").Text() }
