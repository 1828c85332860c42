package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	auditVariable = "BENCH_AUDIT"
	// commonLogRange is the most blocks that many providers search at once.
	commonLogRange = 10_000
)

// auditSpec says what a child process audits.
type auditSpec struct {
	Since      time.Time
	AllWallets bool
}

// audited is that process's answer.
type audited struct {
	audit.Report
	Took       time.Duration
	PeakMemory uint64
}

func runAudit(text string) {
	var s auditSpec
	check(json.Unmarshal([]byte(text), &s))
	ctx := context.Background()
	in := open(ctx, os.Environ(), clock.System{})
	defer in.Close()
	began := time.Now()
	report := must(audit.Run(ctx, audit.Options{DB: in.DB, Chains: in.Chains, Since: s.Since, AllWallets: s.AllWallets}))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	check(json.NewEncoder(os.Stdout).Encode(audited{report, time.Since(began), memory.Sys}))
}

// audit is the part of the mode year that times audits.
func (b *bench) audit() {
	a := b.newAged()
	defer a.close()
	a.audits()
}

// audits checks the year's last day and its last week, against a chain that agrees with the books.
func (a aged) audits() {
	ended := must(postgres.Value[time.Time](a, a.DB, `SELECT max(retired_at) FROM wallets`))
	l := a.newLedger(ended.Add(-8 * day))
	node := rpc.NewServer()
	check(node.RegisterName("eth", l))
	provider := httptest.NewServer(node)
	defer provider.Close()
	run := func(s auditSpec, wide bool) (result audited, calls float64) {
		l.wide.Store(wide)
		before := l.m.calls.Load()
		child := exec.CommandContext(a, must(os.Executable()))
		child.Env = append(slices.Clone(a.env), "TEPPI_RPC_BASE_SEPOLIA="+provider.URL, auditVariable+"="+string(encode(s)))
		child.Stderr = os.Stderr
		check(json.Unmarshal(must(child.Output()), &result))
		if found := result.Differences; len(found)+len(result.Unchecked) > 0 {
			check(fmt.Errorf("the audit is not clean: %v, and %d differences, such as %v", result.Unchecked, len(found), found[:min(3, len(found))]))
		}
		return result, float64(l.m.calls.Load() - before)
	}
	for name, period := range map[string]time.Duration{"audit_of_a_day": day, "audit_of_a_week": 7 * day} {
		a.say("measuring %s", name)
		since := ended.Add(-period)
		result, calls := run(auditSpec{Since: since}, false)
		_, unskipped := run(auditSpec{Since: since, AllWallets: true}, false)
		_, wide := run(auditSpec{Since: since}, true)
		a.rows[name] = row{Target: "under 256 MB", Met: new(result.PeakMemory < 256e6), Figures: map[string]float64{
			"seconds": round(result.Took.Seconds()), "peak_mb": megabytes(result.PeakMemory),
			"receipts": float64(result.Receipts), "evidence": float64(result.Evidence), "outflows": float64(result.Networks[0].Outflows),
			"skipped_wallets": float64(result.Networks[0].Skipped),
			"rpc_calls":       calls, "rpc_calls_all_wallets": unskipped, "rpc_calls_any_range": wide,
		}}
	}
}

// ledger is a chain stub that shows the transfers which the books have.
type ledger struct {
	eth
	// byWallet has the events of each transfer under both of its ends.
	byWallet, byHash map[common.Hash][]event
	// wide lifts the limit on a search's range.
	wide atomic.Bool
}

func (a aged) newLedger(since time.Time) *ledger {
	l := &ledger{eth: eth{a.market}, byWallet: map[common.Hash][]event{}, byHash: map[common.Hash][]event{}}
	for i, t := range must(postgres.All[struct {
		Payer, Payee, Nonce, Transaction string
		Amount, BlockNumber              uint64
	}](a, a.DB, `
		SELECT wallet AS payer, pay_to AS payee, nonce, transaction, amount::bigint, block_number
		FROM receipts JOIN settlements USING (probe_id) WHERE opened_at >= $1 AND transaction IS NOT NULL
		UNION ALL SELECT payer, payee, nonce, transaction, amount::bigint, block_number FROM transfers WHERE opened_at >= $1`, since)) {
		from, to := common.HexToHash(t.Payer), common.HexToHash(t.Payee)
		used := event{
			Address: rail.Token, Topics: []common.Hash{authorizationUsed, from, common.HexToHash(t.Nonce)}, Index: hexutil.Uint64(2 * i),
			Block: hexutil.Uint64(t.BlockNumber), BlockHash: word(t.BlockNumber), Transaction: common.HexToHash(t.Transaction),
		}
		moved := used
		moved.Topics, moved.Data, moved.Index = []common.Hash{transfer, from, to}, word(t.Amount).Bytes(), used.Index+1
		l.byHash[used.Transaction] = []event{used, moved}
		l.byWallet[from] = append(l.byWallet[from], used, moved)
		l.byWallet[to] = append(l.byWallet[to], moved)
	}
	return l
}

func (l *ledger) Call(call tokenCall, block rpc.BlockNumber) (hexutil.Bytes, error) {
	l.m.calls.Add(1)
	return call.answer(block, l.balance)
}

// balance gives every wallet the same opening sum. It leaves the token's other questions to the market.
func (l *ledger) balance(data []byte, block rpc.BlockNumber) ([]byte, error) {
	if len(data) != 4+common.HashLength {
		return l.token(data, block)
	}
	wallet, held := common.Hash(data[4:]), uint64(1e12)
	for _, ev := range l.byWallet[wallet] {
		if ev.Topics[0] != transfer || block >= 0 && ev.Block > hexutil.Uint64(block) {
			continue
		}
		if amount := common.BytesToHash(ev.Data).Big().Uint64(); ev.Topics[1] == wallet {
			held -= amount
		} else {
			held += amount
		}
	}
	return word(held).Bytes(), nil
}

func (l *ledger) GetTransactionReceipt(hash common.Hash) struct{ Logs []event } {
	l.m.calls.Add(1)
	return struct{ Logs []event }{l.byHash[hash]}
}

func (l *ledger) GetLogs(filter struct {
	Topics             [][]common.Hash
	FromBlock, ToBlock hexutil.Uint64
}) ([]event, error) {
	l.m.calls.Add(1)
	if filter.ToBlock-filter.FromBlock >= commonLogRange && !l.wide.Load() {
		return nil, errors.New("the block range is too large")
	}
	// The last topic of a filter names the wallets: the second is for senders, and the third for recipients.
	end, found := len(filter.Topics)-1, []event{}
	for _, wallet := range filter.Topics[end] {
		for _, ev := range l.byWallet[wallet] {
			if ev.Topics[end] == wallet && ev.Block >= filter.FromBlock && ev.Block <= filter.ToBlock {
				found = append(found, ev)
			}
		}
	}
	return found, nil
}
