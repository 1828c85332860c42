package issue_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type call = recordtest.Call

const day = recordtest.Day

var (
	good  = call{Paid: true}
	theft = call{Paid: true, Body: `{"other":1}`}
)

func leader(t *testing.T, r *recordtest.Record, c catalog.Capability) scoring.Tier {
	return pgtest.Value[scoring.Tier](t, r.DB, `SELECT string_agg(tier::text, ' ') FROM standings WHERE capability_id = $1 AND leads`, c.ID)
}

func logged(t *testing.T, r *recordtest.Record) string {
	return pgtest.Value[string](t, r.DB, `SELECT coalesce(string_agg(kind, ' ' ORDER BY position), '') FROM log`)
}

func cardHash(t *testing.T, r *recordtest.Record, c catalog.Capability, tier scoring.Tier) string {
	return pgtest.Value[string](t, r.DB, `SELECT hash FROM cards WHERE capability_id = $1 AND tier = $2 ORDER BY sequence DESC LIMIT 1`,
		c.ID, tier)
}

func TestEntriesAndCardsArePublishedTogetherAndOnce(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	added := r.Probe(c, good)
	if _, err := evidence.GetPublic(t.Context(), r.DB, added.Paid); !errors.Is(err, evidence.ErrUnknown) {
		t.Fatalf("before it is issued, the entry gives %v", err)
	}

	again := slices.Repeat([]river.JobArgs{jobs.Issue{CapabilityID: c.ID}}, 6)
	if err := r.Run(again...); err != nil {
		t.Fatal(err)
	}
	r.Review()
	if got := logged(t, r); got != "entry entry card card" {
		t.Errorf("the log holds %q", got)
	}
	if head, err := ledger.Latest(t.Context(), r.DB); err != nil || !strings.HasPrefix(head.Note, "teppi.example/v1/log\n4\n") {
		t.Errorf("checkpoint %q, %v", head.Note, err)
	}
	entry := recordtest.Read[judge.Entry](r, added.Paid)
	for _, hash := range entry.Observed.Evidence() {
		if _, err := evidence.GetPublic(t.Context(), r.DB, hash); err != nil {
			t.Errorf("a transcript of a published entry: %v", err)
		}
	}
	card := r.Card(c, scoring.Outcome)
	if !slices.Equal(card.EvidenceHashes, []string{added.Paid}) || *card.SettlementTx != entry.Settlement.Transaction ||
		*card.ResponseHash != *entry.ResponseHash ||
		card.Previous != nil || card.LogSize != 3 || card.Band != scoring.Unrated ||
		card.MethodURL != recordtest.Origin+"/method/"+scorecard.MethodVersion {
		t.Errorf("card: %+v", card)
	}
	if free := r.Card(c, scoring.Liveness); free.SettlementTx != nil || free.Components.Honesty != nil || free.Components.Correctness != nil {
		t.Errorf("the free card speaks of a payment: %+v", free)
	}
}

func TestAFailedWriteLeavesNothingAndTheRerunAll(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Probe(c, good)
	for _, table := range []string{"advice", "cards", "checkpoint", "log"} {
		pgtest.Exec(t, r.DB, `CREATE TRIGGER broken BEFORE INSERT ON `+table+` EXECUTE FUNCTION refuse_change()`)
		if err := r.Run(jobs.Issue{CapabilityID: c.ID}); err == nil {
			t.Fatalf("issuing went past a broken %s", table)
		}
		pgtest.Exec(t, r.DB, `DROP TRIGGER broken ON `+table)
		if n := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM evidence WHERE public`); n != 0 || logged(t, r) != "" {
			t.Fatalf("with %s broken, %d documents are public and the log holds %q", table, n, logged(t, r))
		}
	}
	r.Review()
	if got := logged(t, r); got != "entry entry card card" {
		t.Errorf("the log holds %q", got)
	}
}

func TestOneThatCannotBeGradedHoldsBackNoOther(t *testing.T) {
	r := recordtest.New(t)
	sound, broken := r.Add("https://a.example/x", ""), r.Add("https://b.example/x", "")
	r.Days(1, good, sound, broken)
	pgtest.Exec(t, r.DB,
		`CREATE TRIGGER broken BEFORE INSERT ON cards FOR EACH ROW WHEN (NEW.capability_id = '`+broken.ID+`') EXECUTE FUNCTION refuse_change()`)
	if err := r.Run(jobs.Review{}); err == nil {
		t.Error("the failure went unreported")
	}
	if err := r.Run(); err != nil || r.Card(sound, scoring.Outcome) == nil || r.Card(broken, scoring.Outcome) != nil {
		t.Errorf("%v: the log holds %q", err, logged(t, r))
	}
}

func TestTimeAloneMakesACardStaleAndThenWithdrawsIt(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Days(30, good, c)
	r.Review()
	fresh := cardHash(t, r, c, scoring.Outcome)
	if card := r.Card(c, scoring.Outcome); card.Composite == nil || slices.Contains(card.Flags, scoring.FlagStale) {
		t.Fatalf("after 30 days: %+v", card.Figures)
	}

	last := r.Clock.Now()
	at := func(d time.Duration) *scorecard.Card {
		r.Clock.Set(last.Add(d))
		r.Review()
		return r.Card(c, scoring.Outcome)
	}
	if at(14 * day); cardHash(t, r, c, scoring.Outcome) != fresh {
		t.Error("a card was issued with nothing changed")
	}
	if card := at(14*day + time.Second); !slices.Contains(card.Flags, scoring.FlagStale) || *card.Previous != fresh {
		t.Errorf("a second past 14 days: flags %v", card.Flags)
	}
	if card := at(151 * day); card.Band != scoring.Unrated || card.SampleCount != 29 {
		t.Errorf("as the first sample leaves: %s on %d", card.Band, card.SampleCount)
	}
	unrated := cardHash(t, r, c, scoring.Outcome)
	if at(180*day - time.Second); cardHash(t, r, c, scoring.Outcome) != unrated {
		t.Error("a card was issued with the same band and flags")
	}
	if at(180*day) != nil || r.Card(c, scoring.Liveness) != nil {
		t.Fatal("a card outlived its last sample")
	}
	ended := cardHash(t, r, c, scoring.Outcome)
	if w := recordtest.Read[scorecard.Withdrawal](r, ended); w.Schema != scorecard.WithdrawalSchema || w.Previous != unrated {
		t.Errorf("withdrawal: %+v", w)
	}

	r.Probe(c, good)
	if card := at(180 * day); card.SampleCount != 1 || *card.Previous != ended {
		t.Errorf("the card after a withdrawal: %+v", card)
	}
}

func TestAPaidCardNeedsASettledPayment(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Days(2, call{Paid: true, Status: 500, NotCharged: true}, c)
	r.Review()
	if r.Card(c, scoring.Outcome) != nil || leader(t, r, c) != scoring.Liveness {
		t.Fatal("a paid card with no payment")
	}
	r.Days(1, good, c)
	r.Review()
	if card := r.Card(c, scoring.Outcome); card.SampleCount != 3 || leader(t, r, c) != scoring.Outcome {
		t.Errorf("the first paid card has %d samples, want the earlier failures too", card.SampleCount)
	}
}

func TestDroppingTheSchemaShedsNoGrade(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Days(30, theft, c)
	for range 30 {
		r.Clock.Advance(12 * time.Hour)
		r.Probe(c, call{Paid: true, NoSchema: true})
		if r.Clock.Now().Day()%7 == 0 {
			if r.Review(); leader(t, r, c) != scoring.Outcome {
				t.Fatalf("on %s the leader is %q", r.Clock.Now(), leader(t, r, c))
			}
		}
	}
	r.Review()
	if card := r.Card(c, scoring.Outcome); card.Band != scoring.F || leader(t, r, c) != scoring.Delivery {
		t.Errorf("once the %s is stale and the other is rated, the leader is %q", card.Band, leader(t, r, c))
	}
}

func TestHeldEntriesWaitForTheirWallet(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	held := r.Probe(c, theft)
	pgtest.Exec(t, r.DB, `UPDATE unpublished SET held_by = (SELECT address FROM wallets)`)
	r.Days(1, good, c)
	r.Review()
	if _, err := evidence.GetPublic(t.Context(), r.DB, held.Paid); !errors.Is(err, evidence.ErrUnknown) ||
		r.Card(c, scoring.Outcome).SampleCount != 1 {
		t.Fatalf("a held entry shows: %v", err)
	}
	if got := pgtest.Value[string](t, r.DB, `SELECT warnings::text FROM advice`); got != "[]" {
		t.Errorf("a held entry shows in the advice: %s", got)
	}
	pgtest.Exec(t, r.DB, `UPDATE wallets SET retired_at = now()`)
	r.Review()
	if card := r.Card(c, scoring.Outcome); len(card.EvidenceHashes) != 2 || card.EvidenceHashes[0] != held.Paid {
		t.Errorf("once the wallet is retired, the card cites %v", card.EvidenceHashes)
	}
}

func TestAClockThatIsBehindLosesNoEntry(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Days(2, good, c)
	newest := r.Clock.Now()
	r.Clock.Advance(-time.Hour)
	r.Review()
	if card := r.Card(c, scoring.Outcome); card.SampleCount != 2 || !card.AsOf.Equal(newest) {
		t.Errorf("%d samples as of %s", card.SampleCount, card.AsOf)
	}
}

func TestClassMedians(t *testing.T) {
	r := recordtest.New(t)
	var all []catalog.Capability
	for n := range 7 {
		all = append(all, r.Add(fmt.Sprintf("https://%d.example/x", n), map[bool]string{true: "large", false: "small"}[n < 5]))
	}
	probeAll := func() {
		r.Clock.Advance(12 * time.Hour)
		for n, c := range all {
			r.Probe(c, call{MS: float64(100 * (n + 1))})
		}
	}
	expect := func(when string, c catalog.Capability, ms float64, members int) {
		t.Helper()
		card := r.Card(c, scoring.Liveness)
		if list := recordtest.Read[scorecard.Class](r, card.ClassHash); card.ClassMedianMS != ms || len(list.Members) != members {
			t.Errorf("%s: a median of %v among %d, want %v among %d", when, card.ClassMedianMS, len(list.Members), ms, members)
		}
	}
	for range 31 {
		probeAll()
	}
	r.Review()
	expect("with nothing rated", all[6], 700, 0)
	probeAll()
	r.Review()
	expect("later on the same day", all[6], 700, 0)
	probeAll()
	r.Review()
	expect("in a class of five", all[0], 300, 5)
	expect("in a class of two", all[6], 400, 7)
}

func TestCardsFollowAKeyRotation(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Days(1, call{}, c)
	r.Review()
	first := cardHash(t, r, c, scoring.Liveness)

	// Another machine rotates first, so that this one's key is retired.
	other := secrets.Store{Getenv: func(string) string { return strings.Repeat("3", 64) }}
	if _, err := signing.Rotate(t.Context(), r.DB, other, signing.Cards, r.Clock); err != nil {
		t.Fatal(err)
	}
	r.Days(1, call{}, c)
	if err := r.Run(jobs.Issue{CapabilityID: c.ID}); err == nil || !strings.Contains(err.Error(), "is in force") {
		t.Fatalf("issuing with a retired key: %v", err)
	}
	r.Env[secrets.CardKey.Variable()] = strings.Repeat("3", 64)
	r.Review()

	listed, err := postgres.All[scorecard.Key](t.Context(), r.DB, `
		SELECT id, public_key, '' AS purpose, '' AS status FROM signing_keys ORDER BY retired_at`)
	if err != nil {
		t.Fatal(err)
	}
	for n, hash := range []string{first, cardHash(t, r, c, scoring.Liveness)} {
		data, _ := evidence.GetPublic(t.Context(), r.DB, hash)
		if _, err := (scorecard.Keys{Keys: listed[n : n+1]}).Verify(data, scorecard.ForCards); err != nil {
			t.Errorf("card %d under its own key: %v", n, err)
		}
		if _, err := (scorecard.Keys{Keys: listed[1-n : 2-n]}).Verify(data, scorecard.ForCards); !errors.Is(err, scorecard.ErrUnverified) {
			t.Errorf("card %d under the other key: %v", n, err)
		}
	}
}

func TestCardsAndEntriesAreStoredSmall(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Days(150, call{}, c)
	const cards = 20
	for range cards + 1 {
		r.Days(1, call{}, c)
		if err := r.Run(jobs.Issue{CapabilityID: c.ID}); err != nil {
			t.Fatal(err)
		}
	}
	const cardBytes = `SELECT avg(length(zstd)) FROM cards JOIN evidence ON key = hash_key(hash)`
	card := pgtest.Value[float64](t, r.DB, cardBytes+` WHERE follows IS NOT NULL`)
	whole := pgtest.Value[float64](t, r.DB, cardBytes+` WHERE follows IS NULL`)
	entry := pgtest.Value[float64](t, r.DB, `SELECT avg(length(zstd)) FROM entries JOIN evidence ON key = hash_key(hash)`)
	t.Logf("bytes stored: %.0f for a first card, %.0f for a later one, %.0f for an entry", whole, card, entry)
	if card > whole/10 || entry > 400 {
		t.Error("a later card should take a tenth of the first one's room at most, and an entry 400 bytes")
	}
	seen := 0
	for previous := r.Card(c, scoring.Liveness).Previous; previous != nil; previous = recordtest.Read[scorecard.Card](r, *previous).Previous {
		seen++
	}
	if seen != cards {
		t.Errorf("read back %d earlier cards", seen)
	}
}
