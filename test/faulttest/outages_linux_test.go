package faulttest

import (
	"bytes"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

// heads are where the chains stood before a round's payments.
type heads struct {
	evm    uint64
	solana solanatest.Block
}

// outage is how one network's providers fail.
type outage struct {
	network, name string
	// whilePaying strikes one daemon as it pays. The others strike all as they look payments up.
	whilePaying bool
	gate        faulty.Gate
	rule        func(heads) faulty.Rule
	node        func(*solanatest.Node, heads)
}

func emptyAnswerTo(method string) func(heads) faulty.Rule {
	return func(heads) faulty.Rule { return faulty.Only(method, faulty.Always(faulty.Answer("[]"))) }
}

var outages = []outage{
	{network: evmNetwork, name: "down while paying", whilePaying: true, gate: faulty.HangUp},
	{network: evmNetwork, name: "down", gate: faulty.Status(http.StatusBadGateway, "")},
	{network: evmNetwork, name: "rate limit", gate: faulty.Status(http.StatusTooManyRequests, "5")},
	{network: evmNetwork, name: "provisional receipts", rule: func(heads) faulty.Rule { return faulty.Provisional("null") }},
	{network: evmNetwork, name: "no logs", rule: emptyAnswerTo("eth_getLogs")},
	{network: evmNetwork, name: "a lagging node behind the same URL", rule: func(before heads) faulty.Rule {
		return func(c faulty.Call, node faulty.Node) faulty.Reply {
			if c.Method == "eth_getBlockByNumber" && !bytes.HasPrefix(c.Params[0], []byte(`"0x`)) {
				return node(c)
			}
			return faulty.Lagging(before.evm)(c, node)
		}
	}},
	{network: solanaNetwork, name: "down while paying", whilePaying: true, gate: faulty.HangUp},
	{network: solanaNetwork, name: "down", gate: faulty.Status(http.StatusBadGateway, "")},
	{network: solanaNetwork, name: "rate limit", gate: faulty.Status(http.StatusTooManyRequests, "5")},
	{network: solanaNetwork, name: "no signatures", rule: emptyAnswerTo("getSignaturesForAddress")},
	{network: solanaNetwork, name: "a gap in the history", node: func(n *solanatest.Node, _ heads) { n.Prune(n.Head().Slot - 40) }},
	{network: solanaNetwork, name: "a lagging node", node: func(n *solanatest.Node, before heads) {
		n.Lag(int(n.Head().Height - before.solana.Height))
	}},
}

// failing is an outage that is under way.
type failing struct {
	outage
	before heads
	felt   atomic.Bool
}

// planOutages returns the armed ones, for a round that is about to pay.
func (w *world) planOutages() (planned []*failing) {
	head, err := w.Chain.Client().BlockNumber(w.t.Context())
	w.check(err)
	before := heads{head, w.solana.Head()}
	for _, o := range outages {
		if w.deck.isArmed(fault{rpcFails, o.name, o.network}) {
			planned = append(planned, &failing{outage: o, before: before})
		}
	}
	return planned
}

// fail ends every outage, and begins those of the given ones that belong to this part of a round.
func (w *world) fail(planned []*failing, paying bool) {
	now := slices.DeleteFunc(slices.Clone(planned), func(f *failing) bool { return f.whilePaying != paying })
	w.solana.Lag(0)
	w.solana.Prune(0)
	for _, f := range now {
		if f.node != nil {
			f.node(w.solana, f.before)
		}
	}
	w.failing.Store(&now)
}

// failingFor returns the outage that this daemon meets, if any, and counts it once it has been met.
func (w *world) failingFor(p *process, network string) *failing {
	for _, f := range *w.failing.Load() {
		if f.network == network && (!f.whilePaying || p.slot == 1) && p.ready.Load() {
			if !f.felt.Swap(true) {
				w.deck.strike(rpcFails, f.name, network)
			}
			return f
		}
	}
	return nil
}

// provider stands between one daemon and one network.
func (w *world) provider(p *process, network, upstream string) (url string) {
	provider := faulty.NewRPC(w.t, upstream)
	provider.Set(func(rw http.ResponseWriter, r *http.Request, calls []faulty.Call) bool {
		w.atCall(p, network, calls[len(calls)-1])
		f := w.failingFor(p, network)
		return f != nil && f.gate != nil && f.gate(rw, r, calls)
	}, func(c faulty.Call, node faulty.Node) faulty.Reply {
		if f := w.failingFor(p, network); f != nil && f.rule != nil {
			return f.rule(f.before)(c, node)
		}
		return node(c)
	})
	return provider.URL
}

// atCall may kill the caller. Its call goes on all the same.
func (w *world) atCall(p *process, network string, c faulty.Call) {
	const balanceOf = `"0x70a08231`
	switch c.Method {
	case "eth_call":
		if bytes.Contains(c.Params[0], []byte(balanceOf)) {
			w.killAt(p, atBalance, network)
		}
	case "getLatestBlockhash":
		w.killAt(p, atBalance, network)
	case "eth_sendRawTransaction", "sendTransaction":
		w.killAt(p, atTopUp, network)
	case "eth_getLogs", "eth_getTransactionReceipt", "getSignaturesForAddress", "getTransaction":
		w.killAt(p, atLookUp, network)
		w.harmDatabaseAt(atLookUp)
	}
}
