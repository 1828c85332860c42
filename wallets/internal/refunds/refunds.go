// Package refunds finds and books the money that sellers send back.
//
// A wallet that holds just what our books say has had no refund, so the usual search
// is one reading of its balance. Any other is traced on the chain. A search stores how
// far it got, so one that fails or runs out of requests goes on from there.
package refunds

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/wallets/internal/balances"
)

// Options say which wallets are searched, and at what cost.
type Options struct {
	DB    *pgxpool.Pool
	Chain *pay.Reader
	// Wallets are named as in the database.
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
	survey pay.Survey
	// addresses are the wallets' own on the network.
	addresses []string
}

// Begin reads the wallets' balances at the head.
func Begin(ctx context.Context, o Options) (*Search, error) {
	addresses, err := balances.AddressesOn(ctx, o.DB, o.Chain.Rail.Network, o.Wallets)
	if err != nil {
		return nil, err
	}
	survey, err := o.Chain.Survey(ctx, addresses, o.Least, o.HeadReads)
	return &Search{Options: o, survey: survey, addresses: addresses}, err
}

// refund is a transfer, and the payment that it repays.
type refund struct {
	pay.Transfer
	probeID string
	// bookable is false until the transfer is final and the payment is booked.
	bookable bool
}

// Book books the final refunds to one of the wallets, and names the probes that have
// one that must wait. The error is pay.ErrUnfinished if the requests ran out first.
func (s *Search) Book(ctx context.Context, wallet string) (waiting []string, err error) {
	// The books are read after the chain, so they know of every signature that was cashed by its head.
	start, err := s.position(ctx, wallet)
	if err != nil {
		return nil, err
	}
	if start.BlockNumber > s.survey.Head {
		return nil, pay.ErrUnfinished
	}
	known, err := s.movements(ctx, wallet, start.BlockNumber)
	if err != nil {
		return nil, err
	}
	address := s.addresses[slices.Index(s.Wallets, wallet)]
	first := start.BlockNumber == 0
	if first {
		start = beforeFirstPayment(address, known, s.survey.Final)
	}
	q := pay.Search{Wallet: address, After: start.BlockNumber, Opening: start.Balance, Guessed: first, Requests: &s.Requests}
	for _, m := range known {
		q.Known = append(q.Known, m.Booked)
	}
	history, unfinished := s.survey.Trace(ctx, q)
	if unfinished != nil && history.Through == start.BlockNumber {
		return nil, unfinished
	}

	found, err := s.attribute(ctx, wallet, q, history, known)
	if err != nil {
		return nil, err
	}
	reached := position{BlockNumber: min(history.Through, history.Done)}
	for _, r := range found {
		if !r.bookable {
			waiting = append(waiting, r.probeID)
			reached.BlockNumber = min(reached.BlockNumber, r.Block-1)
		}
	}
	for _, m := range known {
		// Only the trace shows where an undecided payment lies, and later refunds may be its own.
		use := slices.IndexFunc(history.Transfers, func(t pay.Transfer) bool { return t.From == m.Payer && t.ID == m.ID })
		if m.Open && use >= 0 {
			reached.BlockNumber = min(reached.BlockNumber, history.Transfers[use].Block-1)
		}
	}
	reached.BlockNumber = max(reached.BlockNumber, start.BlockNumber)
	reached.Balance = history.Closing.Sub(pay.Net(history.Transfers, address, reached.BlockNumber, math.MaxUint64))
	if unfinished != nil {
		reached.Balance = start.Balance.Add(history.Surplus).Add(pay.Net(history.Transfers, address, start.BlockNumber, reached.BlockNumber))
	}
	if err := s.record(ctx, wallet, slices.DeleteFunc(found, func(r refund) bool { return !r.bookable }), reached); err != nil {
		return nil, err
	}
	return waiting, unfinished
}

// beforeFirstPayment is where a wallet's first search begins, with what our own transfers had left in it.
func beforeFirstPayment(address string, known []movement, final uint64) position {
	start := position{BlockNumber: final}
	for _, m := range known {
		if m.ProbeID != "" {
			start.BlockNumber = min(start.BlockNumber, max(m.Block, m.StartBlock+1)-1)
		}
	}
	for _, m := range known {
		switch {
		case m.Open || m.Block > start.BlockNumber:
		case m.Payee == address:
			start.Balance = start.Balance.Add(m.Amount)
		default:
			start.Balance = start.Balance.Sub(m.Amount)
		}
	}
	return start
}

// attribute gives each transfer into the wallet to the newest earlier payment to its sender, if there is one.
func (s *Search) attribute(ctx context.Context, wallet string, q pay.Search, history pay.History, known []movement) ([]refund, error) {
	payments := map[string]movement{}
	for _, m := range known {
		if m.ProbeID != "" {
			payments[m.ID] = m
		}
	}
	newest := map[string]movement{}
	var found []refund
	for _, t := range history.Transfers {
		if t.From == q.Wallet {
			if payment, ok := payments[t.ID]; ok {
				newest[t.To] = payment
			}
			continue
		}
		ours, err := s.isOurs(ctx, t.From)
		if err != nil {
			return nil, err
		}
		payment, recent := newest[t.From]
		if !recent {
			if payment.ProbeID, err = s.paidEarlier(ctx, wallet, t.From, q.After); err != nil {
				return nil, err
			}
		}
		if !ours && payment.ProbeID != "" {
			found = append(found, refund{Transfer: t, probeID: payment.ProbeID, bookable: !payment.Open && t.Block <= s.survey.Final})
		}
	}
	return found, nil
}
