package faulttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/jobs"
)

// pauseFor is longer than a daemon may stand still unnoticed.
const pauseFor = clock.ShortestStall + time.Second

// pauseAt stops a daemon for a while, if that is armed for this step. The seller goes on once it stands still.
func (w *world) pauseAt(p *process, step, on string) bool {
	// Pauses must not overlap, or the end of one would cut another short.
	if p.dead.Load() || p.paused.Swap(true) {
		return false
	}
	if !w.deck.strike(pause, step, on) {
		p.paused.Store(false)
		return false
	}
	daemon := p.os.Load()
	_ = daemon.Signal(syscall.SIGSTOP) // another fault may have killed it
	// On a busy machine, its threads can run on for a while after the signal.
	for (clock.System{}).Wait(w.t.Context(), 5*time.Millisecond) == nil {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", daemon.Pid)); err != nil || bytes.Contains(stat, []byte(") T ")) {
			break
		}
	}
	time.AfterFunc(pauseFor, func() {
		_ = daemon.Signal(syscall.SIGCONT)
		p.paused.Store(false)
	})
	return true
}

// jumpClock sets every daemon's clock wrong, and returns what sets it right once the daemons have reported it.
func (w *world) jumpClock() (setRight func()) {
	for step, by := range map[string]time.Duration{yearAhead: 365 * 24 * time.Hour, minuteBehind: -55 * time.Second} {
		if w.deck.strike(clockJumps, step, "") {
			w.exec(`DELETE FROM processes`) // the dead may have reported an earlier jump
			w.clock.wrongBy.Store(int64(by))
			return func() {
				w.await("a daemon to report its clock", func() bool { return w.count(`processes WHERE problems::text LIKE '%clock%'`) > 0 })
				w.clock.wrongBy.Store(0)
			}
		}
	}
	return func() {}
}

// fullFor is how long the disk stays full.
const fullFor = time.Second

func (w *world) harmDatabaseAt(step string) {
	if w.deck.strike(diskFull, step, "") {
		w.postgres.full.Add(1)
		time.AfterFunc(fullFor, func() { w.postgres.full.Add(-1) })
		return
	}
	var err error
	switch {
	case w.deck.strike(dbKilled, step, ""):
		err = w.postgres.kill()
	case w.deck.strike(restart, step, ""):
		err = w.postgres.restart(false)
	case w.deck.strike(crash, step, ""):
		err = w.postgres.restart(true)
	}
	if err != nil {
		w.t.Error(err)
	}
}

// loseJobs cancels the job of every open payment, as an operator can on the queue page.
func (w *world) loseJobs() {
	if w.count(`probes WHERE state <> 'done'`) > 0 && w.deck.strike(jobsLost, atNotFinal, "") {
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
