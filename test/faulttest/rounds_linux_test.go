package faulttest

import (
	"flag"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/rpc"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
)

var (
	long    = flag.Bool("faults.long", false, "run 1,000 faults or more")
	atLeast = flag.Int("faults.count", 0, "run this many faults or more")
	seed    = flag.Uint64("faults.seed", 1, "sets the order of the faults")
	showLog = flag.Bool("faults.log", false, "print the daemons' log after a failure")
)

const (
	roundsADay   = 4
	faultsARound = 24
	// stuckAfter only ends a test that has hung.
	stuckAfter = 5 * time.Minute
)

func TestFaults(t *testing.T) {
	sellers, faults := 24, *atLeast
	if *long {
		faults = max(faults, 1000)
	}
	if faults > 0 {
		sellers = 36
	}
	w, began := newWorld(t, *seed, sellers), time.Now()
	w.run(func() {
		for round := 0; w.deck.total() < faults || len(w.deck.unstruck())+len(w.untried()) > 0; round++ {
			if round > 30+faults/5 {
				t.Errorf("after %d rounds there is still no %q, and no step for %q", round, w.untried(), w.deck.unstruck())
				break
			}
			w.deck.deal(faultsARound, w.deck.total() < faults)
			w.round(round)
			t.Logf("round %d: %d paid probes and %d faults in %.0f s", round+1, w.count("receipts"), w.deck.total(), time.Since(began).Seconds())
		}
		w.drain()
	})
	w.verify()
}

// untried lists what has not happened yet, and so has shown nothing: a refusal by each limit, and each kind of transfer.
func (w *world) untried() []string {
	wanted := []string{"budget_spent", "seller_budget_spent", "over_per_call_cap", "no_wallet", "theft", "paid follow_up"}
	for _, r := range allRails {
		wanted = append(wanted, "charge "+r.method)
	}
	for _, network := range networks {
		wanted = append(wanted, "top-up "+network, "refund "+network)
	}
	return column[string](w, `
		SELECT unnest($1::text[]) EXCEPT SELECT outcome FROM probes EXCEPT SELECT 'theft' FROM entries WHERE honesty = 0
		EXCEPT SELECT outcome || ' ' || trigger FROM probes EXCEPT SELECT 'refund ' || network FROM refunds
		EXCEPT SELECT 'charge ' || method FROM receipts JOIN settlements USING (probe_id) WHERE amount > 0
		EXCEPT SELECT 'top-up ' || network FROM transfers WHERE state = 'settled'`, wanted)
}

// round probes every seller once, and follows the probes as far as they get.
func (w *world) round(n int) {
	at := w.clock.Now().Add(2 * time.Hour)
	switch n % roundsADay {
	case 0:
		at = at.Truncate(24*time.Hour).AddDate(0, 0, 1+w.deck.random.IntN(4))
	case 1:
		at = w.clock.Now().Add(time.Minute) // the wallets of the round before are still resting
	}
	w.moveTo(at)
	outages := w.planOutages()
	w.await("three daemons to be ready", func() bool {
		return !slices.ContainsFunc([]int{0, 1, 2}, func(slot int) bool {
			p := w.current[slot].Load()
			return p == nil || !p.ready.Load() || p.dead.Load()
		})
	})
	w.fail(outages, true)
	// A seller for which a follow-up is waiting gets that in place of its scheduled probe.
	w.exec(`
		WITH waiting AS (UPDATE extra_probes SET due_at = $1 WHERE trigger = 'follow_up' RETURNING capability_id)
		UPDATE capabilities SET next_draw_at = $1 WHERE id NOT IN (SELECT capability_id FROM waiting)`, at)
	setClockRight := w.jumpClock()
	w.enqueue(jobs.Dispatch{}, len(w.current), 25)
	w.enqueue(jobs.Balances{}, 1, 2)
	setClockRight()
	w.await("the probes and top-ups to end", func() bool { return w.idle(jobs.ChoreQueue, jobs.ProbeQueue) && w.upkeepIsOver() })
	w.await("each living daemon to store the answers that it got", func() bool { return w.leave(at) })
	w.check(w.Chain.Seal())

	// The payments are looked up before they are final, then while they can still be cashed, and then once they have expired.
	w.fail(nil, false)
	w.lookUp()
	if open := w.blocksNotFinal(); open > 0 && w.deck.strike(reorg, atNotFinal, "") {
		w.check(w.Chain.Reorg((open + 1) / 2))
	}
	w.loseJobs()
	w.moveTo(at.Add(30 * time.Second))
	w.fail(outages, false)
	w.lookUp()
	w.chargeLate()
	w.moveTo(at.Add(25 * time.Minute))
	w.fail(outages, false)
	w.enqueue(jobs.Balances{}, 1, 2)
	w.lookUp()
	w.fail(nil, false)
	w.check(w.Chain.Seal())
}

func (w *world) blocksNotFinal() int {
	head, err := w.Chain.Client().BlockNumber(w.t.Context())
	w.check(err)
	final, err := w.Chain.Client().HeaderByNumber(w.t.Context(), big.NewInt(int64(rpc.FinalizedBlockNumber)))
	w.check(err)
	return int(head - final.Number.Uint64())
}

// upkeepIsOver waits for a round of the wallets' upkeep whose job a second attempt has already ended.
func (w *world) upkeepIsOver() bool {
	return column[bool](w, `SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))`, postgres.LockWalletUpkeep)[0]
}

// leave moves the daemons' clock on from a round, unless one of them still owes an answer.
func (w *world) leave(at time.Time) bool {
	unanswered := column[string](w, `
		SELECT address_on(wallet, network) || pay_to FROM receipts JOIN probes ON id = probe_id WHERE state = 'paying'`)
	w.salesMu.Lock()
	defer w.salesMu.Unlock()
	if w.serving.Load() > 0 {
		return false
	}
	for _, s := range w.sales {
		if s.drawnAt.Equal(at) {
			if s.survived = !s.buyer.dead.Load(); s.survived && slices.Contains(unanswered, s.payer+s.seller.payee(s.rail.network)) {
				return false
			}
		}
	}
	w.clock.seconds.Add(10)
	return true
}

func (w *world) lookUp() {
	w.enqueue(jobs.Rescue{}, 1, 25)
	w.await("the upkeep to end, and lost jobs to be replaced", func() bool { return w.idle(jobs.ChoreQueue) && w.upkeepIsOver() })
	// River's snoozes run on the machine's clock.
	w.exec(`UPDATE river_job SET state = 'available', scheduled_at = now() WHERE queue = $1 AND state IN ('available', 'scheduled')`,
		jobs.SettleQueue)
	w.await("the look-ups to end", func() bool { return w.idle(jobs.SettleQueue, jobs.CardQueue) })
}

// drain gives the daemons a quiet day in which to finish.
func (w *world) drain() {
	w.deck.disarm()
	for range 12 {
		w.moveTo(w.clock.Now().Add(time.Hour))
		w.enqueue(jobs.Balances{}, 1, 2)
		w.lookUp()
		if w.check(w.Chain.Seal()); len(w.differences()) == 0 {
			return
		}
	}
}

func (w *world) enqueue(job river.JobArgs, times, attempts int) {
	w.exec(`INSERT INTO river_job (kind, args, queue, max_attempts) SELECT $1, '{}', $2, $3 FROM generate_series(1, $4)`,
		job.Kind(), jobs.ChoreQueue, attempts, times)
}

// idle reports whether these queues have nothing to do now. It also stands in for
// River's rescuer and back-off, which take minutes. It is the harsher, since a
// job that is merely slow is run again beside its first attempt.
func (w *world) idle(queues ...string) bool {
	const client = `attempted_by[cardinality(attempted_by)]`
	dead := slices.DeleteFunc(column[string](w, `SELECT DISTINCT `+client+` FROM river_job WHERE state = 'running'`), func(id string) bool {
		p, known := w.processes.Load(clientID.FindString(id))
		return !known || !p.(*process).dead.Load()
	})
	w.exec(`
		UPDATE river_job SET state = 'available', scheduled_at = now() WHERE id IN (
			SELECT id FROM river_job WHERE state = 'retryable' AND attempted_at < now() - interval '0.2 seconds'
			OR state = 'running' AND (`+client+` = ANY ($1) OR attempted_at < now() - least(attempt, 3) * interval '1.5 seconds')
			FOR UPDATE SKIP LOCKED)`, dead)
	// Only a snoozed look-up may be left for later.
	return !column[bool](w, `
		SELECT EXISTS (SELECT FROM river_job WHERE queue = ANY ($1) AND (
			state IN ('running', 'retryable') OR state = 'available' AND (scheduled_at <= now() OR queue <> $2)))`, queues, jobs.SettleQueue)[0]
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	poll := time.NewTicker(40 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(stuckAfter); !done(); <-poll.C {
		if time.Now().After(deadline) || w.t.Failed() {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}
