package probe

import (
	"log/slog"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestAWitnessAskedLateProvesNothing(t *testing.T) {
	p := &prober{Options: Options{DB: pgtest.New(t), Log: slog.New(slog.DiscardHandler)}}
	for ago, want := range map[time.Duration]judge.Ending{0: judge.Cut, time.Minute: judge.OurFailure} {
		step := call.Step{Result: wire.Result{Started: time.Now().Add(-ago), Ending: judge.Cut, Err: syscall.ECONNRESET}}
		if p.checkOurNetwork(t.Context(), &step, "seller.example", step.Started); step.Ending != want {
			t.Errorf("a silence of %s ago is %s, want %s", ago, step.Ending, want)
		}
	}
}
