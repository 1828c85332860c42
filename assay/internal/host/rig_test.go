package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay"
	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/assay/internal/reader"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/migrations"
)

const (
	// asProgram, in the environment, makes this binary the assay program.
	asProgram = "ASSAY_TEST_AS_PROGRAM"
	patience  = 2 * time.Minute
	hello     = `{"messages":[{"role":"user","content":"Say OK"}]}`
	saysOK    = `{"provider":"Moonshot AI", "choices":[{"finish_reason":"stop","message":{"content":"OK"}}],` +
		`"usage":{"prompt_tokens":3,"completion_tokens":1}}`
	callsTool = `{"choices":[{"finish_reason":"tool_calls","message":{"content":null,` +
		`"tool_calls":[{"type":"function","id":"<1>","function":{"name":"weather","arguments":"{\"city\": \"Oslo\"}"}}]}}]}`
)

var salt = receipt.Salt(common.HexToHash(strings.Repeat("ab", 32)))

// Every host here shares one chain and one database, as hosts may. A test that
// stops or rewinds the chain is not parallel.
var (
	chain       *sandchain.Chain
	client      *onchain.Client
	databaseURL string
	db          *pgxpool.Pool
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		assay.Main()
	}
	ctx, dir := context.Background(), must(os.MkdirTemp("", "assay-test-"))
	defer os.RemoveAll(dir)
	chain = must(sandchain.Start(evm.Options{Dir: dir + "/chain", Clock: clock.System{}}))
	defer chain.Close()
	client = must(onchain.Dial(ctx, chain.Config))
	cluster := must(postgres.StartCluster(ctx, dir))
	defer func() { must(0, cluster.Stop()) }()
	databaseURL = cluster.URL("postgres")
	db = must(postgres.Connect(ctx, databaseURL))
	must(0, migrations.Up(ctx, db))
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a registered host with a scripted upstream, and a proxy before the chain.
type rig struct {
	*testing.T
	config host.Config
	clock  *clock.Manual
	owner  *onchain.Wallet
	host   *host.Host
	url    string

	forwarded chan forwarded
	upstream  atomic.Pointer[http.HandlerFunc] // nil answers saysOK, or callsTool if offered one
	rpc       atomic.Pointer[rpcHook]          // nil passes every call on
}

type forwarded struct{ authorization, body string }

// rpcHook decides the fate of one call. Unless it answers, the caller gets a 502.
type rpcHook func(method string, forward func()) (answer bool)

func newRig(t *testing.T) *rig {
	r := &rig{T: t, clock: clock.NewManual(time.Now()), forwarded: make(chan forwarded, 1000), owner: must(chain.Wallet(t.Name() + " owner"))}
	upstream, proxy := httptest.NewServer(http.HandlerFunc(r.serveUpstream)), httptest.NewServer(http.HandlerFunc(r.serveRPC))
	t.Cleanup(upstream.Close)
	t.Cleanup(proxy.Close)
	agent, _, err := client.RegisterAgent(t.Context(), r.owner, "")
	r.config = host.Config{
		Upstream: host.Upstream{URL: upstream.URL, Key: "sk-owner", Model: "lab/model"},
		Chain:    chain.Config, Agent: must(agent, err), Relayer: must(chain.Wallet(t.Name())),
		BatchWait: 5 * time.Minute, BatchMax: 64, Clock: r.clock, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	r.config.Chain.RPC = proxy.URL + "/rpc-secret"
	r.newKey()
	t.Cleanup(r.stop)
	return r
}

func (r *rig) newKey() {
	r.config.Key = must(hostkey.Generate())
	must(client.SetHostKey(r.Context(), r.owner, r.config.Agent, r.config.Key.Qx, r.config.Key.Qy))
}

func (r *rig) serveUpstream(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.forwarded <- forwarded{request.Header.Get("Authorization"), string(body)}
	if script := r.upstream.Load(); script != nil {
		(*script)(w, request)
	} else if gjson.GetBytes(body, "tools").Exists() {
		fmt.Fprint(w, callsTool)
	} else {
		fmt.Fprint(w, saysOK)
	}
}

func (r *rig) upstreamSays(status int, body string) {
	r.upstream.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})))
}

func (r *rig) serveRPC(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	var answer []byte
	forward := func() {
		response, err := http.Post(chain.URL(), "application/json", bytes.NewReader(body))
		must(0, err)
		defer response.Body.Close()
		answer = must(io.ReadAll(response.Body))
	}
	if hook := r.rpc.Load(); hook == nil {
		forward()
	} else if !(*hook)(gjson.GetBytes(body, "method").Str, forward) {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	_, _ = w.Write(answer)
}

func (r *rig) hook(h rpcHook) { r.rpc.Store(&h) }

func (r *rig) chainDown() { r.hook(func(string, func()) bool { return false }) }

// start starts the host, or restarts it with the config as it now stands.
func (r *rig) start() *rig {
	r.stop()
	r.host = must(host.Start(r.Context(), db, r.config))
	r.url = r.host.URL
	return r
}

func (r *rig) stop() {
	if r.host != nil {
		http.DefaultClient.CloseIdleConnections()
		must(0, r.host.Close())
		r.host = nil
	}
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (p reply) get(path string) gjson.Result { return gjson.Get(p.body, path) }

func (r *rig) do(method, path string, body io.Reader, headers ...string) reply {
	request := must(http.NewRequest(method, r.url+path, body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	must(0, err)
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (r *rig) get(path string) reply { return r.do("GET", path, nil) }

func (r *rig) chat(body string, headers ...string) reply {
	return r.do("POST", "/v1/chat/completions", strings.NewReader(body),
		append([]string{"X-Assay-Salt", fmt.Sprintf("%x", salt[:])}, headers...)...)
}

func (r *rig) refused(got reply, status int, message string) {
	r.Helper()
	if got.status != status || got.get("error.message").Str != message || got.header.Get("X-Assay-Receipt") != "" {
		r.Errorf("got %d %s, want %d %q", got.status, got.body, status, message)
	}
}

func (r *rig) sameJSON(got, want string) {
	r.Helper()
	var a, b any
	if json.Unmarshal([]byte(got), &a) != nil || json.Unmarshal([]byte(want), &b) != nil || !reflect.DeepEqual(a, b) {
		r.Errorf("got  %s\nwant %s", got, want)
	}
}

func (r *rig) ask() *receipt.Saved { return r.askNaming(nil) }

func (r *rig) askNaming(cosigner *common.Hash) *receipt.Saved {
	return new(must(reader.Client{URL: r.url}.Ask(r.Context(), reader.Prompt("Say OK"), cosigner)).Saved)
}

func (r *rig) pending() int64 { return r.get("/health").get("pending").Int() }

// anchored waits until the host, wherever it now listens, has anchored these.
func (r *rig) anchored(all ...*receipt.Saved) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	for _, s := range all {
		s.Source = r.url + "/v1/receipts/" + s.ReceiptHash.Hex()
		if err := (reader.Client{}).Await(ctx, s); err != nil {
			r.Fatalf("receipt %s: %v", s.ReceiptHash, err)
		}
		if mined := must(client.Wait(ctx, s.Anchor.Tx)); len(mined.Logs) != 1 || mined.Logs[0].Topics[2] != s.Anchor.Root {
			r.Errorf("transaction %s did not anchor %s", s.Anchor.Tx, s.Anchor.Root)
		}
		if got := r.verdict(*s, "anchored") + r.verdict(*s, "hostKey"); got != "passpass" {
			r.Errorf("receipt %s on the chain: %s", s.ReceiptHash, got)
		}
	}
}

func (r *rig) verdict(s receipt.Saved, name string) receipt.Result {
	for _, c := range must(reader.Verify(r.Context(), s, chain.Config)) {
		if c.Name == name {
			return c.Result
		}
	}
	return "missing"
}

// ledger returns the sizes of the host's anchors on the chain, and how many
// transactions its relayer has sent.
func (r *rig) ledger() (counts []uint32, sent uint64) {
	for _, log := range must(chain.Client().FilterLogs(r.Context(), ethereum.FilterQuery{
		FromBlock: common.Big0,
		Topics:    [][]common.Hash{{contracts.Anchor.GetABI().Events["Anchored"].ID}, {common.BigToHash(onchain.ID(r.config.Agent))}},
	})) {
		counts = append(counts, must(contracts.Anchor.UnpackAnchoredEvent(&log)).Count)
	}
	return counts, max(must(chain.Client().NonceAt(r.Context(), r.config.Relayer.Address, nil)),
		must(chain.Client().PendingNonceAt(r.Context(), r.config.Relayer.Address)))
}

func (r *rig) batches(want string, paid uint64) {
	r.Helper()
	if counts, sent := r.ledger(); fmt.Sprint(counts) != want || sent != paid {
		r.Errorf("batches %v in %d transactions, want %s in %d", counts, sent, want, paid)
	}
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	poll, deadline := time.Tick(20*time.Millisecond), time.After(patience)
	for !done() {
		select {
		case <-poll:
		case <-deadline:
			r.Fatal("gave up waiting until ", what)
		}
	}
}
