package faulttest

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/faulty"
)

// fault is one kind of harm at one step of a probe.
type fault struct{ kind, step string }

// The kinds.
const (
	kill       = "SIGKILL"
	killBefore = "SIGKILL before a commit"
	killAfter  = "SIGKILL after a commit"
	replyLost  = "a commit takes effect and reports an error"
	restart    = "Postgres restarts"
	crash      = "Postgres crashes"
	dbKilled   = "Postgres is killed"
	pause      = "the daemon is paused"
	clockJumps = "the clock jumps"
	jobsLost   = "jobs are cancelled"
	rpcFails   = "the RPC fails"
	reorg      = "a reorganisation"
)

// The steps that a seller or a provider can see.
const (
	atHandshake  = "the handshake"
	atBalance    = "the balance check"
	atUncharged  = "the paid request, never charged"
	atPaid       = "the paid request, charged afterwards"
	atLateCharge = "the paid request, charged minutes later"
	atCharged    = "the charge, before the answer"
	atHalfAnswer = "half of the answer"
	atLookUp     = "the look-up of the payment"
	atNotFinal   = "payments that are not final"
	yearAhead    = "a year ahead"
	minuteBehind = "55 seconds behind"
)

// commitSteps tell the steps of a probe by what they write.
var commitSteps = []struct{ step, sql, stores string }{
	{"the draw", "INSERT INTO probes", ""},
	{"storing the handshake", "INSERT INTO evidence", "HTTP/1.1 402"},
	{"the receipt", "INSERT INTO receipts", ""},
	{"storing the answer", "INSERT INTO evidence", saleHeader},
	{"handing back the seller's turn", "answered_origin = CASE", ""},
	{"the settlement", "INSERT INTO settlements", ""},
	{"the entry", "INSERT INTO entries", ""},
	{"the card", "INSERT INTO cards", ""},
}

// outage is how the providers fail.
type outage struct {
	name string
	// whilePaying strikes one daemon as it pays. The others strike all as they look payments up.
	whilePaying bool
	gate        faulty.Gate
	rule        func(headBeforePayments uint64) faulty.Rule
}

var outages = []outage{
	{name: "down while paying", whilePaying: true, gate: faulty.HangUp},
	{name: "down", gate: faulty.Status(http.StatusBadGateway, "")},
	{name: "rate limit", gate: faulty.Status(http.StatusTooManyRequests, "5")},
	{name: "provisional receipts", rule: func(uint64) faulty.Rule { return faulty.Provisional("null") }},
	{name: "no logs", rule: func(uint64) faulty.Rule { return faulty.Only("eth_getLogs", faulty.Always(faulty.Answer("[]"))) }},
	{name: "a lagging node behind the same URL", rule: func(head uint64) faulty.Rule {
		return func(c faulty.Call, node faulty.Node) faulty.Reply {
			if c.Method == "eth_getBlockByNumber" && !bytes.HasPrefix(c.Params[0], []byte(`"0x`)) {
				return node(c)
			}
			return faulty.Lagging(head)(c, node)
		}
	}},
}

// everyFault lists each kind at each of its steps.
func everyFault() []fault {
	all := []fault{
		{restart, atCharged}, {crash, atCharged}, {crash, atLookUp}, {reorg, atNotFinal},
		{dbKilled, atCharged}, {jobsLost, atNotFinal}, {clockJumps, yearAhead}, {clockJumps, minuteBehind},
		{pause, atHandshake}, {pause, atCharged},
	}
	for _, step := range []string{atHandshake, atBalance, atUncharged, atPaid, atLateCharge, atCharged, atHalfAnswer, atLookUp} {
		all = append(all, fault{kill, step})
	}
	for _, c := range commitSteps {
		all = append(all, fault{killBefore, c.step}, fault{killAfter, c.step}, fault{replyLost, c.step})
	}
	for _, o := range outages {
		all = append(all, fault{rpcFails, o.name})
	}
	return all
}

// deck deals the faults in a seeded order, each once before any comes again.
type deck struct {
	mu             sync.Mutex
	random         *rand.Rand
	waiting, armed []fault
	struck         map[fault]int
}

// deal arms faults until there are n, of which one at most is the RPC's.
func (d *deck) deal(n int, again bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if again && len(d.waiting) < n {
		more := everyFault()
		d.random.Shuffle(len(more), func(i, j int) { more[i], more[j] = more[j], more[i] })
		d.waiting = append(d.waiting, more...)
	}
	// The RPC's come first, or they would pile up at the end.
	isRPC := func(f fault) bool { return f.kind == rpcFails }
	if i := slices.IndexFunc(d.waiting, isRPC); i >= 0 && !slices.ContainsFunc(d.armed, isRPC) {
		d.armed, d.waiting = append(d.armed, d.waiting[i]), slices.Delete(slices.Clone(d.waiting), i, i+1)
	}
	d.waiting = slices.DeleteFunc(d.waiting, func(f fault) bool {
		dealt := len(d.armed) < n && !isRPC(f)
		if dealt {
			d.armed = append(d.armed, f)
		}
		return dealt
	})
}

// strike reports whether the fault is armed, and if so spends it.
func (d *deck) strike(kind, step string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.Index(d.armed, fault{kind, step})
	if i >= 0 {
		d.struck[d.armed[i]]++
		d.armed = slices.Delete(d.armed, i, i+1)
	}
	return i >= 0
}

func (d *deck) left() []fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Concat(d.armed, d.waiting)
}

func (d *deck) outage() (outage, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(outages, func(o outage) bool { return slices.Contains(d.armed, fault{rpcFails, o.name}) })
	return outages[max(i, 0)], i >= 0
}

// killAt kills a living daemon if that is armed for this step.
func (w *world) killAt(p *process, step string) bool {
	struck := !p.dead.Load() && w.deck.strike(kill, step)
	if struck {
		p.kill()
	}
	return struck
}

func (w *world) restartAt(step string) {
	if w.deck.strike(dbKilled, step) {
		if err := w.postgres.kill(); err != nil {
			w.t.Error(err)
		}
	}
	for _, kind := range []string{restart, crash} {
		if w.deck.strike(kind, step) {
			if err := w.postgres.restart(kind == crash); err != nil {
				w.t.Error(err)
			}
		}
	}
}

func (w *world) atCommit(p *process, tx faulty.Transaction) *faulty.Cut {
	for _, c := range commitSteps {
		if p.dead.Load() || !strings.Contains(tx.SQL, c.sql) || c.stores != "" && !stores(tx.Values, c.stores) {
			continue
		}
		switch {
		case w.deck.strike(killBefore, c.step):
			return &faulty.Cut{Then: p.kill}
		case w.deck.strike(killAfter, c.step):
			return &faulty.Cut{Applied: true, Then: p.kill}
		case w.deck.strike(replyLost, c.step):
			return &faulty.Cut{Applied: true}
		}
	}
	return nil
}

// stores reports whether any of the compressed values holds this text.
func stores(values []byte, text string) bool {
	const frameStart = "\x28\xb5\x2f\xfd"
	for _, frame := range bytes.Split(values, []byte(frameStart))[1:] {
		r, _ := zstd.NewReader(bytes.NewReader(append([]byte(frameStart), frame...)), zstd.WithDecoderConcurrency(1))
		plain, _ := io.ReadAll(r) // it fails on whatever follows the frame
		r.Close()
		if bytes.Contains(plain, []byte(text)) {
			return true
		}
	}
	return false
}

// failing is an outage that is under way.
type failing struct {
	outage
	head uint64
	felt atomic.Bool
}

// failingFor returns the outage that this daemon meets, if any, and counts it once it has been met.
func (w *world) failingFor(p *process) *failing {
	f := w.failing.Load()
	if f == nil || f.whilePaying && p.slot != 1 || !p.ready.Load() {
		return nil
	}
	if !f.felt.Swap(true) {
		w.deck.strike(rpcFails, f.name)
	}
	return f
}

func (w *world) atRequest(p *process, rw http.ResponseWriter, r *http.Request, calls []faulty.Call) bool {
	const balanceOf = `"0x70a08231`
	switch last := calls[len(calls)-1]; {
	case last.Method == "eth_call" && len(calls) == 1 && bytes.Contains(last.Params[0], []byte(balanceOf)):
		w.killAt(p, atBalance)
	case last.Method == "eth_getLogs" || last.Method == "eth_getTransactionReceipt":
		w.killAt(p, atLookUp)
		w.restartAt(atLookUp)
	}
	f := w.failingFor(p)
	return f != nil && f.gate != nil && f.gate(rw, r, calls)
}

func (w *world) atCall(p *process, c faulty.Call, node faulty.Node) faulty.Reply {
	if f := w.failingFor(p); f != nil && f.rule != nil {
		return f.rule(f.head)(c, node)
	}
	return node(c)
}

func (w *world) caller(c *sellers.Call) *process {
	source, _, _ := net.SplitHostPort(c.Request.RemoteAddr)
	p, _ := w.processes.Load(source)
	return p.(*process)
}

// saleHeader ties an answer to its payment.
const saleHeader = "X-Sale"

// sell is an honest sale, or a thief's, during which the buyer may die.
func (w *world) sell(c *sellers.Call) {
	p := w.caller(c)
	sold := w.noteSale(c, p)
	c.Header().Set(saleHeader, c.Payment.Nonce.Hex())
	if w.killAt(p, atUncharged) {
		return
	}
	if w.killAt(p, atLateCharge) {
		c.ChargeAfter(3 * time.Minute)
		return
	}
	w.killAt(p, atPaid)
	if !c.Charge() {
		return
	}
	w.killAt(p, atCharged)
	if w.pauseAt(p, atCharged) {
		w.salesMu.Lock()
		sold.paused = true
		w.salesMu.Unlock()
	}
	w.restartAt(atCharged)
	goods := c.Goods()
	if c.Seller.Name == thief {
		goods = []byte(`{"result":"thank you"}`)
	}
	c.Respond(http.StatusOK, c.Seller.MimeType, goods[:len(goods)/2])
	_ = http.NewResponseController(c.Writer()).Flush()
	w.killAt(p, atHalfAnswer)
	_, _ = c.Writer().Write(goods[len(goods)/2:])
}
