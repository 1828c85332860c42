package verifier_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/gradepage"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const day = 24 * time.Hour

var monday = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// rig is a registered verifier, its page, and three hosts: lab, twin and shaky.
// They are flawless, but for shaky while it is broken or dodging.
type rig struct {
	*verifier.Schedule
	t     *testing.T
	clock *clock.Manual
	chain *sandchain.Chain
	plan  runner.Plan

	broken, dodging, down atomic.Bool
	chats                 atomic.Int64
	// refused is the start of the JSON-RPC methods that fail, if it is not nil.
	refused atomic.Pointer[string]
	// waiting is closed when a receipt is next asked for.
	waiting atomic.Pointer[chan struct{}]
	rpc     string

	mu     sync.Mutex
	alerts []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, clock: clock.NewManual(monday)}
	r.chain = must(sandchain.Start(evm.Options{Dir: t.TempDir(), Clock: r.clock}))
	t.Cleanup(func() { r.chain.Close() })
	r.rpc = r.serve(r.relay)
	config := r.chain.Config
	config.RPC = r.rpc
	v := &verifier.Verifier{
		DB: pgtest.New(t), Chain: must(onchain.Dial(t.Context(), config)), Wallet: must(r.chain.Wallet("verifier")), Clock: r.clock,
	}
	agent, _, err := v.Chain.RegisterAgent(t.Context(), v.Wallet, "")
	check(err)
	must(v.Chain.RegisterVerifier(t.Context(), v.Wallet, agent))
	quiet := slog.New(slog.DiscardHandler)
	v.PublicURL = r.serve((&gradepage.Site{Verifier: v, Log: quiet}).Handler().ServeHTTP)

	faulty := scripted.Named("no-parser")[0]
	faulty.Name = "shaky"
	sound := scripted.Router("s", []scripted.Character{{Name: "lab"}, {Name: "twin"}, {Name: "shaky"}})
	broken := scripted.Router("s", []scripted.Character{{Name: "lab"}, {Name: "twin"}, faulty})
	dodger := scripted.Named("dodger")[0]
	dodger.Name = "shaky"
	dodging := scripted.Router("s", []scripted.Character{{Name: "lab"}, {Name: "twin"}, dodger})
	hosts := r.serve(func(w http.ResponseWriter, request *http.Request) {
		switch r.chats.Add(1); {
		case r.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.broken.Load():
			broken.ServeHTTP(w, request)
		case r.dodging.Load():
			dodging.ServeHTTP(w, request)
		default:
			sound.ServeHTTP(w, request)
		}
	})
	webhook := r.serve(func(_ http.ResponseWriter, request *http.Request) {
		var a verifier.Alert
		check(json.NewDecoder(request.Body).Decode(&a))
		r.mu.Lock()
		defer r.mu.Unlock()
		r.alerts = append(r.alerts, strings.TrimSpace(request.URL.Path+" "+a.Kind+" "+a.Host))
	})
	r.plan = runner.Plan{
		Model: scripted.Model, Reference: "openrouter:lab", Hosts: []string{"openrouter:*", "openrouter:shaky,contact=" + webhook + "/host"},
		Repeats: 3,
	}
	r.Schedule = &verifier.Schedule{
		Verifier: v, Plans: []runner.Plan{r.plan}, Log: quiet, AlertURL: webhook + "/operator", Client: http.DefaultClient,
		Runner: &runner.Runner{
			Clock: r.clock, Log: quiet, Typed: http.DefaultClient, OpenRouter: hosts + "/api/v1", Getenv: func(string) string { return "key" },
		},
	}
	return r
}

func (r *rig) serve(h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	r.t.Cleanup(server.Close)
	return server.URL
}

func (r *rig) relay(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	if refused := r.refused.Load(); refused != nil && strings.Contains(string(body), `"`+*refused) {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	if strings.Contains(string(body), "eth_getTransactionReceipt") {
		if waiting := r.waiting.Swap(nil); waiting != nil {
			close(*waiting)
			<-request.Context().Done()
			return
		}
	}
	if response, err := http.Post(r.chain.URL(), "application/json", strings.NewReader(string(body))); err == nil {
		defer response.Body.Close()
		_, _ = io.Copy(w, response.Body)
	}
}

// at moves the clock, and the chain with it.
func (r *rig) at(sinceMonday time.Duration) {
	r.clock.Set(monday.Add(sinceMonday))
	check(r.chain.Seal())
}

func (r *rig) seal() *bundle.Sealed {
	ctx := r.t.Context()
	return must(must(r.Runner.Run(ctx, r.plan, must(r.plan.Cases("")), must(r.Runner.Resolve(ctx, r.plan)))).Seal())
}

func (r *rig) record(sealed *bundle.Sealed) *bundle.Sealed {
	check(r.Record(r.t.Context(), must(verifier.Vet(sealed, r.clock.Now()))))
	return sealed
}

// post wants the run's states in the order lab, shaky, twin.
func (r *rig) post(sealed *bundle.Sealed, want string) {
	r.t.Helper()
	r.record(sealed)
	check(r.Post(r.t.Context()))
	var states []string
	for _, g := range must(r.Grades(r.t.Context(), sealed.Grades.Evidence)) {
		states = append(states, string(g.State))
	}
	if got := strings.Join(states, " "); got != want {
		r.t.Errorf("at %s the grades are %s, want %s", r.clock.Now(), got, want)
	}
}

func (r *rig) wantStatus(tag string, want grade.Status) {
	r.t.Helper()
	question := must(standing.Parse(scripted.Model, "openrouter:"+tag, "openrouter:lab", []string{r.Wallet.Address.Hex()}))
	s := must(question.Ask(r.t.Context(), r.Chain))
	if got := grade.StatusOf(s.Grade, s.Reference, r.clock.Now()); got != want {
		r.t.Errorf("at %s the chain says %s of %s, want %s", r.clock.Now(), got, tag, want)
	}
}

// paid is how many transactions the verifier has had mined since it registered.
func (r *rig) paid() int {
	return int(must(r.chain.Client().NonceAt(r.t.Context(), r.Wallet.Address, nil))) - 2
}
