package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// readings is at how many blocks the wallets' balances are compared with their transfers.
	readings = 64
	// tipReads is how often the final block is asked for, so that a node that lags
	// behind the same URL as sound ones does not cut the audit short.
	tipReads = 10
)

// span is the blocks of one network that are audited.
type span struct {
	Books
	trace *chain.Trace
	// fromBirth is set if the wallets were new, and so empty, before the first block.
	fromBirth bool
}

func (a *audit) span(
	ctx context.Context, reader *chain.Reader, imported map[common.Address]bool, since time.Time, earliest *uint64,
) (*span, error) {
	final, err := reader.Finalized(ctx)
	if err != nil {
		return nil, err
	}
	final, err = reader.Highest(ctx, "finalized", uint64(final.Number), tipReads)
	if err != nil {
		return nil, err
	}
	books := Books{Network: reader.Rail.Network, ToBlock: uint64(final.Number)}
	if books.FromBlock, err = blockAt(ctx, reader, since, books.ToBlock); err != nil {
		return nil, err
	}
	if earliest != nil {
		books.FromBlock = min(books.FromBlock, *earliest)
	}
	// The trace runs to the head, the only block whose balances every node has.
	head, err := reader.Highest(ctx, "latest", books.ToBlock, 1)
	if err != nil {
		return nil, err
	}
	wallets := slices.DeleteFunc(slices.Collect(maps.Keys(imported)), func(w common.Address) bool { return imported[w] })
	held, err := reader.BalancesAt(ctx, wallets, head)
	if err != nil {
		return nil, err
	}
	holdings := map[common.Address]chain.Holding{}
	for i, wallet := range wallets {
		holdings[wallet] = chain.Holding{Closing: held[i]}
	}
	a.Progress(fmt.Sprintf("reading blocks %d to %d of %s for %d wallets", books.FromBlock, books.ToBlock, reader.Rail.Name, len(wallets)))
	return &span{Books: books, trace: reader.Trace(holdings, books.FromBlock, head), fromBirth: a.Since.IsZero()}, nil
}

// blockAt finds the first block made at or after t, or else the last.
func blockAt(ctx context.Context, reader *chain.Reader, t time.Time, last uint64) (uint64, error) {
	first, err := chain.FirstBlockAt(t, last, 1024, func(number uint64) (chain.Block, error) { return reader.Block(ctx, number) })
	if err != nil {
		return 0, fmt.Errorf("%w: use a provider that keeps old blocks, or --since", err)
	}
	return first, nil
}

// read lists the wallets' final transfers. If it can't finish, it says so and returns those that it found.
func (a *audit) read(ctx context.Context, s *span, booked []payment, refunds []refund) (flows []chain.Outflow, whole bool) {
	// Logs are searched unless receipts and balances take fewer calls. Whatever stops the search, those do the rest.
	if err := s.trace.SearchLogs(ctx, uint64(len(booked)+len(refunds)+4*readings)); err != nil {
		a.Progress(fmt.Sprintf("reading receipts and balances instead of logs: %v", err))
	}
	proven, err := false, s.lookUp(ctx, booked, refunds)
	if err == nil {
		proven, err = s.trace.Explain(ctx, readings)
	}
	switch {
	case err != nil:
		a.Unchecked = append(a.Unchecked, fmt.Sprintf("%s after block %d: %v", s.Network, s.trace.Through, err))
	case !proven:
		s.Caveat = "the provider has no old balances, so its logs could not be shown to be complete"
	case !s.trace.Searched():
		s.Caveat = "balances were compared instead of logs, which misses a sum that entered a wallet and left it between two readings"
	}
	if s.fromBirth && !proven && (err == nil || errors.Is(err, chain.ErrNoHistory)) {
		a.shortfalls(s)
	}
	return slices.DeleteFunc(s.trace.Flows(), func(f chain.Outflow) bool { return f.BlockNumber > s.ToBlock }), err == nil
}

// shortfalls reports the outflows whose transactions the provider can't show.
func (a *audit) shortfalls(s *span) {
	surplus := s.trace.Surplus()
	for _, wallet := range slices.SortedFunc(maps.Keys(surplus), common.Address.Cmp) {
		if surplus[wallet].Big().Sign() < 0 {
			a.differs(UnrecordedOutflow, lower(wallet), "it holds %s less on %s than its known transfers leave",
				surplus[wallet].Times(-1).Dollars(), s.Network)
		}
	}
}

// lookUp asks about each thing on record that the logs did not show: by its receipt, and then by the token's state.
func (s *span) lookUp(ctx context.Context, booked []payment, refunds []refund) error {
	var signed []chain.Authorization
	for _, p := range booked {
		if !p.Open && p.Block < s.FromBlock {
			continue
		}
		a := chain.Authorization{
			Payer: common.HexToAddress(p.Payer), Nonce: common.HexToHash(p.Nonce),
			SignedAt: p.OpenedAt, ValidBefore: p.ValidBefore, StartBlock: p.StartBlock,
		}
		signed = append(signed, a)
		if _, seen := s.trace.Use(a); seen || p.Transaction == "" {
			continue
		}
		if err := s.trace.ReadReceipt(ctx, common.HexToHash(p.Transaction), a); err != nil {
			return err
		}
	}
	seen := byPlace(s.trace.Flows())
	for _, r := range refunds {
		if _, ok := seen[r.place()]; ok || r.BlockNumber < s.FromBlock {
			continue
		}
		if err := s.trace.ReadReceipt(ctx, common.HexToHash(r.Transaction), chain.Authorization{}); err != nil {
			return err
		}
	}
	return s.trace.FindUses(ctx, signed)
}
