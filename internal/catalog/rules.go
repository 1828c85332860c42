package catalog

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/catalog/listing"
)

// Denied is the reason for not paying, or not probing, an endpoint on the deny list.
const Denied = "denied"

// Rules say which capabilities are paid, and which are left alone. They follow a reload of the settings.
type Rules struct {
	settings config.Catalog
	// globs holds the compiled form of each pattern that has been used.
	globs *sync.Map
	// Values complete the input of an endpoint that could not be paid without them.
	Values inputs.Values
}

// NewRules returns the operator's rules.
func NewRules(c config.Catalog) Rules {
	return Rules{settings: c, globs: new(sync.Map), Values: inputs.NewValues(c.Values)}
}

// matches reports whether the whole text fits a pattern in which * stands for anything.
func (r Rules) matches(pattern, text string) bool {
	compiled, found := r.globs.Load(pattern)
	if !found {
		compiled = regexp.MustCompile("(?is)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		r.globs.Store(pattern, compiled)
	}
	return compiled.(*regexp.Regexp).MatchString(text)
}

// Denies reports whether the deny list names a request.
func (r Rules) Denies(method, target string) bool {
	// A server takes /%73end for /send, even if another escape in the URL is broken.
	unescaped := escape.ReplaceAllStringFunc(target, func(escaped string) string {
		plain, _ := url.PathUnescape(escaped) // it is well formed
		return plain
	})
	return slices.ContainsFunc(r.settings.Current().Deny, func(pattern string) bool {
		pattern = widen(pattern)
		return r.matches(pattern, method+" "+target) || unescaped != target && r.matches(pattern, method+" "+unescaped)
	})
}

var (
	escape           = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	startsWithMethod = regexp.MustCompile(`(?i)^(?:` + strings.Join(capability.Methods(), "|") + `) `)
)

// widen lets a deny pattern match any part of a request. But a method at its start must be the request's own, or a seller
// that has our money could void the probe by redirecting to a URL that holds the words "put http".
func widen(pattern string) string {
	pattern = strings.TrimSpace(pattern) + "*"
	if startsWithMethod.MatchString(pattern) {
		return pattern
	}
	return "*" + pattern
}

// Skips reports whether a capability is sent nothing at all.
func (r Rules) Skips(c Capability) bool { return !c.ByHand && r.Denies(c.Method, c.URL) }

// DeniesFor is Denies for the requests of one capability's probe. It lets through a denied route that the operator
// added by hand, but not one to which a seller's redirect or example leads from there.
func (r Rules) DeniesFor(c Capability) func(method, target string) bool {
	return func(method, target string) bool {
		if !r.Denies(method, target) {
			return false
		}
		if !c.ByHand || method != c.Method {
			return true
		}
		if r.Denies(c.Method, c.URL) {
			requested, err := capability.Parse(method, target)
			return err != nil || !c.Covers(requested)
		}
		return !slices.ContainsFunc(c.Inputs, func(in Input) bool {
			own, _ := c.Expand(in.Input)
			return own == target
		})
	}
}

// Refuses returns why a capability is not to be paid at this price, or "".
func (r Rules) Refuses(c Capability, price money.Amount) string {
	selects := func(rule config.PayRule) bool {
		most := rule.MaxPrice
		cheapEnough := most == nil || !most.IsZero() && !price.Exceeds(most.Amount)
		return cheapEnough && r.matches(cmp.Or(rule.Host, "*"), c.Host()) && (rule.Class == "" || listing.Class(rule.Class) == c.Class)
	}
	switch {
	case r.Denies(c.Method, c.URL):
		return Denied
	case c.Pay != nil && !*c.Pay:
		return "free_only"
	case c.Pay == nil && !slices.ContainsFunc(r.settings.Current().Pay, selects):
		return "not_selected"
	}
	return ""
}
