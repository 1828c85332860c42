package evmrail

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

// readings is at how many blocks an audit compares the wallets' balances with their transfers.
const readings = 64

type audit struct {
	pay.Scope
	from, to uint64
	trace    *chain.Trace
}

func (e *evm) BeginAudit(ctx context.Context, scope pay.Scope) (pay.Span, error) {
	final, err := e.reader.Finalized(ctx)
	if err != nil {
		return pay.Span{}, err
	}
	if final, err = e.reader.Highest(ctx, "finalized", uint64(final.Number), tipReads); err != nil {
		return pay.Span{}, err
	}
	a := audit{Scope: scope, to: uint64(final.Number)}
	a.from, err = chain.FirstBlockAt(scope.Since, a.to, 1024, func(number uint64) (chain.Block, error) { return e.reader.Block(ctx, number) })
	if err != nil {
		return pay.Span{}, fmt.Errorf("%w: use a provider that keeps old blocks, or --since", err)
	}
	if scope.Earliest != nil {
		a.from = min(a.from, *scope.Earliest)
	}
	// The trace runs to the head, the only block whose balances every node has.
	head, err := e.reader.Highest(ctx, "latest", a.to, 1)
	if err != nil {
		return pay.Span{}, err
	}
	wallets := parseAll(scope.Wallets)
	held, err := e.reader.BalancesAt(ctx, wallets, head)
	if err != nil {
		return pay.Span{}, err
	}
	holdings := map[common.Address]chain.Holding{}
	for i, wallet := range wallets {
		holdings[wallet] = chain.Holding{Closing: held[i]}
	}
	a.trace = e.reader.Trace(holdings, a.from, head)
	return pay.Span{From: a.from, To: a.to, Read: a.read}, nil
}

func (a audit) read(ctx context.Context, booked []pay.Booked, progress func(string)) (found pay.Findings) {
	// Logs are searched unless receipts and balances take fewer calls. Whatever stops the search, those do the rest.
	if err := a.trace.SearchLogs(ctx, uint64(len(booked)+4*readings)); err != nil {
		progress(fmt.Sprintf("reading receipts and balances instead of logs: %v", err))
	}
	proven, err := false, a.lookUp(ctx, booked)
	if err == nil {
		proven, err = a.trace.Explain(ctx, readings)
	}
	switch {
	case err != nil:
		found.Unread = fmt.Errorf("after block %d: %w", a.trace.Through, err)
	case !proven:
		found.Caveat = "the provider has no old balances, so its logs could not be shown to be complete"
	case !a.trace.Searched():
		found.Caveat = "balances were compared instead of logs, which misses a sum that entered a wallet and left it between two readings"
	}
	if a.FromBirth && !proven && (err == nil || errors.Is(err, chain.ErrNoHistory)) {
		found.Shortfalls = map[string]money.Amount{}
		for wallet, surplus := range a.trace.Surplus() {
			if (money.Amount{}).Exceeds(surplus) {
				found.Shortfalls[spell(wallet)] = surplus.Times(-1)
			}
		}
	}
	found.Transfers = transfersOf(slices.DeleteFunc(a.trace.Flows(), func(f chain.Outflow) bool { return f.BlockNumber > a.to }))
	return found
}

// lookUp asks about each thing on record that the logs did not show: by its receipt, and then by the token's state.
func (a audit) lookUp(ctx context.Context, booked []pay.Booked) error {
	type place struct {
		transaction string
		index       uint64
	}
	shown := map[place]bool{}
	for _, f := range a.trace.Flows() {
		shown[place{f.Transaction.Hex(), f.LogIndex}] = true
	}
	var signed []chain.Authorization
	for _, b := range booked {
		if !b.Open && b.Block < a.from {
			continue
		}
		var authorization chain.Authorization
		transaction, seen := common.HexToHash(b.Transaction), shown[place{b.Transaction, b.Index}]
		if b.ID != "" {
			authorization = authorizationOf(b.Payment)
			signed = append(signed, authorization)
			a.trace.Match(authorization, transaction)
			_, seen = a.trace.Use(authorization)
		}
		if seen || b.Transaction == "" {
			continue
		}
		if err := a.trace.ReadReceipt(ctx, transaction, authorization); err != nil {
			return err
		}
	}
	return a.trace.FindUses(ctx, signed)
}
