package check

import (
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

const whyPrivate = "It has no grade, and we publish nothing of it, because we know of it only from buyers' questions."

// matchPrivate fills in an empty match with the terms that a lookup found for this very URL, and reports whether there are any.
func matchPrivate(q question, m *standings.Match) bool {
	method, quote, found := m.Lookup.Quote(q.route, q.anyMethod)
	if !found {
		return false
	}
	m.Method, m.URL = method, q.route.URL
	m.CapabilityID = new(capability.Address{Method: method, URL: m.URL}.ID())
	if quote.Amount != "" {
		m.PayTo, m.Asset, m.Amount = &quote.PayTo, &quote.Asset, &quote.Amount
	}
	for _, code := range quote.Defects {
		m.Defects = append(m.Defects, scorecard.Finding{Defect: code, Says: findings.TermsDefects.Get(code).Say()})
	}
	return true
}
