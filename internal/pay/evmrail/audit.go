package evmrail

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// readings is at how many blocks of its span an audit compares the wallets' balances with their transfers.
	readings = 64
	// idleStride is the fewest blocks between two readings of wallets that are out of use all along.
	idleStride = 50_000
	// glanceTries is how many searches of a long range may fail in a row before no more are made.
	glanceTries = 3
)

type audit struct {
	reader    *chain.Reader
	span      pay.Blocks
	fromBirth bool
	// failedGlances counts since the last that worked.
	failedGlances int
}

func (e *evm) BeginAudit(ctx context.Context, scope pay.Scope) (pay.Span, error) {
	final, err := e.reader.Finalized(ctx)
	if err != nil {
		return pay.Span{}, err
	}
	if final, err = e.reader.Highest(ctx, "finalized", uint64(final.Number), tipReads); err != nil {
		return pay.Span{}, err
	}
	span := pay.Blocks{To: uint64(final.Number)}
	span.From, err = chain.FirstBlockAt(scope.Since, span.To, 1024, func(n uint64) (chain.Block, error) { return e.reader.Block(ctx, n) })
	if err != nil {
		return pay.Span{}, fmt.Errorf("%w: use a provider that keeps old blocks, or --since", err)
	}
	if scope.Earliest != nil {
		span.From = min(span.From, *scope.Earliest)
	}
	a := &audit{reader: e.reader, span: span, fromBirth: scope.FromBirth}
	return pay.Span{Blocks: span, Divisible: true, Read: a.read}, nil
}

// part is a pay.Part that is being read.
type part struct {
	pay.Part
	trace *chain.Trace
	// closed means that the balances at the trace's last block are known.
	closed bool
}

func (a *audit) open(ctx context.Context, of pay.Part) (p part, err error) {
	p = part{Part: of, closed: true}
	wallets := parseAll(p.Wallets)
	var end chain.Block
	var held []money.Amount
	if p.To == a.span.To {
		// The last part runs on to the head, the only block whose balances every node has.
		if end, err = a.reader.Highest(ctx, "latest", p.To, 1); err == nil {
			held, err = a.reader.BalancesAt(ctx, wallets, end)
		}
	} else if end, err = a.reader.Block(ctx, p.To); err == nil {
		held, p.closed, err = a.reader.OldBalances(ctx, wallets, p.To)
	}
	if err != nil {
		return p, err
	}
	holdings := map[common.Address]chain.Holding{}
	for i, wallet := range wallets {
		h := chain.Holding{Opening: p.Opening[p.Wallets[i]]}
		if p.closed {
			h.Closing = held[i]
		}
		holdings[wallet] = h
	}
	p.trace = a.reader.Trace(holdings, p.From, end)
	return p, nil
}

func (a *audit) read(ctx context.Context, of pay.Part) (found pay.Findings) {
	p, err := a.open(ctx, of)
	var booked []pay.Booked
	if err == nil {
		booked, err = p.Booked()
	}
	if err != nil {
		return pay.Findings{Unread: fmt.Errorf("from block %d: %w", p.From, err)}
	}
	// Logs are searched unless receipts and balances take fewer calls. Whatever stops the search, those do the rest.
	skipped, err := a.search(ctx, p, uint64(len(booked)+4*readings))
	if skipped {
		found.Skipped = len(p.Wallets)
	}
	if err != nil && ctx.Err() == nil {
		p.Progress(fmt.Sprintf("reading receipts and balances instead of logs: %v", err))
	}
	// If a part can't be closed, the last part of the same wallets shows whether their logs add up.
	proven, err := !p.closed, p.lookUp(ctx, booked)
	if err == nil && p.closed {
		proven, err = p.trace.Explain(ctx, a.readingsOf(p))
	} else if err == nil {
		err = p.trace.RelyOnLogs(ctx)
	}
	switch {
	case err != nil:
		found.Unread, found.NoHistory = fmt.Errorf("after block %d: %w", p.trace.Through, err), errors.Is(err, chain.ErrNoHistory)
	case !proven:
		found.Caveat = "the provider has no old balances, so its logs could not be shown to be complete"
	case !p.trace.Searched():
		found.Caveat = "balances were compared instead of logs, which misses a sum that entered a wallet and left it between two readings"
	}
	if a.fromBirth && p.To == a.span.To && !proven && (err == nil || found.NoHistory) {
		found.Shortfalls = map[string]money.Amount{}
		for wallet, surplus := range p.trace.Surplus() {
			if (money.Amount{}).Exceeds(surplus) {
				found.Shortfalls[spell(wallet)] = surplus.Times(-1)
			}
		}
	}
	found.Transfers = transfersOf(slices.DeleteFunc(p.trace.Flows(), func(f chain.Outflow) bool { return f.BlockNumber > p.To }))
	return found
}

// readingsOf gives a part its share of the span's readings.
func (a *audit) readingsOf(p part) uint64 {
	blocks := p.To - p.From + 1
	share := (blocks*readings-1)/(a.span.To-a.span.From+1) + 1
	if p.idle() {
		return min(share, blocks/idleStride+1)
	}
	return share
}

func (p part) idle() bool { return p.Busy != nil && max(p.Busy.From, p.From) > min(p.Busy.To, p.To) }

// search reads the logs of the busy blocks range by range, and passes over those before and after.
func (a *audit) search(ctx context.Context, p part, mostCalls uint64) (skipped bool, err error) {
	if p.Busy != nil && !p.idle() {
		if skipped, err = a.passOver(ctx, p, max(p.Busy.From, 1)-1, mostCalls); err == nil {
			err = p.trace.SearchLogsTo(ctx, p.Busy.To, mostCalls)
		}
	}
	if err != nil {
		return skipped, err
	}
	if p.Busy == nil {
		return false, p.trace.SearchLogs(ctx, mostCalls)
	}
	again, err := a.passOver(ctx, p, math.MaxUint64, mostCalls)
	return skipped || again, err
}

// passOver searches up to a block in one request. If that is refused, it skips the blocks,
// provided that the balances would still show it if a wallet lost what it held.
func (a *audit) passOver(ctx context.Context, p part, block, mostCalls uint64) (skipped bool, err error) {
	if block < max(p.From, 1) || p.trace.Searched() {
		return false, nil
	}
	if a.failedGlances < glanceTries {
		if p.trace.Glance(ctx, block) {
			a.failedGlances = 0
			return false, nil
		}
		a.failedGlances++
	}
	guarded := a.fromBirth && p.To == a.span.To
	if !guarded && p.closed {
		if _, guarded, err = a.reader.OldBalances(ctx, parseAll(p.Wallets[:min(1, len(p.Wallets))]), max(p.From, 1)-1); err != nil {
			return false, err
		}
	}
	if guarded {
		return p.trace.Skip(block), nil
	}
	return false, p.trace.SearchLogsTo(ctx, block, mostCalls)
}

// lookUp asks about each thing on record that the logs did not show: by its receipt, and then by the token's state.
func (p part) lookUp(ctx context.Context, booked []pay.Booked) error {
	shown := map[common.Hash]bool{}
	for _, f := range p.trace.Flows() {
		shown[f.Transaction] = true
	}
	var signed []chain.Authorization
	for _, b := range booked {
		var authorization chain.Authorization
		transaction := common.HexToHash(b.Transaction)
		seen := shown[transaction]
		if b.ID != "" {
			authorization = authorizationOf(b.Payment)
			p.trace.Match(authorization, transaction)
			_, seen = p.trace.Use(authorization)
		}
		if !seen && b.Transaction != "" {
			var err error
			if seen, err = p.trace.ReadReceipt(ctx, transaction, authorization); err != nil {
				return err
			}
		}
		if !seen && b.ID != "" {
			signed = append(signed, authorization)
		}
	}
	return p.trace.FindUses(ctx, signed)
}
