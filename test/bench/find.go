package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"
)

const (
	vocabularySize   = 20_000
	descriptionWords = 25
)

// madeUpWord is the nth word of a language whose words have three or four syllables.
func madeUpWord(n int) (word string) {
	const consonants, vowels = "bdfghjklmnprtvz", "aiou"
	for n = n * 7919 % 500_009; len(word) < 6 || n > 0; n /= 60 {
		word += string(consonants[n%15]) + string(vowels[n/15%4])
	}
	return word + "k"
}

func madeUpWords() []string {
	words := make([]string, vocabularySize)
	for i := range words {
		words[i] = madeUpWord(i + 1)
	}
	return words
}

func phrase(n int, pick func() string) string {
	picked := make([]string, n)
	for i := range picked {
		picked[i] = pick()
	}
	return strings.Join(picked, " ")
}

// find asks one question at a time, first with half the endpoints tested and then with none. Words are used in
// proportion to 1/n, as in real text, so the commonest is in nine descriptions of ten.
func (b *bench) find() {
	w := b.newWorld(newMarket(0, 0), sized(b, 100_000, 10_000), 5)
	defer w.close()
	words := madeUpWords()
	usual := zipf(words)
	descriptions := make([]string, len(w.ids))
	for i := range descriptions {
		descriptions[i] = phrase(descriptionWords, usual)
	}
	w.exec(`UPDATE capabilities c SET description = d.text FROM unnest($1::text[], $2::text[]) d (id, text) WHERE c.id = d.id`,
		w.ids, descriptions)
	w.seedStandings()
	w.seedOffers()
	origin := w.start("find", spec{Roles: apiRole}).Origin

	q := func(words string) string { return "q=" + url.QueryEscape(words) }
	middling := uniform(words[50:3000])
	kinds := map[string]func() string{
		"usual_words":     func() string { return q(phrase(1+rand.IntN(4), usual)) },
		"commonest_words": func() string { return q(phrase(1+rand.IntN(6), uniform(words[:20]))) },
		"rare_words":      func() string { return q(phrase(1+rand.IntN(2), uniform(words[3000:]))) },
		"misspelt":        func() string { word := middling(); return q(word[:4] + "e" + word[4:] + " " + usual()) },
		"no_words":        func() string { return "" },
		"filtered": func() string {
			return fmt.Sprintf("%s&network=%s&max_price=0.01&class=class%d", q(phrase(rand.IntN(3), usual)), rail.Name, rand.IntN(20))
		},
	}
	w.dropCards(`hashtext(capability_id) % 2 = 0`)
	b.rows["find"] = b.timeFind(origin, kinds)
	w.dropCards(`true`)
	b.rows["find_untested"] = b.timeFind(origin, kinds)
}

// timeFind takes a maker of query strings for each kind of question.
func (b *bench) timeFind(origin string, kinds map[string]func() string) row {
	r := row{Target: "p99 under 50 ms", Figures: map[string]float64{}}
	var all []time.Duration
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		var times []time.Duration
		var found float64
		for range sized(b, 300, 100) {
			address := origin + "/v1/find?" + kinds[kind]()
			began := time.Now()
			answer := fetch(address)
			times = append(times, time.Since(began))
			if !gjson.GetBytes(answer, "signature").Exists() {
				check(fmt.Errorf("%s: %s", address, answer))
			}
			found += gjson.GetBytes(answer, "items.#").Num
		}
		r.Figures[kind+"_p50_ms"], r.Figures[kind+"_p99_ms"] = ms(quantile(times, 0.5)), ms(quantile(times, 0.99))
		r.Figures[kind+"_items"] = math.Round(found / float64(len(times)))
		all = append(all, times...)
	}
	r.Figures["p50_ms"], r.Figures["p99_ms"] = ms(quantile(all, 0.5)), ms(quantile(all, 0.99))
	r.Met = new(r.Figures["p99_ms"] < 50)
	return r
}

// seedOffers gives each endpoint one of 50 prices.
func (w *world) seedOffers() {
	w.unchecked(func(tx pgx.Tx) {
		must(tx.Exec(w, `
			UPDATE advice SET rails = jsonb_build_array(jsonb_build_object('network', $1::text, 'method', 'eip3009', 'asset', asset,
				'decimals', 6, 'pay_to', pay_to, 'atomic', (1000 * ceil(random() * 50))::text, 'defects', '[]'::jsonb))`, rail.Network))
	})
}

// dropCards leaves untested the endpoints that meet an SQL condition.
func (w *world) dropCards(where string) {
	w.unchecked(func(tx pgx.Tx) { must(tx.Exec(w, `DELETE FROM standings WHERE `+where)) })
	w.exec(`SELECT count(rank_capability(id)) FROM capabilities`)
	w.exec(`VACUUM ANALYZE`)
}
