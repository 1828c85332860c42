// Package probe buys from sellers and records what happened.
//
// A probe is a chain of River jobs, each of which may be run again after a
// crash. A rerun that finds a receipt never signs or sends, so a probe pays at
// most once. docs/method.md lists the steps.
//
// The code calls a scheduled probe a draw, its unpaid request the handshake, and its judged result an entry.
//
// Check is for any program. Register, Options and Payer are wiring for the teppi command: they take internal types.
package probe

import (
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/wallets"
)

// JobTimeout outlasts the slowest probe, with its efforts to store
// the answer.
const JobTimeout = 20 * time.Minute

// Options are the prober's parts.
type Options struct {
	DB       *pgxpool.Pool
	Wallets  *wallets.Pool
	Chains   pay.Readers
	Wire     wire.Client
	Settings config.Probe
	Rules    catalog.Rules
	// Networks are those whose quotes this record holds: the real ones, or the test ones.
	Networks []string
	// Described are those of them that are not built in.
	Described []terms.Network
	Clock     clock.Clock
	// Random schedules the probes. Only one goroutine uses it at a time.
	Random *rand.Rand
	// Stopping is closed at shutdown, after which nothing new is paid.
	Stopping <-chan struct{}
	// Patience, if set, shortens every deadline to at most this long.
	Patience time.Duration
	Log      *slog.Logger
}

type prober struct {
	Options
	caller call.Caller
	gate   *gate
	// unstored holds the ids of the probes whose paid answer this process is still trying to store.
	unstored *sync.Map
}

// Register adds the prober's workers.
func Register(workers *river.Workers, o Options) []*river.PeriodicJob {
	o.Wire.Denies = o.Rules.Denies
	caller := call.Caller{Wire: o.Wire, Clock: o.Clock, Patience: o.Patience, Described: o.Described}
	p := &prober{o, caller, newGate(), new(sync.Map)}
	river.AddWorker(workers, river.WorkFunc(p.dispatch))
	river.AddWorker(workers, river.WorkFunc(p.run))
	river.AddWorker(workers, river.WorkFunc(p.follow))
	river.AddWorker(workers, river.WorkFunc(p.settle))
	river.AddWorker(workers, river.WorkFunc(p.fold))
	river.AddWorker(workers, river.WorkFunc(p.rescue))
	river.AddWorker(workers, river.WorkFunc(p.planFreeChecks))
	return []*river.PeriodicJob{
		jobs.Every(time.Second, jobs.Dispatch{}), jobs.Every(30*time.Second, jobs.Rescue{}), jobs.Every(time.Hour, jobs.Fold{}),
		jobs.Every(planChecksEvery, jobs.PlanFreeChecks{}),
	}
}

func (p *prober) stopping() bool {
	select {
	case <-p.Stopping:
		return true
	default:
		return false
	}
}
