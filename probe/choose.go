package probe

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/teppi/teppi/internal/rules/terms"
)

// rail is a network and a method of paying on it.
type rail struct{ Network, Method string }

// payableOn lists the best offer on each rail of these networks.
func payableOn(reading terms.Reading, networks []string) (offers []terms.Offer) {
	for _, r := range reading.Rails {
		if r.Payable && slices.Contains(networks, r.Network) {
			offers = append(offers, r.Offer)
		}
	}
	return offers
}

// unsupported says why a configured network can't be paid by a method, or returns "".
func (p *prober) unsupported(ctx context.Context, network, method string) string {
	reader := p.Chains[network]
	if reader == nil {
		return ""
	}
	if supported, err := reader.Supports(ctx, method); err != nil {
		return "chain_unreachable"
	} else if !supported {
		return noContract
	}
	return ""
}

// whyNoRail says why none of the offers can be paid.
func (r *run) whyNoRail() string {
	if slices.Contains(r.handshake.Reading.Unpaid, terms.Unsponsored) {
		return terms.Unsponsored
	}
	return noRail
}

// chooseRail returns the offer to pay, if there is one on a network that we can pay on. It is the cheapest,
// and among equal prices any, so that each rail gets tested. A follow-up or a recheck goes to the rail that has been failing.
// Half of the scheduled probes pass over cheap rails that are flagged or give no verdict, so that those do not keep the others untested.
func (r *run) chooseRail(ctx context.Context, known memory, decision intent) (offer terms.Offer, payable bool, err error) {
	offers := slices.DeleteFunc(payableOn(r.handshake.Reading, decision.networks), func(o terms.Offer) bool {
		return r.unsupported(ctx, o.Network, o.Method) != ""
	})
	if len(offers) == 0 {
		r.showRail(known)
		return offer, false, nil
	}
	if offers, err = r.narrow(ctx, offers); err != nil {
		return offer, false, err
	}
	offers = cheapest(offers)
	offer = offers[rand.IntN(len(offers))]
	r.observation.Networks = decision.networks
	r.handshake.Pin(&r.observation, offer)
	r.noteListed(known, offer)
	return offer, true, nil
}

// narrow keeps the offers that the endpoint's earlier calls leave to this probe.
func (r *run) narrow(ctx context.Context, offers []terms.Offer) ([]terms.Offer, error) {
	if len(offers) == 1 || r.trigger.Graded() && (len(cheapest(offers)) == len(offers) || rand.IntN(2) == 0) {
		return offers, nil
	}
	calls, err := recentCalls(ctx, r.DB, r.capability.ID, r.started)
	if err != nil || !r.trigger.Graded() {
		return mostSuspect(offers, calls), err
	}
	payments, err := lastPayments(ctx, r.DB, r.capability.ID)
	return passOver(offers, calls, payments), err
}

// showRail is chooseRail for a probe that pays nothing. It leaves the choice to the judge.
func (r *run) showRail(known memory) {
	reading := r.handshake.Reading
	r.observation.Networks = slices.DeleteFunc(slices.Clone(r.Networks), func(network string) bool {
		return !slices.ContainsFunc(reading.Rails, func(offered terms.Rail) bool { return offered.Network == network })
	})
	if len(r.observation.Networks) == 0 {
		// An empty list would allow every network, test and real alike.
		r.observation.Networks = r.Networks[:min(1, len(r.Networks))]
	}
	offer, _ := reading.Rail(r.observation.Networks...)
	r.noteListed(known, offer)
}

// noteListed records the price that the offer is judged by, in the offer's own units.
func (r *run) noteListed(known memory, offer terms.Offer) {
	if listed := known.listed(r.capability, r.handshake, offer, r.Networks); listed != nil && listed.Atomic(offer.Decimals).Sign() > 0 {
		r.observation.Listed = listed.Atomic(offer.Decimals).String()
	}
}
