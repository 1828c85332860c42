package explain

import (
	"net/http"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/judge"
)

// CheckCommand sends an endpoint the unpaid request that a probe sends.
func CheckCommand(a capability.Address) string {
	command := "teppi check " + text.Quote(a.URL)
	if a.Method != http.MethodGet {
		command += " --method " + a.Method
	}
	return command
}

// PayFlags make a command pay, up to the price that an entry was quoted. The entry is nil if it is withheld.
func PayFlags(e *judge.Entry) string {
	limit, rail := `"$PRICE"`, ""
	if e != nil && e.Quote != nil && e.Offer != nil {
		quote, _ := money.ParseAtomic(*e.Quote, e.Offer.Decimals) // a paid offer's amount is sound
		if whole := money.FromBig(quote.Big()); quote.Exceeds(whole) {
			quote = whole.Add(money.Units(1)) // the flag takes six decimals
		}
		limit = strings.TrimPrefix(quote.Dollars(), "$")
		if e.Offer.Method == rails.Permit2 || e.Offer.Method == rails.Upto {
			rail = " --pay-by " + e.Offer.Method
		}
		if _, builtIn := rails.Find(e.Offer.Network); !builtIn {
			rail += " --token " + text.Quote(e.Offer.Asset)
		}
	}
	return " --pay --max-price " + limit + rail + ` --rpc "$RPC_URL" --key-file payer.key`
}

// paidCommand repeats a paid call. teppi check sends the seller's own example, so a call with
// an input of ours is repeated from its transcript, by a counter-probe that is not filed.
func (x *Explainer) paidCommand(a capability.Address, hash string, e *judge.Entry) string {
	if e.InputSource == "operator" || e.InputSource == "schema" {
		return "teppi counter-probe " + hash + " --origin " + text.Quote(x.origin) + " --dry-run" + PayFlags(e)
	}
	return CheckCommand(a) + PayFlags(e)
}
