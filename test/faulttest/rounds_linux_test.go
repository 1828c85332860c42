package faulttest

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/db/jobs"
)

var (
	long    = flag.Bool("faults.long", false, "run 2,000 paid probes and 200 faults, or more")
	seed    = flag.Uint64("faults.seed", 1, "sets the order of the faults")
	showLog = flag.Bool("faults.log", false, "print the daemons' log after a failure")
)

const (
	roundsADay   = 4
	faultsARound = 8
	// stuckAfter only ends a test that has hung.
	stuckAfter = 5 * time.Minute
)

func TestFaults(t *testing.T) {
	sellers, probes, faults := 16, 0, len(everyFault())
	if *long {
		sellers, probes, faults = 80, 2000, 200
	}
	w := newWorld(t, *seed, sellers)
	w.run(func() {
		for round := 0; !t.Failed(); round++ {
			paid, struck := w.count("receipts"), w.struck()
			more := paid < probes || struck+len(w.deck.left()) < faults
			if !more && len(w.deck.left()) == 0 && len(w.untried()) == 0 {
				break
			}
			if round > 20+probes/10 {
				t.Fatalf("%d paid probes in %d rounds, and still no %v, and no step for %v", paid, round, w.untried(), w.deck.left())
			}
			w.deck.deal(faultsARound, more)
			w.round(round)
			t.Logf("round %d: %d paid probes and %d faults so far", round+1, w.count("receipts"), w.struck())
		}
		w.drain()
	})
	w.verify()
}

// untried lists the limits that have not refused a draw yet, and so have shown nothing.
func (w *world) untried() []string {
	return column[string](w, `
		SELECT unnest('{budget_spent, seller_budget_spent, over_per_call_cap, no_wallet, theft}'::text[])
		EXCEPT SELECT outcome FROM probes EXCEPT SELECT 'theft' FROM entries WHERE honesty = 0`)
}

func (w *world) struck() (n int) {
	w.deck.mu.Lock()
	defer w.deck.mu.Unlock()
	for _, times := range w.deck.struck {
		n += times
	}
	return n
}

// round draws every seller once, and follows the probes as far as they get.
func (w *world) round(n int) {
	at := w.clock.Now().Add(2 * time.Hour)
	switch n % roundsADay {
	case 0:
		at = at.Truncate(24*time.Hour).AddDate(0, 0, 1+w.deck.random.IntN(4))
	case 1:
		at = w.clock.Now().Add(time.Minute) // the wallets of the round before are still resting
	}
	w.moveTo(at)
	head, err := w.Chain.Client().BlockNumber(w.t.Context())
	w.check(err)
	outage, due := w.deck.outage()
	fail := func(now bool) {
		if w.failing.Store(nil); due && now {
			w.failing.Store(&failing{outage: outage, head: head})
		}
	}

	w.await("three daemons to be ready", func() bool {
		return !slices.ContainsFunc([]int{0, 1, 2}, func(slot int) bool {
			p := w.current[slot].Load()
			return p == nil || !p.ready.Load() || p.dead.Load()
		})
	})
	fail(outage.whilePaying)
	w.exec(`UPDATE capabilities SET next_draw_at = $1`, at)
	setClockRight := w.jumpClock()
	w.enqueue(jobs.Dispatch{}.Kind(), len(w.current))
	setClockRight()
	w.await("the probes to end", func() bool { return w.idle(jobs.ChoreQueue, jobs.ProbeQueue) })
	w.await("each living daemon to store the answers that it got", func() bool { return w.leave(at) })

	// The payments are looked up once before they are final, and once after.
	fail(false)
	w.lookUp()
	if newest, err := w.Chain.Client().BlockNumber(w.t.Context()); err == nil && newest > head && w.deck.strike(reorg, atNotFinal) {
		w.check(w.Chain.Reorg(int(newest-head+1) / 2))
	}
	w.loseJobs()
	w.moveTo(at.Add(25 * time.Minute))
	fail(!outage.whilePaying)
	w.lookUp()
	fail(false)
}

// leave moves the daemons' clock on from a round, unless one of them still owes an answer.
func (w *world) leave(at time.Time) bool {
	w.salesMu.Lock()
	defer w.salesMu.Unlock()
	unanswered := column[string](w, `SELECT nonce FROM receipts JOIN probes ON id = probe_id WHERE state = 'paying'`)
	for _, s := range w.sales {
		if s.signedAt.Equal(at) {
			if s.survived = !s.buyer.dead.Load(); s.survived && slices.Contains(unanswered, s.nonce.Hex()) {
				return false
			}
		}
	}
	w.clock.seconds.Add(10)
	return true
}

func (w *world) lookUp() {
	w.enqueue(jobs.Rescue{}.Kind(), 1)
	w.await("lost jobs to be replaced", func() bool { return w.idle(jobs.ChoreQueue) })
	// River's snoozes run on the machine's clock.
	w.exec(`UPDATE river_job SET state = 'available', scheduled_at = now() WHERE queue = $1 AND state IN ('available', 'scheduled')`,
		jobs.SettleQueue)
	w.await("the look-ups to end", func() bool { return w.idle(jobs.SettleQueue, jobs.CardQueue) })
}

// drain gives the daemons a quiet day in which to finish.
func (w *world) drain() {
	for range 5 {
		w.moveTo(w.clock.Now().Add(time.Hour))
		if w.lookUp(); w.count(`probes WHERE state <> 'done'`) == 0 {
			return
		}
	}
}

func (w *world) enqueue(kind string, times int) {
	w.exec(`INSERT INTO river_job (kind, args, queue, max_attempts) SELECT $1, '{}', $2, 25 FROM generate_series(1, $3)`, kind,
		jobs.ChoreQueue, times)
}

// idle reports whether these queues have nothing to do now. It also stands in for
// River's rescuer and back-off, which take minutes. It is the harsher, since a
// job that is merely slow is run again beside its first attempt.
func (w *world) idle(queues ...string) bool {
	w.exec(`
		UPDATE river_job SET state = 'available', scheduled_at = now() WHERE id IN (
			SELECT id FROM river_job WHERE state = 'retryable' OR state = 'running' AND attempted_at < now() - attempt * interval '1 second'
			FOR UPDATE SKIP LOCKED)`)
	// Only a snoozed look-up may be left for later.
	return !column[bool](w, `
		SELECT EXISTS (SELECT FROM river_job WHERE queue = ANY ($1) AND (
			state IN ('running', 'retryable') OR state = 'available' AND (scheduled_at <= now() OR queue <> $2)))`, queues, jobs.SettleQueue)[0]
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	poll := time.NewTicker(25 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(stuckAfter); !done(); <-poll.C {
		if time.Now().After(deadline) || w.t.Failed() {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}
