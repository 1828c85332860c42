package watch

import (
	"slices"

	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// state is what buyers are told of an endpoint at one moment.
type state struct {
	Cards []card
	standings.ByNetwork
	PayTo *string
}

type card struct {
	Tier  scoring.Tier `json:"tier"`
	Band  scoring.Band `json:"band"`
	Hash  string       `json:"card_hash"`
	Leads bool         `json:"leads"`
}

var tiers = []struct {
	tier  scoring.Tier
	words string
}{
	{scoring.Liveness, "unpaid requests"},
	{scoring.Delivery, "paid calls checked for delivery"},
	{scoring.Outcome, "paid calls checked against its schema"},
}

// changes lists the differences between two states, as notices that name neither an endpoint nor a watcher yet.
func changes(before, after state) []scorecard.Notice {
	all := gradeChanges(before, after)
	var leading scorecard.Notice
	if i := slices.IndexFunc(after.Cards, func(c card) bool { return c.Leads }); i >= 0 {
		leading = scorecard.Notice{Tier: &after.Cards[i].Tier, Scorecard: &after.Cards[i].Hash}
	}
	add := func(change scorecard.Change, code string, from *string, to, says string) {
		n := leading
		n.Change = change
		n.Code = code
		n.From = from
		n.To = to
		n.Says = says
		all = append(all, n)
	}
	for _, d := range after.Defects {
		if !has(before.Defects, d.Defect) {
			add(scorecard.DefectAppeared, d.Defect, nil, d.Defect, wording(scorecard.DefectAppeared).Say(d.Defect, d.Says))
		}
	}
	for _, d := range before.Defects {
		if !has(after.Defects, d.Defect) {
			add(scorecard.DefectCleared, d.Defect, &d.Defect, "", wording(scorecard.DefectCleared).Say(d.Defect))
		}
	}
	// Prices on two rails may differ although the seller has changed nothing.
	now, offered := after.OfferOn("")
	if was := before.offerLike(now); offered && was.Atomic != "" && was.Atomic != now.Atomic {
		f := wording(scorecard.PriceChanged)
		add(scorecard.PriceChanged, f.Code, &was.Atomic, now.Atomic, f.Say(standings.Price(was).Dollars(), standings.Price(now).Dollars()))
	}
	for _, n := range slices.Concat(payeeChanges(before, after), networkDefectChanges(before, after)) {
		n.Tier, n.Scorecard = leading.Tier, leading.Scorecard
		all = append(all, n)
	}
	return all
}

func gradeChanges(before, after state) (all []scorecard.Notice) {
	for _, t := range tiers {
		was := before.card(t.tier)
		now := after.card(t.tier)
		if was.Band == now.Band {
			continue
		}
		change := gradeChange(was.Band, now.Band)
		n := scorecard.Notice{
			Change: change, Code: string(change), Tier: &t.tier, From: new(string(was.Band)), To: string(now.Band),
			Says: wording(change).Say(t.words, was.Band, now.Band),
		}
		if now.Hash != "" {
			n.Scorecard = &now.Hash
		}
		all = append(all, n)
	}
	return all
}

// gradeChange counts a first grade of D or F as a fall, since buyers who paid while it was
// unrated will now refuse. Losing a grade for lack of evidence is no fall.
func gradeChange(from, to scoring.Band) scorecard.Change {
	// The letters sort from best to worst.
	switch {
	case to == scoring.Unrated:
		return scorecard.BandLapsed
	case from == scoring.Unrated && to <= scoring.C:
		return scorecard.BandEarned
	case from == scoring.Unrated, to > from:
		return scorecard.BandFell
	}
	return scorecard.BandRose
}

func wording(change scorecard.Change) findings.Finding { return findings.Changes.Get(string(change)) }

func has(defects []scorecard.Finding, defect string) bool {
	return slices.ContainsFunc(defects, func(f scorecard.Finding) bool { return f.Defect == defect })
}

// card is unrated, and has no hash, if the tier has none.
func (s state) card(tier scoring.Tier) card {
	if i := slices.IndexFunc(s.Cards, func(c card) bool { return c.Tier == tier }); i >= 0 {
		return s.Cards[i]
	}
	return card{Band: scoring.Unrated}
}
