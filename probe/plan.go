package probe

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/wallets"
)

// Why a draw was not paid, beside the catalog's and the wallets' refusals.
const (
	outcomePaid     = "paid"
	noTerms         = "no_terms"
	noRail          = "no_rail"
	noContract      = "no_contract"
	handshakeFailed = "our_request_failed"
	priceRose       = "quote_above_listed"
	shuttingDown    = "shutting_down"
	unhealthy       = "needs_operator"
	unpaidOnly      = "unpaid_only"
	noFollowUps     = "no_follow_ups"
	outcomeMissed   = "missed"
)

// chooseInput picks the operator's input, else what the seller's terms or its
// listing supply, completed by the operator's values for field names. It reports whether a required input is left without a value.
func (p *prober) chooseInput(c catalog.Capability, m memory, now time.Time) (in catalog.Input, lacking bool) {
	in, lacking = chooseDeclared(c, m, now)
	if !lacking {
		return in, false
	}
	c.Declared = p.Rules.Values.Complete(c.Declared, c.Address)
	m.Declared = p.Rules.Values.Complete(m.Declared, c.Address)
	return chooseDeclared(c, m, now)
}

func chooseDeclared(c catalog.Capability, m memory, now time.Time) (in catalog.Input, lacking bool) {
	if len(c.Inputs) > 0 {
		return c.Inputs[rand.IntN(len(c.Inputs))], false
	}
	learned := current(m.declared(), &m.At, now)
	listed := current(inputs.Stored(c.Declared), c.ListedAt, now)
	in.Input = listed
	if learned.HasFields() {
		in.Input = learned
	}
	// A 402 usually just echoes the path, so a listing's values come first.
	if len(listed.Path) > 0 {
		in.Input = inputs.WithPath(in.Input, listed)
	} else {
		in.Input = inputs.WithPath(in.Input, capability.Input{Source: capability.FromSchema, Path: learned.Path})
	}
	_, unfilled := c.Expand(in.Input)
	missing := slices.Concat(m.Declared.Missing, c.Declared.Missing)
	missing = slices.DeleteFunc(missing, func(name string) bool { return in.Path[name] != "" })
	return in, len(unfilled) > 0 || !in.HasFields() && len(missing) > 0
}

// current returns the part of a declared input that can be sent now.
func current(d capability.Declared, seenAt *time.Time, now time.Time) capability.Input {
	if d.Input == nil {
		return capability.Input{Source: capability.NoInput}
	}
	in := *d.Input
	if len(d.Missing) > 0 {
		in = capability.Input{Source: in.Source, Path: in.Path}
	}
	if len(in.Path) == 0 && !in.HasFields() {
		return capability.Input{Source: capability.NoInput}
	}
	if len(d.Missing) > 0 || seenAt == nil || now.Sub(*seenAt) > published {
		// It is not whole, or the seller no longer stands behind it, so it is our choice.
		in.Source = capability.FromSchema
	}
	return in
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
func (r *run) decide(ctx context.Context, c catalog.Capability, m memory, in capability.Input, lacking bool) (intent, error) {
	if !r.mayPay {
		return intent{refusal: unpaidOnly}, nil
	} else if !r.trigger.Graded() && r.Settings.FollowUpsPerDay == 0 {
		return intent{refusal: noFollowUps}, nil
	}
	quotes := m.ByInput[call.Key(c.Address, in)]
	if quotes == nil {
		quotes = m.Last
	}
	if len(quotes) == 0 {
		return intent{refusal: r.whyNoRail()}, nil
	}
	var decision intent
	asked := map[string]bool{}
	for _, q := range quotes {
		if asked[q.Network] {
			continue // it has a cheaper quote
		}
		refusal := r.unsupported(ctx, q.Network, q.Method)
		asked[q.Network] = refusal == ""
		refusal = cmp.Or(refusal, r.Rules.Refuses(c, q.Amount))
		if refusal == "" && !lacking {
			var err error
			if lacking, err = r.refusesEmptyPurchase(ctx, c.ID, in); err != nil {
				return intent{}, err
			}
		}
		if refusal == "" && lacking {
			refusal = call.NeedsInput
		}
		if refusal == "" {
			var err error
			if refusal, err = asRefusal(r.Wallets.CanPay(ctx, r.want(c, q))); err != nil {
				return intent{}, err
			}
		}
		if refusal == "" && health.From(ctx).StopsPayments() {
			refusal = unhealthy
		}
		if refusal == "" {
			decision.networks = append(decision.networks, q.Network)
		} else if decision.refusal == "" || r.Chains[q.Network] != nil {
			decision.refusal = refusal
		}
	}
	if len(decision.networks) > 0 {
		decision.refusal = ""
	}
	return decision, nil
}

func (r *run) want(c catalog.Capability, q quote) wallets.Want {
	return wallets.Want{
		CapabilityID: c.ID, Trigger: r.trigger, DrawsPerDay: r.rates(c.DrawsPerDay).At(c.AddedAt, r.Clock.Now()),
		Seller: c.Seller(), Network: q.Network, Payee: q.PayTo, Quote: q.Amount,
	}
}

// asRefusal tells the wallets' refusal from a failure.
func asRefusal(err error) (string, error) {
	if refusal, ok := errors.AsType[wallets.Refusal](err); ok {
		return string(refusal), nil
	}
	return "", err
}
