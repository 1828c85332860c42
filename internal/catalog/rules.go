package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/catalog/listing"
)

// Rules say which capabilities are paid.
type Rules struct {
	deny []*regexp.Regexp
	pay  []payRule
	// Values complete the input of an endpoint that could not be paid without them.
	Values inputs.Values
}

type payRule struct {
	host     *regexp.Regexp
	class    string
	maxPrice money.Amount
}

// NewRules compiles the operator's rules.
func NewRules(c config.Catalog) Rules {
	r := Rules{Values: inputs.NewValues(c.Values)}
	for _, pattern := range c.Deny {
		// A pattern with no method, such as "/send", would otherwise match nothing.
		r.deny = append(r.deny, glob("*"+strings.TrimSpace(pattern)+"*"))
	}
	for _, rule := range c.Pay {
		host := "*"
		if rule.Host != "" {
			host = rule.Host
		}
		r.pay = append(r.pay, payRule{glob(host), listing.Class(rule.Class), rule.MaxPrice.Amount})
	}
	return r
}

func glob(pattern string) *regexp.Regexp {
	return regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
}

// Denies reports whether the deny list names a request.
func (r Rules) Denies(method, url string) bool {
	return slices.ContainsFunc(r.deny, func(pattern *regexp.Regexp) bool { return pattern.MatchString(method + " " + url) })
}

// Refuses returns why a capability is not to be paid at this price, or "".
func (r Rules) Refuses(c Capability, price money.Amount) string {
	selects := func(rule payRule) bool {
		return rule.host.MatchString(c.Host()) && (rule.class == "" || rule.class == c.Class) &&
			(rule.maxPrice.IsZero() || !price.Exceeds(rule.maxPrice))
	}
	switch {
	case r.Denies(c.Method, c.URL):
		return "denied"
	case c.Pay != nil && !*c.Pay:
		return "free_only"
	case c.Pay == nil && !slices.ContainsFunc(r.pay, selects):
		return "not_selected"
	}
	return ""
}
