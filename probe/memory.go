package probe

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/prober/call"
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

// quote is the cheapest offer on one network.
type quote struct {
	Network string         `json:"network"`
	Amount  money.Amount   `json:"amount"`
	PayTo   common.Address `json:"pay_to"`
}

// quotesOf lists a handshake's quotes, cheapest first.
func quotesOf(h call.Handshake, networks []string) []quote {
	var quotes []quote
	for _, network := range networks {
		if offer, ok := h.Reading.Rail(network); ok {
			amount, _ := money.Parse(offer.Amount) // a payable offer's amount is sound
			quotes = append(quotes, quote{network, amount, common.HexToAddress(offer.PayTo)})
		}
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

// listed is the price on record before this probe, or nil. A quote on the same
// network comes first, so that our own change of rail is not the seller's change
// of price.
func (m memory) listed(c catalog.Capability, in capability.Input, network string) *money.Amount {
	quotes := m.ByInput[call.Key(c.Address, in)]
	if len(quotes) == 0 {
		return c.Price
	}
	return &quotes[max(0, slices.IndexFunc(quotes, func(q quote) bool { return q.Network == network }))].Amount
}
