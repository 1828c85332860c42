package terms

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	maxAmount  = "115792089237316195423570985008687907853269984665640564039457584007913129639935" // 2^256-1
	fieldRunes = 128
)

var isDigits = regexp.MustCompile(`^[0-9]+$`).MatchString

// Offer is one entry of accepts. Its strings are safe to print, and are known
// to be well formed only if it is Payable.
type Offer struct {
	Scheme  string `json:"scheme"`
	Network string `json:"network"` // CAIP-2, unless it is a short name that we do not know
	Asset   string `json:"asset"`   // in the seller's letter case, as is PayTo
	Amount  string `json:"amount"`  // atomic units, with no leading zeros
	PayTo   string `json:"pay_to"`
	// MaxTimeoutSeconds is 0 when absent or unusable, and at most math.MaxInt32.
	MaxTimeoutSeconds int  `json:"max_timeout_seconds"`
	Payable           bool `json:"payable"`
	// Skipped says why the offer is not payable.
	Skipped string `json:"skipped,omitempty"`
	// Method is "solana", "permit2" or "upto". It is empty for EIP-3009, and for an offer of a kind that is not paid.
	Method string `json:"method,omitempty"`
	// Decimals are the token's. They are zero if there are six, as with USDC.
	Decimals int `json:"decimals,omitempty"`
	// Mechanism names a way of paying that is recognised and not paid, such as "batch_settlement".
	Mechanism string `json:"mechanism,omitempty"`
	// Raw is the entry as received.
	Raw json.RawMessage `json:"-"`
}

// judged is an offer with its faults.
type judged struct {
	Offer
	// candidate is set if the offer is of a kind that we pay, and so ours to judge.
	candidate bool
	defects   []Defect
}

func (r *Reading) readOffers(e envelope) {
	var all []judged
	hasExact := map[string]bool{}
	for i, entry := range e.accepts {
		o := judged{Offer: r.rules.describe(entry, e.version)}
		if r.rules.readsAllMethods {
			r.readMethod(entry, &o.Offer)
		} else {
			o.Skipped = r.rules.whyNotCandidate(entry, o.Offer)
		}
		if o.candidate = o.Skipped == ""; o.candidate {
			o.defects, o.Skipped = r.judgeCandidate(i, entry, o.Method)
		}
		if o.Skipped == "" && e.version == 1 && hasExact[o.Network] {
			o.Skipped = "a v1 seller takes payment only for its first exact offer on a network"
		}
		hasExact[o.Network] = hasExact[o.Network] || o.Scheme == "exact"
		o.Payable = o.Skipped == ""
		all = append(all, o)
	}
	if r.rules.readsAllMethods {
		r.Rails = r.rules.byRail(all)
	}
	r.showOffers(all)
}

func (rules *Rules) describe(entry loose.Value, version int) Offer {
	field := func(key string) string { return printable(entry.Get(key).String(), fieldRunes) }
	amount, _ := amountOf(entry, version)
	seconds, _ := timeoutOf(entry)
	return Offer{
		Scheme: field("scheme"), Network: rules.caip2(field("network")), Asset: field("asset"), PayTo: field("payTo"),
		Amount: printable(trimZeros(amount.String()), fieldRunes), MaxTimeoutSeconds: seconds, Raw: entry.Raw(),
	}
}

// whyNotCandidate explains an offer that may be perfectly good but is not ours to judge.
func (rules *Rules) whyNotCandidate(entry loose.Value, o Offer) string {
	extra := entry.Get("extra")
	method := extra.Get("assetTransferMethod")
	flow := extra.Get("paymentFlow")
	contract := extra.Get("verifyingContract")
	own, builtIn := rules.find(o.Network)
	_, isUSDC := rules.usdcAt(o.Asset, own)
	switch {
	case !entry.IsObject():
		return "the entry is not a JSON object"
	case o.Scheme != "exact" && o.Method != rails.Upto:
		return fmt.Sprintf("the scheme is %s, not exact", show(entry.Get("scheme")))
	case !builtIn:
		return fmt.Sprintf("the network is %s, which is not built in", show(entry.Get("network")))
	case o.Method == rails.EIP3009 && method.Present() && method.Text() != "eip3009":
		return fmt.Sprintf("the transfer method is %s, not eip3009", show(method))
	case flow.Present() && flow.Text() != "authorization" && flow.Text() != "upfront":
		return fmt.Sprintf("the payment flow is %s, not authorization or upfront", show(flow))
	case extra.Get("name").Text() == "GatewayWalletBatched":
		return "the payment needs a Circle Gateway deposit"
	case contract.Present() && !strings.EqualFold(contract.String(), o.Asset):
		return fmt.Sprintf("the signature is for the contract %s, not the token", show(contract))
	case rules.skipsRouters && extra.Get("settlementRouter").Present():
		return "the payee is a settlement router, which takes only a nonce that commits to its own fields"
	case own.isAddress(o.Asset) && !isUSDC:
		return "the asset is a token other than USDC"
	}
	return ""
}

// judgeCandidate returns a candidate's defects, and the first that blocks it.
func (r *Reading) judgeCandidate(index int, entry loose.Value, method string) (found []Defect, blocked string) {
	rail, _ := r.rules.find(entry.Get("network").Text())
	for _, d := range slices.Concat(
		r.rules.checkAsset(entry, rail), checkAmount(entry, r.Version), checkPayee(entry, rail),
		r.rules.checkDomain(entry, rail), checkFacilitator(entry, rail, method), checkForm(entry, rail, r.Version),
	) {
		if blocked == "" && d.Blocks == BlocksOffer {
			blocked = d.Says
		}
		d.Says = fmt.Sprintf("In offer %d, %s.", index+1, d.Says)
		found = append(found, d)
	}
	return found, blocked
}

func (rules *Rules) checkAsset(entry loose.Value, rail rail) []Defect {
	asset := entry.Get("asset")
	switch home, isUSDC := rules.usdcAt(asset.Text(), rail); {
	case !isUSDC:
		return []Defect{defect(BadAsset, "asset is %s, not the address %s", show(asset), rail.token)}
	case home.name != rail.name:
		return []Defect{defect(BadAsset, "asset is the USDC of %s; on %s it is %s", home.name, rail.name, rail.token)}
	}
	return nil
}

func checkAmount(entry loose.Value, version int) (found []Defect) {
	amount, misspelt := amountOf(entry, version)
	if misspelt {
		found = append(found, defect(NonstandardField, "the price is not under %s, its name in v%d", amountKeys[version], version))
	}
	switch digits := trimZeros(amount.String()); {
	case digits == "0":
		return append(found, defect(BadAmount, "the amount is zero, so there is nothing to pay").excused())
	case !isDigits(digits) || lessDigits(maxAmount, digits):
		return append(found, defect(BadAmount, "the amount is %s, not a whole number from 1 to 2^256-1 in plain digits", show(amount)))
	case amount.IsNumber():
		return append(found, defect(NonstandardField, "the amount is the number %s, not a string", show(amount)))
	}
	return found
}

func checkPayee(entry loose.Value, rail rail) []Defect {
	switch payTo := entry.Get("payTo"); {
	case !rail.isAddress(payTo.Text()):
		return []Defect{defect(BadPayTo, "payTo is %s, not %s", show(payTo), rail.addressForm())}
	case strings.Trim(payTo.Text(), "0") == "x", strings.Trim(payTo.Text(), "1") == "":
		return []Defect{defect(BadPayTo, "payTo is the zero address")}
	}
	return nil
}

func (rules *Rules) checkDomain(entry loose.Value, rail rail) []Defect {
	name := entry.Get("extra", "name")
	version := entry.Get("extra", "version")
	// A name that is right for the wrong network's token is one mistake, not two.
	home, isUSDC := rules.usdcAt(entry.Get("asset").Text(), rail)
	switch {
	case rail.isSolana():
	case name.Text() != rail.tokenName && (!isUSDC || name.Text() != home.tokenName):
		return []Defect{defect(BadEIP712Domain, "extra.name is %s; the token's own is %q", show(name), rail.tokenName)}
	case version.Text() != rail.version:
		return []Defect{defect(BadEIP712Domain, "extra.version is %s; the token's own is %q", show(version), rail.version)}
	}
	return nil
}

func checkForm(entry loose.Value, rail rail, version int) (found []Defect) {
	spelling := rail.network
	if version == 1 {
		spelling = rail.name
	}
	// Version 1 has no short name for most of the later networks.
	_, named := First.find(rail.network)
	if network := entry.Get("network"); network.Text() != spelling && (version != 1 || named || rail.isSolana()) {
		found = append(found, defect(NonstandardField, "the network is %s, which v%d writes as %q", show(network), version, spelling))
	}
	timeout := entry.Get("maxTimeoutSeconds")
	if _, readable := timeoutOf(entry); !readable {
		found = append(found, defect(MissingField, "maxTimeoutSeconds is %s", show(timeout)))
	} else if timeout.IsText() {
		found = append(found, defect(NonstandardField, "maxTimeoutSeconds is the string %s, not a number", show(timeout)))
	}
	if version == 1 && entry.Get("resource").String() == "" {
		found = append(found, defect(MissingField, "resource is absent"))
	}
	return found
}

var amountKeys = [...]string{1: "maxAmountRequired", 2: "amount"}

// amountOf falls back on the other version's key only when this one's is absent.
func amountOf(entry loose.Value, version int) (amount loose.Value, misspelt bool) {
	amount = entry.Get(amountKeys[version])
	if amount.Present() {
		return amount, false
	}
	amount = entry.Any(amountKeys[1:]...)
	return amount, amount.Present()
}

func timeoutOf(entry loose.Value) (seconds int, readable bool) {
	timeout := entry.Get("maxTimeoutSeconds")
	if !timeout.IsNumber() && !isDigits(timeout.Text()) {
		return 0, false
	}
	value, _ := strconv.ParseFloat(timeout.String(), 64) // an overflow gives infinity, which is clamped
	return int(min(max(value, 0), math.MaxInt32)), true
}

// trimZeros leaves anything but plain digits as it is.
func trimZeros(s string) string {
	if !isDigits(s) {
		return s
	}
	return strings.TrimLeft(s[:len(s)-1], "0") + s[len(s)-1:]
}

func lessDigits(a, b string) bool { return len(a) < len(b) || len(a) == len(b) && a < b }
