package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scoring"
)

func (s *site) correct(entry string) {
	s.must(pgx.BeginFunc(s.t.Context(), s.DB, func(tx pgx.Tx) error {
		_, err := amend.Correct(s.t.Context(), tx, amend.Faulty{Entry: entry}, "Our verifier was at fault.", s.Clock.Now())
		return err
	}))
	s.Review()
}

func TestPayouts(t *testing.T) {
	s := newSite(t)
	equal(t, "an empty list", string(s.get("/v1/policy/payouts").body), `{"entries":[]}`+"\n")
	payee := func(n int) string { return fmt.Sprintf("0x%040x", n) }
	sell := func(host string, n int, calls ...recordtest.Call) (last string) {
		c := s.Add("https://"+host+".example/a", "")
		for _, call := range calls {
			call.PayTo = payee(n)
			s.Clock.Advance(time.Hour)
			last = s.Probe(c, call).Paid
		}
		return last
	}
	free := recordtest.Call{Paid: true, Status: 500, NotCharged: true}
	sell("junk", 1, junk, junk, junk)
	sell("crash", 2, crash, good, crash, crash)
	sell("spread1", 3, crash, crash)
	sell("spread2", 3, junk)
	sell("twice", 4, junk, junk)
	sell("refuser", 5, free, free, free)
	sell("half", 6, junk, good, junk, good, junk, good)
	sell("victim", 7, good)
	sell("framer", 7, junk, junk, junk, junk, junk)
	wronged := sell("wronged", 8, junk, junk, junk)
	s.Review()
	s.correct(wronged)

	var got []string
	for _, entry := range read[struct{ Entries []object }](s.get("/v1/policy/payouts")).Entries {
		equal(t, "an entry", entry.names(), "evidence payout why")
		hashes, address := decode[[]string](t, entry["evidence"]), decode[string](t, entry["payout"])
		for _, hash := range hashes {
			e := read[judge.Entry](s.get("/v1/evidence/" + hash))
			equal(t, "its evidence", fmt.Sprint(e.Settlement.PayTo, *e.Delivered), address+"false")
		}
		got = append(got, fmt.Sprintf("%s %s %d", address[41:], entry["why"], len(hashes)))
	}
	equal(t, "payouts", strings.Join(got, "; "), `1 ["wrong"] 3; 2 ["kept"] 3; 3 ["kept","wrong"] 3`)
}

func TestPayoutsFollowWhatIsPublished(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://seller.example/a", "")
	play := func(n int, call recordtest.Call) (hashes []string) {
		for range n {
			s.Clock.Advance(time.Hour)
			hashes = append(hashes, s.Probe(c, call).Paid)
		}
		return hashes
	}
	listed := func() string {
		return fmt.Sprint(read[struct {
			Entries []struct{ Why, Evidence []string }
		}](s.get("/v1/policy/payouts")).Entries)
	}
	play(20, good)
	crashed := play(1, crash)
	failed := play(14, junk)
	s.Review()
	equal(t, "with half of the last 30 delivered", listed(), "[]")
	failed = append(failed, play(1, junk)...)
	equal(t, "before the next failure is published", listed(), "[]")
	s.Review()
	slices.Reverse(failed)
	equal(t, "after", listed(), fmt.Sprintf("[{[kept wrong] %s}]", failed[:10]))

	s.Clock.Advance(scoring.Span - 3*time.Hour)
	equal(t, "when only three are recent", listed(), fmt.Sprintf("[{[wrong] %s}]", failed[:3]))
	s.correct(crashed[0])
	equal(t, "when a correction brings it back to half", listed(), "[]")
}

func TestRecordsThatArePublishedLate(t *testing.T) {
	s := newSite(t)
	held, busy := s.Add("https://held.example/a", ""), s.Add("https://busy.example/a", "")
	asOf := "/v1/market/records?as_of=" + s.Clock.Now().Format(time.RFC3339)
	first := s.Probe(busy, good).Paid
	s.Review()
	late := s.Probe(held, good).Paid
	pgtest.Exec(t, s.DB, `UPDATE unpublished SET held_by = (SELECT min(address) FROM wallets)`)
	// These fill the log's first stretch, and begin its second.
	s.Clock.Advance(time.Hour)
	for range 130 {
		s.Probe(busy, good)
	}
	s.Review()
	hashes := func(path string) (all []string) {
		for _, line := range lines(s.get(path).is(http.StatusOK).body) {
			all = append(all, decode[string](t, decode[object](t, line)["evidence_hash"]))
		}
		return all
	}
	equal(t, "while one is held", fmt.Sprint(hashes(asOf)), fmt.Sprint([]string{first}))
	pgtest.Exec(t, s.DB, `UPDATE unpublished SET held_by = NULL`)
	s.Review()
	equal(t, "once it is published", fmt.Sprint(hashes(asOf)), fmt.Sprint([]string{first, late}))
	equal(t, "from the middle", fmt.Sprint(hashes(asOf+"&from=100")), fmt.Sprint([]string{late}))
	equal(t, "all of them", len(hashes("/v1/market/records")), 132)
}

func TestMarketRecords(t *testing.T) {
	s := newSite(t)
	equal(t, "an empty record", len(s.get("/v1/market/records").is(http.StatusOK).body), 0)
	c := s.Add("https://honest.example/a", "")
	// One more than is read at a time.
	const n = 201
	var hashes []string
	for range n {
		s.Clock.Advance(time.Hour)
		hashes = append(hashes, s.Probe(c, good).Paid)
	}
	s.Probe(c, recordtest.Call{})
	s.Review()
	s.Clock.Advance(time.Hour)
	s.correct(hashes[0])
	s.withhold(hashes[1])
	s.Probe(c, good) // not published yet

	all := lines(s.get("/v1/market/records").is(http.StatusOK).body)
	equal(t, "lines", len(all), n)
	byHash := map[string]object{}
	for _, line := range all {
		o := has(t, line, "source observed_at corrected capability_id tier")
		byHash[decode[string](t, o["evidence_hash"])] = o
	}
	equal(t, "different entries", len(byHash), n)
	first := byHash[hashes[0]]
	for name, value := range read[object](s.get("/v1/evidence/" + hashes[0])) {
		equal(t, name, string(first[name]), string(value))
	}
	equal(t, "a corrected entry's source", string(first["source"]), `"probe"`)
	equal(t, "its time", string(first["observed_at"]), `"2025-01-01T13:00:00Z"`)
	equal(t, "corrected", string(first["corrected"]), "true")
	equal(t, "a withheld entry", fmt.Sprintf("%s%s", byHash[hashes[1]]["withheld"], byHash[hashes[1]]["settlement"]), "true")

	for _, asOf := range []string{"2025-01-01T15:00:00Z", "2025-01-01T17:00:00+02:00"} {
		then := s.get("/v1/market/records?as_of=" + asOf).is(http.StatusOK).body
		equal(t, "lines as of "+asOf, len(lines(then)), 3)
		equal(t, "corrections as of "+asOf, strings.Count(string(then), `"corrected":true`), 0)
	}
	equal(t, "lines after resuming", len(lines(s.get("/v1/market/records?from="+string(decode[object](t, all[n-2])["log_position"])).body)), 2)
	s.get("/v1/market/records?as_of=01/02/2025").refuses(400, "bad_request", "as_of")
}
