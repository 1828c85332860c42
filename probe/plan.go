package probe

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/teppi/teppi/internal/capability"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/probe/internal/call"
	"github.com/teppi/teppi/wallets"
)

// Why a draw was not paid, beside the catalog's and the wallets' refusals.
const (
	outcomePaid   = "paid"
	noTerms       = "no_terms"
	noRail        = "no_rail"
	priceRose     = "quote_above_listed"
	shuttingDown  = "shutting_down"
	outcomeMissed = "missed"
)

// chooseInput picks the operator's input, else what the seller's terms or its
// listing supply. It reports whether a required input is left without a value.
func chooseInput(c catalog.Capability, m memory, now time.Time) (in catalog.Input, lacking bool) {
	if len(c.Inputs) > 0 {
		return c.Inputs[rand.IntN(len(c.Inputs))], false
	}
	for _, source := range []struct {
		capability.Declared
		seenAt *time.Time
	}{{m.Declared, &m.At}, {c.Declared, c.ListedAt}} {
		if !call.Usable(c.Address, source.Declared) {
			continue
		}
		in.Input = *source.Input
		if source.seenAt == nil || now.Sub(*source.seenAt) > published {
			// The seller no longer stands behind it, so it is our choice.
			in.Source = capability.FromSchema
		}
		return in, false
	}
	in.Source = capability.NoInput
	return in, len(m.Declared.Missing)+len(c.Declared.Missing)+len(c.Parameters()) > 0
}

// intent is the decision to pay, or the reason not to.
type intent struct {
	refusal string
	// networks are those on which the last known quote can be paid.
	networks []string
}

// decide settles whether a draw is to be paid, from the last known terms and
// before the seller has answered. Deciding afterwards would let paid cards
// collect the failed handshakes of draws that we could not have paid.
func (p *prober) decide(ctx context.Context, c catalog.Capability, m memory, in capability.Input, lacking bool) (intent, error) {
	quotes := m.ByInput[call.Key(c.Address, in)]
	if quotes == nil {
		quotes = m.Last
	}
	if len(quotes) == 0 {
		return intent{refusal: noRail}, nil
	}
	var decision intent
	for _, q := range quotes {
		refusal := p.Rules.Refuses(c, q.Amount)
		if refusal == "" && lacking {
			refusal = call.NeedsInput
		}
		if refusal == "" {
			var err error
			if refusal, err = asRefusal(p.Wallets.CanPay(ctx, p.want(c, q))); err != nil {
				return intent{}, err
			}
		}
		if refusal == "" {
			decision.networks = append(decision.networks, q.Network)
		} else if decision.refusal == "" || p.Chains[q.Network] != nil {
			decision.refusal = refusal
		}
	}
	if len(decision.networks) > 0 {
		decision.refusal = ""
	}
	return decision, nil
}

func (p *prober) want(c catalog.Capability, q quote) wallets.Want {
	return wallets.Want{
		CapabilityID: c.ID, DrawsPerDay: p.rates(c.DrawsPerDay).At(c.AddedAt, p.Clock.Now()),
		Seller: c.Seller(), Network: q.Network, PayTo: q.PayTo, Quote: q.Amount,
	}
}

// asRefusal tells the wallets' refusal from a failure.
func asRefusal(err error) (string, error) {
	if refusal, ok := errors.AsType[wallets.Refusal](err); ok {
		return string(refusal), nil
	}
	return "", err
}
