package faulttest

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/rules/judge"
)

// pauseFor is longer than a daemon may stand still unnoticed.
const pauseFor = clock.ShortestStall + time.Second

// pauseAt stops a daemon for a while, if that is armed for this step. The seller goes on at once.
func (w *world) pauseAt(p *process, step string) bool {
	if p.dead.Load() || !w.deck.strike(pause, step) {
		return false
	}
	_ = p.os.Load().Signal(syscall.SIGSTOP) // another fault may have killed it
	time.AfterFunc(pauseFor, func() { _ = p.os.Load().Signal(syscall.SIGCONT) })
	return true
}

// noPausedCallJudged checks the calls during which the test itself stopped the buyer.
func (w *world) noPausedCallJudged(entries []judge.Entry, answers map[string]string) {
	for _, s := range w.sales {
		for _, e := range entries {
			if judged := e.Delivered != nil || e.LatencyMS != nil; s.paused && judged && e.ResponseHash != nil &&
				*e.ResponseHash == answers[s.nonce.Hex()] {
				w.t.Errorf("pause judged: probe %s has the latency %v", e.Observed.ProbeID, e.LatencyMS)
			}
		}
	}
}

// jumpClock sets every daemon's clock wrong, and returns what sets it right once the daemons have reported it.
func (w *world) jumpClock() (setRight func()) {
	for step, by := range map[string]time.Duration{yearAhead: 365 * 24 * time.Hour, minuteBehind: -55 * time.Second} {
		if w.deck.strike(clockJumps, step) {
			w.clock.wrongBy.Store(int64(by))
			return func() {
				w.await("a daemon to report its clock", func() bool { return w.count(`processes WHERE problems::text LIKE '%jumped%'`) > 0 })
				w.clock.wrongBy.Store(0)
			}
		}
	}
	return func() {}
}

func (w *world) nothingMisdated() {
	misdated := column[string](w, `
		SELECT 'card ' || hash FROM cards WHERE as_of > $1 UNION ALL SELECT 'probe ' || id FROM probes WHERE drawn_at > $1
		UNION ALL SELECT 'entry ' || hash FROM entries WHERE at > $1`, w.clock.Now())
	if len(misdated) > 0 {
		w.t.Errorf("dated in the future: %v", misdated)
	}
}

// loseJobs cancels the job of every open payment, as an operator can on the queue page.
func (w *world) loseJobs() {
	if w.count(`probes WHERE state <> 'done'`) > 0 && w.deck.strike(jobsLost, atNotFinal) {
		w.exec(`UPDATE river_job SET state = 'cancelled', finalized_at = now() WHERE queue = $1 AND state IN ('available', 'scheduled')`,
			jobs.SettleQueue)
	}
}

// kill ends the server without warning, and waits for the cluster to bring it back unasked.
func (d *database) kill() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.restarts.Add(1)
	defer d.restarts.Add(1)
	killed, err := d.signal(syscall.SIGKILL)
	if err != nil {
		return err
	}
	d.pool.Reset()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for (clock.System{}).Wait(ctx, 50*time.Millisecond) == nil {
		if pid, _ := d.signal(0); pid != killed && d.pool.Ping(ctx) == nil {
			return nil
		}
	}
	return errors.New("the server did not come back within a minute")
}
