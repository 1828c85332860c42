package faulttest

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/teppi/teppi/internal/testkit/faulty"
)

// fault is one kind of harm at one step. It may be meant for one rail or network.
type fault struct{ kind, step, on string }

// The kinds.
const (
	kill       = "SIGKILL"
	killBefore = "SIGKILL before a commit"
	killAfter  = "SIGKILL after a commit"
	replyLost  = "a commit takes effect and reports an error"
	restart    = "Postgres restarts"
	crash      = "Postgres crashes"
	dbKilled   = "Postgres is killed"
	diskFull   = "the disk is full"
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
	atLateCharge = "the paid request, charged half a minute later"
	atCharged    = "the charge, before the answer"
	atHalfAnswer = "half of the answer"
	atLookUp     = "the look-up of the payment"
	atTopUp      = "sending a top-up"
	atNotFinal   = "payments that are not final"
	yearAhead    = "a year ahead"
	minuteBehind = "55 seconds behind"
)

// commitStep tells a step by what it writes: a statement, and perhaps a value or the text of a compressed one.
type commitStep struct{ step, on, sql, value, stores string }

var commitSteps = func() []commitStep {
	all := []commitStep{
		{step: "the draw", sql: "INSERT INTO probes"},
		{step: "storing the handshake", sql: "INSERT INTO evidence", stores: "HTTP/1.1 402"},
		{step: "storing the answer", sql: "INSERT INTO evidence", stores: saleHeader},
		{step: "the settlement", sql: "INSERT INTO settlements"},
		{step: "the entry", sql: "INSERT INTO entries"},
		{step: "the card", sql: "INSERT INTO cards"},
		{step: "the refund", sql: "INSERT INTO refunds"},
		{step: "the top-up's outcome", sql: "UPDATE transfers"},
		{step: "the top-up's transaction", sql: "INSERT INTO carriers"},
	}
	for _, network := range networks {
		all = append(all, commitStep{step: "the top-up", on: network, sql: "INSERT INTO transfers", value: network})
	}
	for _, r := range allRails {
		// Each value is sent after its length.
		value := r.network + string(binary.BigEndian.AppendUint32(nil, uint32(len(r.method)))) + r.method
		all = append(all, commitStep{step: "the receipt", on: r.name, sql: "INSERT INTO receipts", value: value})
	}
	return all
}()

// everyFault lists each kind at each of its steps.
func everyFault() []fault {
	all := []fault{
		{restart, atCharged, ""}, {crash, atCharged, ""}, {crash, atLookUp, ""}, {dbKilled, atCharged, ""},
		{diskFull, atCharged, ""}, {diskFull, atLookUp, ""}, {clockJumps, yearAhead, ""}, {clockJumps, minuteBehind, ""},
		{reorg, atNotFinal, ""}, {jobsLost, atNotFinal, ""}, {pause, atHandshake, ""}, {kill, atHandshake, ""},
	}
	for _, network := range networks {
		all = append(all, fault{pause, atCharged, network})
		for _, step := range []string{atBalance, atLookUp, atTopUp} {
			all = append(all, fault{kill, step, network})
		}
	}
	for _, r := range allRails {
		for _, step := range []string{atUncharged, atPaid, atLateCharge, atCharged, atHalfAnswer} {
			all = append(all, fault{kill, step, r.name})
		}
	}
	for _, c := range commitSteps {
		all = append(all, fault{killBefore, c.step, c.on}, fault{killAfter, c.step, c.on}, fault{replyLost, c.step, c.on})
	}
	for _, o := range outages {
		all = append(all, fault{rpcFails, o.name, o.network})
	}
	return all
}

// deck deals the faults in a seeded order. It arms none twice at once, and only one outage for each network.
type deck struct {
	mu             sync.Mutex
	random         *rand.Rand
	waiting, armed []fault
	struck         map[fault]int
}

// deal arms up to n faults beside the outages. If again is set, those that have struck come again.
func (d *deck) deal(n int, again bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fresh := slices.DeleteFunc(everyFault(), func(f fault) bool {
		return !again && d.struck[f] > 0 || slices.Contains(d.armed, f) || slices.Contains(d.waiting, f)
	})
	d.random.Shuffle(len(fresh), func(i, j int) { fresh[i], fresh[j] = fresh[j], fresh[i] })
	d.waiting = slices.DeleteFunc(append(d.waiting, fresh...), func(f fault) bool {
		dealt := n > 0
		if f.kind == rpcFails {
			dealt = !slices.ContainsFunc(d.armed, func(other fault) bool { return other.kind == rpcFails && other.on == f.on })
		} else {
			n--
		}
		if dealt {
			d.armed = append(d.armed, f)
		}
		return dealt
	})
}

// strike reports whether the fault is armed, and if so spends it.
func (d *deck) strike(kind, step, on string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.Index(d.armed, fault{kind, step, on})
	if i >= 0 {
		d.struck[d.armed[i]]++
		d.armed = slices.Delete(d.armed, i, i+1)
	}
	return i >= 0
}

func (d *deck) isArmed(f fault) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Contains(d.armed, f)
}

func (d *deck) disarm() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.armed = nil
}

// unstruck lists the faults that have yet to strike for the first time.
func (d *deck) unstruck() []fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(everyFault(), func(f fault) bool { return d.struck[f] > 0 })
}

func (d *deck) total() (n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, times := range d.struck {
		n += times
	}
	return n
}

// killAt kills a living daemon if that is armed for this step.
func (w *world) killAt(p *process, step, on string) bool {
	struck := p.ready.Load() && !p.dead.Load() && w.deck.strike(kill, step, on)
	if struck {
		p.kill()
	}
	return struck
}

// clientID is the end of the id under which a River client takes jobs.
var clientID = regexp.MustCompile(`\d{4}_\d\d_\d\dT\d\d_\d\d_\d\d_\d{6}`)

func (w *world) atCommit(p *process, tx faulty.Transaction) *faulty.Cut {
	if strings.Contains(tx.SQL, "locked_jobs") {
		w.processes.Store(string(clientID.Find(tx.Values)), p)
	}
	if !p.ready.Load() || p.dead.Load() {
		return nil
	}
	if w.postgres.full.Load() > 0 && strings.Contains(tx.SQL, "INSERT INTO") {
		return &faulty.Cut{DiskFull: true}
	}
	for _, c := range commitSteps {
		if !strings.Contains(tx.SQL, c.sql) || !bytes.Contains(tx.Values, []byte(c.value)) || c.stores != "" && !stores(tx.Values, c.stores) {
			continue
		}
		switch {
		case w.deck.strike(killBefore, c.step, c.on):
			return &faulty.Cut{Then: p.kill}
		case w.deck.strike(killAfter, c.step, c.on):
			return &faulty.Cut{Applied: true, Then: p.kill}
		case w.deck.strike(replyLost, c.step, c.on):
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
