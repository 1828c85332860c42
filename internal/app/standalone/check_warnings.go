package standalone

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/prober/check"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// Coinbase's facilitator refuses payments past these limits, with errors that name neither cause.
const (
	longestDescription = 500  // characters
	lowestPrice        = 1000 // atomic units of USDC
)

// checkWarning is something that may cost a seller its sales. Unlike a defect, it
// changes no grade and no exit status.
type checkWarning struct {
	Code string `json:"code"`
	Says string `json:"says"`
	Fix  string `json:"fix"`
}

func checkWarnings(c *check.Checked) []checkWarning {
	var warnings []checkWarning
	warn := func(code string, args ...any) {
		f := findings.TermsWarnings.Get(code)
		warnings = append(warnings, checkWarning{Code: code, Says: f.Say(args...), Fix: f.Fix})
	}
	if length := descriptionLength(c.Reading); length > longestDescription {
		warn(findings.DescriptionTooLong, length, longestDescription)
	}
	if slices.ContainsFunc(c.Reading.Offers, costsTooLittle) {
		warn(findings.PriceTooLow)
	}
	if needed := neededInput(c); len(needed) > 0 {
		warn(findings.NoInputExample, strings.Join(needed, ", "))
	}
	return warnings
}

// descriptionLength is that of the longest description: v2 has one, and v1 one for each offer.
func descriptionLength(r terms.Reading) int {
	longest := utf8.RuneCountInString(loose.Parse(r.Resource).Get("description").Text())
	for _, o := range r.Offers {
		longest = max(longest, utf8.RuneCountInString(loose.Parse(o.Raw).Get("description").Text()))
	}
	return longest
}

func costsTooLittle(o terms.Offer) bool {
	return o.Payable && money.Units(lowestPrice).Exceeds(pay.Price(o))
}

// neededInput names the required inputs for which the terms give no value, whatever was sent.
func neededInput(c *check.Checked) []string {
	address := capability.Address{Method: c.Method, URL: c.URL}
	declared := inputs.FromTerms(c.Reading, address, nil)
	switch {
	case c.Status == http.StatusBadRequest || c.Status == http.StatusUnprocessableEntity:
		return []string{"(whatever it checks before quoting a price)"}
	case c.Reading.Version == 0 || declared.Input != nil || declared.Missing != nil:
		return declared.Missing
	}
	return address.Parameters()
}
