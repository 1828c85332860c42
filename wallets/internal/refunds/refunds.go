// Package refunds finds and books the money that sellers send back.
//
// A wallet that holds just what our books say has had no refund, so the usual search
// is one reading of its balance. Any other is traced on the chain. A search stores how
// far it got, so one that fails or runs out of requests goes on from there.
package refunds

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/wallets/internal/transfers"
)

// A log search of this many calls, or over this many blocks, costs about as much as a bisection.
const (
	cheapLogs    = 18
	recentBlocks = 10_000
)

// Options say which wallets are searched, and at what cost.
type Options struct {
	DB      *pgxpool.Pool
	Chain   *chain.Reader
	Wallets []string
	// Least is a block that the head must have reached, and HeadReads how often the head is asked for.
	Least     uint64
	HeadReads int
	// Requests bounds the tracing of all the wallets together.
	Requests int
}

// Search is one reading of the chain.
type Search struct {
	Options
	final, head chain.Block
	held        []money.Amount
}

// Begin reads the wallets' balances at the head.
func Begin(ctx context.Context, o Options) (*Search, error) {
	final, err := o.Chain.Current(ctx)
	if err != nil {
		return nil, err
	}
	head, err := o.Chain.Highest(ctx, "latest", max(o.Least, uint64(final.Number)), o.HeadReads)
	if err != nil {
		return nil, err
	}
	addresses := make([]common.Address, len(o.Wallets))
	for i, wallet := range o.Wallets {
		addresses[i] = common.HexToAddress(wallet)
	}
	held, err := o.Chain.BalancesAt(ctx, addresses, head)
	return &Search{Options: o, final: final, head: head, held: held}, err
}

// refund is a transfer, and the payment that it repays.
type refund struct {
	chain.Outflow
	probeID string
	// bookable is false until the transfer is final and the payment is booked.
	bookable bool
}

// Book books the final refunds to one of the wallets, and names the probes that have
// one that must wait. The error is chain.ErrUnfinished if the requests ran out first.
func (s *Search) Book(ctx context.Context, wallet string) (waiting []string, err error) {
	// The books are read after the chain, so they know of every signature that was cashed by its head.
	start, err := s.position(ctx, wallet)
	if err != nil {
		return nil, err
	}
	if start.BlockNumber > uint64(s.head.Number) {
		return nil, chain.ErrUnfinished
	}
	known, err := s.movements(ctx, wallet, start.BlockNumber)
	if err != nil {
		return nil, err
	}
	if start.BlockNumber == 0 {
		start = beforeFirstPayment(wallet, known, uint64(s.final.Number))
	}
	address, closing := common.HexToAddress(wallet), s.held[slices.Index(s.Wallets, wallet)]
	holdings := map[common.Address]chain.Holding{address: {Opening: start.Balance, Closing: closing}}
	trace := s.Chain.Trace(holdings, start.BlockNumber+1, s.head)
	trace.Budget = &s.Requests
	limit, unfinished := s.follow(ctx, trace, known)
	if unfinished != nil && trace.Through == start.BlockNumber {
		return nil, unfinished
	}

	found, err := s.attribute(ctx, wallet, trace, known, start.BlockNumber)
	if err != nil {
		return nil, err
	}
	reached := position{BlockNumber: min(trace.Through, limit)}
	for _, r := range found {
		if !r.bookable {
			waiting = append(waiting, r.probeID)
			reached.BlockNumber = min(reached.BlockNumber, r.BlockNumber-1)
		}
	}
	for _, m := range known {
		// Only the trace shows where an undecided payment lies, and later refunds may be its own.
		if use, cashed := trace.Use(m.authorization()); m.Transaction == "" && cashed {
			reached.BlockNumber = min(reached.BlockNumber, use.BlockNumber-1)
		}
	}
	reached.BlockNumber = max(reached.BlockNumber, start.BlockNumber)
	reached.Balance = closing.Sub(trace.Net(address, reached.BlockNumber, uint64(s.head.Number)))
	if unfinished != nil {
		reached.Balance = start.Balance.Add(trace.Net(address, start.BlockNumber, reached.BlockNumber))
	}
	if err := s.record(ctx, wallet, slices.DeleteFunc(found, func(r refund) bool { return !r.bookable }), reached); err != nil {
		return nil, err
	}
	return waiting, unfinished
}

// beforeFirstPayment is where a wallet's first search begins, with what our own transfers had left in it.
func beforeFirstPayment(wallet string, known []movement, final uint64) position {
	start := position{BlockNumber: final}
	for _, m := range known {
		if m.ProbeID != "" {
			start.BlockNumber = min(start.BlockNumber, max(m.BlockNumber, m.StartBlock+1)-1)
		}
	}
	for _, m := range known {
		switch {
		case m.Transaction == "" || m.BlockNumber > start.BlockNumber:
		case m.Payee == wallet:
			start.Balance = start.Balance.Add(m.Amount)
		default:
			start.Balance = start.Balance.Sub(m.Amount)
		}
	}
	return start
}

// follow completes the trace, and returns the last block that need not be searched again.
func (s *Search) follow(ctx context.Context, trace *chain.Trace, known []movement) (limit uint64, err error) {
	limit = uint64(s.final.Number)
	var undecided []chain.Authorization
	for _, m := range known {
		if m.Transaction == "" {
			undecided = append(undecided, m.authorization())
		} else {
			trace.Add(m.flow())
		}
	}
	if s.Requests <= 0 && (len(undecided) > 0 || len(trace.Surplus()) > 0) {
		return limit, chain.ErrUnfinished
	}
	if len(undecided) > 0 {
		s.Requests -= 2
	}
	// A payment that is not booked yet could hide a refund of the same sum.
	if err := trace.FindUses(ctx, undecided); err != nil {
		return limit, err
	}
	if len(trace.Surplus()) == 0 {
		trace.Through = uint64(s.head.Number)
		return limit, nil
	}
	if uint64(s.head.Number)-trace.Through <= recentBlocks {
		// Whatever stops this search, the balances still decide.
		_ = trace.SearchLogs(ctx, cheapLogs)
	}
	_, err = trace.Explain(ctx, 1)
	if errors.Is(err, chain.ErrNoHistory) {
		// A walk that always began again at the final block might never reach the head.
		return uint64(s.head.Number), trace.Walk(ctx)
	}
	return limit, err
}

// attribute gives each transfer into the wallet to the newest earlier payment to its sender, if there is one.
func (s *Search) attribute(ctx context.Context, wallet string, trace *chain.Trace, known []movement, start uint64) ([]refund, error) {
	payments := map[common.Hash]movement{}
	for _, m := range known {
		if m.ProbeID != "" {
			payments[common.HexToHash(m.Nonce)] = m
		}
	}
	newest := map[common.Address]movement{}
	var found []refund
	for _, f := range trace.Flows() {
		sender := transfers.Lower(f.From)
		if sender == wallet {
			if payment, ok := payments[f.Nonce]; ok {
				newest[f.To] = payment
			}
			continue
		}
		ours, err := s.isOurs(ctx, sender)
		if err != nil {
			return nil, err
		}
		payment, recent := newest[f.From]
		if !recent {
			if payment.ProbeID, err = s.paidEarlier(ctx, wallet, sender, start); err != nil {
				return nil, err
			}
		}
		if !ours && payment.ProbeID != "" {
			settled := !recent || payment.Transaction != ""
			found = append(found, refund{Outflow: f, probeID: payment.ProbeID, bookable: settled && f.BlockNumber <= uint64(s.final.Number)})
		}
	}
	return found, nil
}
