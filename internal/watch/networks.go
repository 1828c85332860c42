package watch

import (
	"slices"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/scorecard"
)

// payeeChanges compares each rail with itself, since networks may have different payees although the seller has changed nothing.
// One change on several rails is reported once, and a payee that rotates is no news.
func payeeChanges(before, after state) (all []scorecard.Notice) {
	for i, now := range after.Rails {
		was := before.offerLike(now.RailOffer).PayTo
		// A seller that drops the offer that was shown, for one on a new rail, has moved its buyers to that one's payee.
		if shown, found := before.OfferOn(""); was == "" && i == 0 && found && after.offerLike(shown).PayTo == "" {
			was = shown.PayTo
		}
		told := slices.ContainsFunc(all, func(n scorecard.Notice) bool { return *n.From == was && n.To == now.PayTo })
		if was == "" || now.PayTo == "" || was == now.PayTo || now.PayeeRotates || told {
			continue
		}
		f := wording(scorecard.PayeeChanged)
		n := scorecard.Notice{Change: scorecard.PayeeChanged, Code: f.Code, From: &was, To: now.PayTo, Says: f.Say(was, now.PayTo)}
		if i > 0 {
			n.Network = now.Network
			n.Says += " That is for buyers on " + rails.NameOf(now.Network) + "."
		}
		all = append(all, n)
	}
	return all
}

// offerLike returns the offer on the same rail as another. It has no payee and no price if that rail is not on offer.
func (s state) offerLike(rail scorecard.RailOffer) scorecard.RailOffer {
	for _, r := range s.Rails {
		if r.Network == rail.Network && r.Method == rail.Method {
			return r.RailOffer
		}
	}
	return scorecard.RailOffer{}
}

// networkDefectChanges lists the changes of each network's defects that the changes of the usual defects do not tell.
func networkDefectChanges(before, after state) (all []scorecard.Notice) {
	var networks []string
	for _, r := range slices.Concat(after.Rails, before.Rails) {
		if !slices.Contains(networks, r.Network) {
			networks = append(networks, r.Network)
		}
	}
	for _, network := range networks {
		name := rails.NameOf(network)
		was, now := before.DefectsOn(network), after.DefectsOn(network)
		for _, d := range now {
			// A defect that has cleared for other buyers, and stays for these, is news too.
			if !has(after.Defects, d.Defect) && (!has(was, d.Defect) || has(before.Defects, d.Defect)) {
				says := wording(scorecard.NetworkDefectAppeared).Say(d.Defect, name, d.Says)
				all = append(all, scorecard.Notice{
					Change: scorecard.NetworkDefectAppeared, Code: d.Defect, To: d.Defect, Says: says, Network: network,
				})
			}
		}
		for _, d := range was {
			if !has(before.Defects, d.Defect) && !has(now, d.Defect) {
				says := wording(scorecard.NetworkDefectCleared).Say(d.Defect, name)
				all = append(all, scorecard.Notice{
					Change: scorecard.NetworkDefectCleared, Code: d.Defect, From: &d.Defect, Says: says, Network: network,
				})
			}
		}
	}
	return all
}
