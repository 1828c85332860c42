package bundle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
)

const (
	// leastSpells is how many separate times a kind must be refused, with answers in between. An outage is one spell.
	leastSpells = 3
	// byChance is the most likely that a refusal of part of a kind may be, were errors falling on all kinds alike.
	// It is small because the worst kind is compared with the best.
	byChance = 1e-5
	// splitByChance is the same for a split into kinds that are always refused and kinds that never are.
	// It allows for every choice of kinds, so it need not be as small.
	splitByChance = 0.01
	// larger is how many times the bytes of one request another must have, to be surely more tokens.
	larger = 2
)

// notRefusals tell of our key, our credit, our pace, a lost request or another host's answer.
var notRefusals = []int{
	http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusProxyAuthRequired,
	http.StatusRequestTimeout, http.StatusMisdirectedRequest, http.StatusTooEarly, http.StatusTooManyRequests,
}

// Rejects reports whether an HTTP status blames the request itself.
func Rejects(status int) bool { return status/100 == 4 && !slices.Contains(notRefusals, status) }

// Refuses reports whether an HTTP status blames the request, or says that the host itself failed on it.
// The other 5xx may come from a gateway, a full queue or a timeout, which long cases meet more often.
func Refuses(status int) bool {
	return Rejects(status) || status == http.StatusInternalServerError || status == http.StatusNotImplemented
}

// Rejected reports whether the host blamed the request.
func (l Line) Rejected() bool { return l.HTTP != nil && Rejects(*l.HTTP) }

// refused reports whether the line's status is a refusal. One such line proves nothing: see Refusals.
func (l Line) refused() bool { return l.HTTP != nil && Refuses(*l.HTTP) }

// turnedAway also takes in the statuses of a busy host, but not a timeout. A 403
// by way of OpenRouter may come from our own account's content filters.
func (l Line) turnedAway() bool {
	busy := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable}
	return l.refused() || l.HTTP != nil && (slices.Contains(busy, *l.HTTP) || *l.HTTP == http.StatusForbidden && grade.IsHostName(l.Tag))
}

// Refusal is a kind of case that a host refuses and its reference answers.
type Refusal struct {
	Kind string `json:"kind"`
	// The reference answered Of cases to which the host responded too, and the host rejected Refused of them.
	Refused int `json:"refused"`
	Of      int `json:"of"`
	// HTTP is the status of the first rejection.
	HTTP int `json:"http"`
}

func (r Refusal) String() string {
	return fmt.Sprintf("%s (HTTP %d to %d of %d cases that the reference answered)", r.Kind, r.HTTP, r.Refused, r.Of)
}

func (r Refusal) share() float64 { return float64(r.Refused) / float64(r.Of) }

// Refusals finds the kinds that a host refuses, from its lines and its reference's in the order asked.
// A request that the reference did not answer may be our mistake, and is left out.
func Refusals(cases *suite.Suite, host, reference []Line) []Refusal {
	kindOf := kindsOf(cases)
	refusals := standingOut(rejections(kindOf, host, reference, Line.refused))
	kinds, spells := rejections(kindOf, host, reference, Line.turnedAway)
	for _, k := range kinds {
		// A host can plead that it is busy. But a limit or a full queue would stop larger requests at least as often.
		if k.Refused == k.Of && spells[k.Kind] >= leastSpells && !includes(refusals, k.Kind) &&
			fisher(k, largerKinds(cases, kinds, k.Kind)) <= byChance {
			refusals = append(refusals, k)
		}
	}
	return refusals
}

func includes(refusals []Refusal, kind string) bool {
	return slices.ContainsFunc(refusals, func(r Refusal) bool { return r.Kind == kind })
}

// largerKinds adds up the kinds whose every request is far longer than any of this kind, and allows as long an answer.
func largerKinds(cases *suite.Suite, kinds []Refusal, kind string) (sum Refusal) {
	if cases == nil {
		return sum
	}
	lengths, tokens := map[string][]int{}, map[string][]int{}
	for i := range cases.Cases {
		c := &cases.Cases[i]
		body, _ := json.Marshal(c.Request("")) // a case that was decoded or generated always encodes
		name := cmp.Or(c.Kind, c.Name)
		lengths[name] = append(lengths[name], len(body))
		tokens[name] = append(tokens[name], c.MaxTokens)
	}
	for _, k := range kinds {
		if len(lengths[k.Kind]) > 0 && len(lengths[kind]) > 0 &&
			slices.Min(lengths[k.Kind]) >= larger*slices.Max(lengths[kind]) && slices.Min(tokens[k.Kind]) >= slices.Max(tokens[kind]) {
			sum.Refused += k.Refused
			sum.Of += k.Of
		}
	}
	return sum
}

// standingOut returns the kinds that are refused more than the host's best kinds. Errors
// that fall on all kinds alike are no refusal, since an outage or a wrong model name looks like that.
func standingOut(kinds []Refusal, spells map[string]int) []Refusal {
	if len(kinds) == 0 {
		return nil
	}
	lowest := slices.MinFunc(kinds, func(a, b Refusal) int { return cmp.Compare(a.share(), b.share()) }).share()
	var best Refusal
	for _, k := range kinds {
		if k.share() == lowest {
			best.Refused += k.Refused
			best.Of += k.Of
		}
	}
	var refusals []Refusal
	split := splits(kinds)
	for _, k := range kinds {
		if spells[k.Kind] >= leastSpells && k.share() > lowest && (split || fisher(k, best) <= byChance) {
			refusals = append(refusals, k)
		}
	}
	return refusals
}

// splits reports whether each kind is refused always or never, in more cases than chance would sort so.
// That proves a refusal in a run too short for the exact test.
func splits(kinds []Refusal) bool {
	var refusedKinds, refused, all int
	for _, k := range kinds {
		if k.Refused == k.Of {
			refusedKinds++
		} else if k.Refused > 0 {
			return false
		}
		refused += k.Refused
		all += k.Of
	}
	return math.Exp(logChoose(len(kinds), refusedKinds)-logChoose(all, refused)) <= splitByChance
}

// rejections counts each kind's rejected lines and their spells, among the cases that the reference answered.
func rejections(kindOf kinds, host, reference []Line, rejected func(Line) bool) (counts []Refusal, spells map[string]int) {
	// A fixed suite repeats its cases, so the nth asking of each is matched with the reference's nth.
	answered := map[string][]bool{}
	for _, l := range reference {
		answered[l.Case] = append(answered[l.Case], l.Answered())
	}
	byKind := map[string]Refusal{}
	spells = map[string]int{}
	inSpell := map[string]bool{}
	for _, l := range host {
		if l.Answered() {
			clear(inSpell)
		}
		theirs := answered[l.Case]
		if len(theirs) == 0 {
			continue
		}
		answered[l.Case] = theirs[1:]
		if !theirs[0] || l.Case == suite.Uncounted || !l.Answered() && !rejected(l) {
			continue
		}
		name := kindOf.line(l)
		k := byKind[name]
		k.Kind = name
		k.Of++
		if !l.Answered() {
			k.Refused++
			k.HTTP = cmp.Or(k.HTTP, *l.HTTP)
			if !inSpell[name] {
				spells[name]++
			}
			inSpell[name] = true
		}
		byKind[name] = k
	}
	return slices.SortedFunc(maps.Values(byKind), func(a, b Refusal) int { return cmp.Compare(a.Kind, b.Kind) }), spells
}

// fisher is the one-sided exact test: the chance that a gets at least its number of the two groups' rejections.
func fisher(a, b Refusal) (chance float64) {
	rejected := a.Refused + b.Refused
	for n := a.Refused; n <= min(a.Of, rejected); n++ {
		chance += math.Exp(logChoose(a.Of, n) + logChoose(b.Of, rejected-n) - logChoose(a.Of+b.Of, rejected))
	}
	return chance
}

func logChoose(n, k int) float64 {
	all, _ := math.Lgamma(float64(n + 1))
	chosen, _ := math.Lgamma(float64(k + 1))
	left, _ := math.Lgamma(float64(n - k + 1))
	return all - chosen - left
}
