package main

import (
	"sync/atomic"
	"time"
)

// The whole market, each capability paid twice a week.
const (
	marketSize   = 48_000
	probesPerDay = marketSize * 2 / 7.0
)

// rpc counts every call, the chores' too, at the market's own pace and with the
// finality of a rollup, once payments are settling as fast as they are made.
func (b *bench) rpc() {
	lag := sized(b, 16*time.Minute, time.Minute)
	window := sized(b, 10*time.Minute, 3*time.Minute)
	w := b.newWorld(newMarket(0, lag), 1000, 1000)
	defer w.close()
	// As in a pool that has been running, the search for refunds knows what each wallet held.
	w.exec(`INSERT INTO refund_searches (wallet, network, block_number, balance) SELECT wallet, network, $1, amount FROM balances`,
		time.Now().Add(-lag).Unix())
	w.draw(w.ids, probesPerDay/day.Seconds())
	w.start("rpc", spec{Roles: workerRole, Guarded: true})
	w.sleep(lag + sized(b, 3*time.Minute, time.Minute))
	count := func() (calls, paid, settled float64) {
		return float64(w.market.calls.Load()), w.number(`SELECT count(*) FROM receipts`), w.number(`SELECT count(transaction) FROM settlements`)
	}
	calls0, paid0, settled0 := count()
	w.market.byKind.Clear()
	w.sleep(window)
	calls, paid, settled := count()
	w.noFailures()
	// Calls go to both ends of a probe, and chance makes the two counts differ.
	each := (calls - calls0) / ((paid - paid0 + settled - settled0) / 2)
	met := each <= 1.5 && settled > settled0
	b.rows["rpc_calls"] = row{Target: "at most 1.5 for a settled probe", Met: &met, Figures: map[string]float64{
		"calls": calls - calls0, "paid": paid - paid0, "settled": settled - settled0, "per_settled_probe": round(each),
	}}
	for kind, n := range w.market.byKind.Range {
		b.rows["rpc_calls"].Figures["calls_"+kind.(string)] = float64(n.(*atomic.Int64).Load())
	}
}
