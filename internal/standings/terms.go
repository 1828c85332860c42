package standings

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// mostTerms bounds the work of a search, which doubles with each word.
	mostTerms = 6
	// mostCorrected is how many unknown words are looked up by their spelling.
	mostCorrected = 3
	// shortestCorrected keeps a short word, which is like many others, as it is.
	shortestCorrected = 4
	// leastSimilarity is the share of trigrams that a correction must have in common with the word.
	leastSimilarity = 0.3
)

// term is one word of a search.
type term struct {
	// stems are the words of the catalog that stand for it: itself, or those that it may be a slip for. An unknown word has none.
	stems  []string
	weight float64
}

// terms has the heaviest first.
type terms []term

type wordCount struct {
	Word      string
	Endpoints int
}

// readTerms weighs each word by how rare it is in the catalog. Words such as "the" are left out.
func readTerms(ctx context.Context, db postgres.Querier, words string) (terms, error) {
	counts, err := postgres.All[wordCount](ctx, db, `
		SELECT w AS word, coalesce((SELECT sum(endpoints) FROM vocabulary WHERE word = w), 0) AS endpoints
		FROM unnest(''::text || tsvector_to_array(search_words($1))) WITH ORDINALITY words (w, n) ORDER BY n`, words)
	if err != nil {
		return nil, err
	}
	rarity := func(endpoints int) float64 { return math.Log(1 + float64(counts[0].Endpoints+10)/float64(endpoints+5)) }
	var all terms
	var corrected, unknown int
	for _, c := range counts[1:] {
		if c.Endpoints > 0 {
			all = append(all, term{[]string{c.Word}, rarity(c.Endpoints)})
			continue
		}
		var alike []wordCount
		if corrected < mostCorrected && utf8.RuneCountInString(c.Word) >= shortestCorrected && !strings.ContainsAny(c.Word, "0123456789") {
			corrected++
			if alike, err = speltAlike(ctx, db, c.Word); err != nil {
				return nil, err
			}
		}
		if len(alike) == 0 {
			unknown++
			continue
		}
		// A guess must not outweigh a word that is sure.
		guess := term{weight: rarity(alike[0].Endpoints) / 2}
		for _, a := range alike {
			guess.stems = append(guess.stems, a.Word)
		}
		all = append(all, guess)
	}
	if len(all) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(all, func(a, b term) int { return cmp.Compare(b.weight, a.weight) })
	// A word that nothing has is often an input, such as a city, so it weighs no more than the lightest.
	all = append(all, slices.Repeat(terms{{weight: all[len(all)-1].weight}}, unknown)...)
	return all[:min(len(all), mostTerms)], nil
}

// speltAlike returns the two words of the catalog that are nearest to a word, by their trigrams.
func speltAlike(ctx context.Context, db postgres.Querier, word string) ([]wordCount, error) {
	return postgres.All[wordCount](ctx, db, `
		SELECT word, sum(endpoints) AS endpoints FROM vocabulary
		WHERE word ~ '^[^0-9]{3,30}$' AND word % $1 AND similarity(word, $1) >= $2 AND left(word, 1) = left($1, 1)
		GROUP BY word HAVING sum(endpoints) > 0 ORDER BY similarity(word, $1) DESC, sum(endpoints) DESC, word LIMIT 2`, word, leastSimilarity)
}

// query is the tsquery for a term in the parts of the text that have these weights, or in any.
func (t term) query(weights string) string {
	quoted := make([]string, len(t.stems))
	for i, stem := range t.stems {
		// search_words has taken out quotes and backslashes with all other punctuation.
		quoted[i] = "'" + stem + "'" + weights
	}
	return "(" + strings.Join(quoted, " | ") + ")"
}

func (ts terms) weight() (sum float64) {
	for _, t := range ts {
		sum += t.weight
	}
	return sum
}

func (ts terms) known() terms {
	return slices.DeleteFunc(slices.Clone(ts), func(t term) bool { return t.stems == nil })
}

// matching is the tsquery for a text whose terms have at least this share of the weight. It is empty if no text can.
func (ts terms) matching(share float64) string { return ts.known().reaching(share * ts.weight()) }

func (ts terms) reaching(need float64) string {
	const rounding = 1e-9
	if len(ts) == 0 || ts.weight() < need-rounding {
		return ""
	}
	with := ts[0].query("")
	if ts[0].weight < need-rounding {
		with += " & (" + ts[1:].reaching(need-ts[0].weight) + ")"
	}
	if without := ts[1:].reaching(need); without != "" {
		return with + " | " + without
	}
	return with
}

// relevance is the SQL for how well findable f matches, from 0 to 1. A word counts once however often it is repeated, and
// most in the path, the tags or the category. Of two texts with the same words, the shorter is the better.
func (ts terms) relevance(s *statement) string {
	if len(ts) == 0 {
		return "1::float8"
	}
	var parts []string
	for _, t := range ts.known() {
		parts = append(parts, fmt.Sprintf(
			"CASE WHEN NOT f.words @@ %s::text::tsquery THEN 0 WHEN f.words @@ %s::text::tsquery THEN 1 ELSE 0.85 END::float8 * %s",
			s.bind(t.query("")), s.bind(t.query(":A")), s.bind(t.weight/ts.weight())))
	}
	return "round(((" + strings.Join(parts, " + ") + ") * (0.85 + 1.5 / greatest(length(f.words), 10)::float8))::numeric, 3)::float8"
}
