package probe

import (
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/probe/terms"
)

// published is how long a seller is held to a schema or an example that it has
// stopped showing.
const published = 14 * 24 * time.Hour

// memory is what a capability's 402s have taught us.
type memory struct {
	At       time.Time           `json:"at"`
	Declared capability.Declared `json:"declared"`
	// Last holds the newest quotes, and ByInput the newest for each input that
	// may be sent again.
	Last       []quote            `json:"last"`
	ByInput    map[string][]quote `json:"by_input"`
	SchemaHash string             `json:"schema_hash"`
	SchemaAt   time.Time          `json:"schema_at"`
}

// declared returns what the last 402 said of the input. The first release took an
// echoed path for an example and escaped it again on every probe, so its path values are dropped.
func (m memory) declared() capability.Declared {
	d := inputs.Stored(m.Declared)
	if d.Input != nil && !d.Vetted {
		d.Input.Path = nil
	}
	return d
}

// quote is the cheapest offer on one network by one method.
type quote struct {
	Network string       `json:"network"`
	Method  string       `json:"method,omitempty"`
	Amount  money.Amount `json:"amount"`
	PayTo   string       `json:"pay_to"`
}

func quoteOf(o terms.Offer) quote {
	return quote{Network: o.Network, Method: o.Method, Amount: pay.Price(o), PayTo: rails.Fold(o.PayTo)}
}

// quotesOf lists a handshake's quotes, cheapest first.
func quotesOf(h call.Handshake, networks []string) []quote {
	var quotes []quote
	for _, offer := range payableOn(h.Reading, networks) {
		quotes = append(quotes, quoteOf(offer))
	}
	slices.SortStableFunc(quotes, func(a, b quote) int { return a.Amount.Cmp(b.Amount) })
	return quotes
}

// after returns the memory once it has taken in a handshake that had terms.
func (m memory) after(c catalog.Capability, h call.Handshake, networks []string, now time.Time) memory {
	// A value that the operator takes out of the config must not live on as the seller's.
	if !h.EchoesValues {
		m.At, m.Declared = now, h.Published
	}
	if schema := h.Reading.OutputSchema; schema != nil {
		m.SchemaHash, m.SchemaAt = digest.Of(schema.Raw()), now
	}
	quotes := quotesOf(h, networks)
	if len(quotes) == 0 {
		// Broken terms must not wipe the price, or end the paid draws that show them up.
		return m
	}
	byInput := map[string][]quote{}
	for _, in := range c.Inputs {
		if other := call.Key(c.Address, in.Input); m.ByInput[other] != nil {
			byInput[other] = m.ByInput[other]
		}
	}
	byInput[call.Key(c.Address, h.Input)] = quotes
	m.Last, m.ByInput = quotes, byInput
	return m
}

// listed is the price on record before this probe, or nil. Our own change of rail must not pass for the seller's change of price.
// So the same rail comes first, and another's price counts only if every offer on these networks has moved away from it, to one side.
func (m memory) listed(c catalog.Capability, h call.Handshake, offer terms.Offer, networks []string) *money.Amount {
	quotes := m.ByInput[call.Key(c.Address, h.Input)]
	if i := slices.IndexFunc(quotes, func(q quote) bool { return q.Network == offer.Network && q.Method == offer.Method }); i >= 0 {
		return &quotes[i].Amount
	}
	other := c.Price
	if len(quotes) > 0 {
		other = &quotes[0].Amount
	}
	if other == nil {
		return nil
	}
	side := pay.Price(offer).Cmp(*other)
	if slices.ContainsFunc(quotesOf(h, networks), func(q quote) bool { return q.Amount.Cmp(*other) != side }) {
		return nil
	}
	return other
}
