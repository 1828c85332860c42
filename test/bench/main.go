// Command bench measures Teppi beside its baselines, on this machine.
//
//	go run ./test/bench [--quick] [--json] [MODE...]
//
// docs/performance.md describes each mode. It starts its own Postgres, sellers
// and chain on loopback, and reaches nothing else.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/db/postgres"
)

// row is one comparison, or one set of figures.
type row struct {
	Ratio    float64 `json:"ratio,omitempty"`
	Teppi    float64 `json:"teppi_per_second,omitempty"`
	Baseline float64 `json:"baseline_per_second,omitempty"`
	Target   string  `json:"target,omitempty"`
	Met      *bool   `json:"met,omitempty"`
	// Skipped names the baseline that is not installed.
	Skipped string             `json:"skipped,omitempty"`
	Figures map[string]float64 `json:"figures,omitempty"`
}

// versus compares two rates. A baseline that failed to start leaves no ratio.
func versus(teppi, baseline float64, skipped string, target float64) row {
	r := row{Teppi: round(teppi), Target: fmt.Sprint("at least ", target), Skipped: skipped, Figures: map[string]float64{}}
	if skipped == "" {
		r.Baseline = round(baseline)
		r.Ratio = round(teppi / baseline)
		r.Met = new(teppi/baseline >= target)
	}
	return r
}

type bench struct {
	context.Context
	cmd      *cobra.Command
	quick    bool
	profiles string
	keep     string
	dir      string
	cluster  *postgres.Cluster
	rows     map[string]row
}

var modes = map[string]func(*bench){
	"check": (*bench).check, "probe": (*bench).probe, "score": (*bench).score, "clients": (*bench).clients,
	"cards": (*bench).cards, "growth": (*bench).growth, "rpc": (*bench).rpc, "storage": (*bench).storage,
	"workers": (*bench).workers, "soak": (*bench).soak, "alarms": (*bench).alarms, "find": (*bench).find,
	"year": (*bench).year, "audit": (*bench).audit,
}

func main() {
	if spec := os.Getenv(childVariable); spec != "" {
		runChild(spec)
		return
	}
	if spec := os.Getenv(auditVariable); spec != "" {
		runAudit(spec)
		return
	}
	b := &bench{rows: map[string]row{}}
	b.cmd = cli.Root("bench [MODE...]", "Measure Teppi beside its baselines. With no mode: check, probe and score")
	b.cmd.ValidArgs, b.cmd.Args, b.cmd.RunE = slices.Sorted(maps.Keys(modes)), cobra.OnlyValidArgs, b.run
	b.cmd.Long = fmt.Sprint(b.cmd.Short, ".\nThe modes are ", b.cmd.ValidArgs, ".")
	b.cmd.Flags().BoolVar(&b.quick, "quick", false, "measure for less time; the other modes also use less data")
	b.cmd.Flags().StringVar(&b.profiles, "profiles", "", "a folder for the CPU and heap profiles of each process")
	b.cmd.Flags().StringVar(&b.keep, "keep", "", "a folder in which Postgres keeps its data, so that the next run need not inflate a year")
	cli.Main(b.cmd)
}

func (b *bench) run(cmd *cobra.Command, names []string) (err error) {
	b.Context = cmd.Context()
	if len(names) == 0 {
		names = []string{"check", "probe", "score"}
	}
	defer func() {
		if cause := recover(); cause != nil {
			f, ours := cause.(failure)
			if !ours {
				panic(cause)
			}
			err = f.error
		}
	}()
	b.dir = must(os.MkdirTemp("", "teppi-bench-"))
	defer os.RemoveAll(b.dir)
	b.cluster = must(postgres.StartCluster(b, cmp.Or(b.keep, b.dir)))
	defer func() { err = errors.Join(err, b.cluster.Stop()) }()
	for _, name := range names {
		b.say("measuring %s", name)
		modes[name](b)
	}
	return cli.Print(cmd, b.rows, b.print)
}

func (b *bench) print(p *cli.Page) {
	for _, name := range slices.Sorted(maps.Keys(b.rows)) {
		r, verdict := b.rows[name], ""
		if r.Met != nil {
			verdict = map[bool]string{true: "met: ", false: "MISSED: "}[*r.Met] + r.Target
		}
		switch {
		case r.Skipped != "":
			p.Line("%s\t\t%g/s\tskipped: %s", name, r.Teppi, r.Skipped)
		case r.Ratio != 0:
			p.Line("%s\t%g\t%g/s against %g/s\t%s", name, r.Ratio, r.Teppi, r.Baseline, verdict)
		default:
			p.Line("%s\t\t\t%s", name, verdict)
		}
		for _, figure := range slices.Sorted(maps.Keys(r.Figures)) {
			p.Line("  %s\t%s\t\t", figure, strconv.FormatFloat(r.Figures[figure], 'f', -1, 64))
		}
	}
}

func (b *bench) say(format string, args ...any) { cli.Progress(b.cmd, format, args...) }

func (b *bench) sleep(d time.Duration) {
	select {
	case <-b.Done():
		check(b.Err())
	case <-time.After(d):
	}
}

// sized picks the full value or the quick one.
func sized[T any](b *bench, full, quick T) T {
	if b.quick {
		return quick
	}
	return full
}

// failure unwinds a run: nothing measured after an error would mean anything.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func encode[T any](value T) []byte { return must(json.Marshal(value)) }

// round keeps three significant digits.
func round(v float64) float64 {
	return must(strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64))
}

func ms(d time.Duration) float64 { return round(d.Seconds() * 1000) }

func megabytes(bytes uint64) float64 { return math.Round(float64(bytes) / 1e6) }

func quantile[T time.Duration | float64](all []T, share float64) T {
	return slices.Sorted(slices.Values(all))[int(share*float64(len(all)-1))]
}
