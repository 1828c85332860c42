// Package evmrail is a pay.Chain for an EVM network. It pays by EIP-3009, and through Permit2 for exact and upto offers.
//
// Package chain does the asking. This package signs, and translates between its types and those of the seam.
package evmrail

import (
	"context"
	"crypto/ecdsa"
	"fmt"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

type evm struct {
	reader *chain.Reader
	rail   rails.Rail
	clock  clock.Clock

	mu      sync.Mutex
	support map[string]support
}

// Open prepares a network's endpoints, the preferred one first. It makes no call.
func Open(rail rails.Rail, urls []string, clk clock.Clock) (pay.Chain, error) {
	reader, err := chain.Open(rail, urls, clk)
	if err != nil {
		return nil, err
	}
	return &evm{reader: reader, rail: rail, clock: clk, support: map[string]support{}}, nil
}

// Address returns the address of a key.
func Address(key pay.Key) (string, error) {
	private, err := privateKey(key)
	if err != nil {
		return "", err
	}
	return spell(crypto.PubkeyToAddress(private.PublicKey)), nil
}

func privateKey(key pay.Key) (*ecdsa.PrivateKey, error) { return crypto.ToECDSA(key[:]) }

func spell(a common.Address) string { return strings.ToLower(a.Hex()) }

// spellHash leaves out a hash that is not known.
func spellHash(h common.Hash) string {
	if h == (common.Hash{}) {
		return ""
	}
	return h.Hex()
}

func parseAll(texts []string) []common.Address {
	addresses := make([]common.Address, len(texts))
	for i, text := range texts {
		addresses[i] = common.HexToAddress(text)
	}
	return addresses
}

func block(b chain.Block, err error) (pay.Block, error) {
	return pay.Block{Number: uint64(b.Number), At: b.At()}, err
}

func (e *evm) Verify(ctx context.Context) error            { return e.reader.Verify(ctx) }
func (e *evm) Health() []pay.Health                        { return e.reader.Health() }
func (e *evm) Close()                                      { e.reader.Close() }
func (e *evm) Head(ctx context.Context) (pay.Block, error) { return block(e.reader.Head(ctx)) }

func (e *evm) Finalized(ctx context.Context) (pay.Block, error) {
	return block(e.reader.Finalized(ctx))
}

func (e *evm) UpToDate(ctx context.Context) error {
	_, err := e.reader.Current(ctx)
	return err
}

func (e *evm) Balances(ctx context.Context, addresses ...string) ([]pay.Balance, error) {
	amounts, err := e.reader.Balances(ctx, parseAll(addresses)...)
	balances := make([]pay.Balance, len(amounts))
	for i, amount := range amounts {
		balances[i].Amount = amount
	}
	return balances, err
}

func (e *evm) Abilities(ctx context.Context) (found pay.Abilities, err error) {
	final, err := e.reader.Finalized(ctx)
	if err != nil {
		return found, err
	}
	head, err := e.reader.Head(ctx)
	if err != nil {
		return found, err
	}
	a := e.reader.Abilities(ctx, final, head)
	report := func(refusal error, what string) {
		if refusal == nil {
			found.Can = append(found.Can, what)
		} else {
			found.Cannot = append(found.Cannot, fmt.Sprintf("%s (%v)", what, refusal))
		}
	}
	logs := "search logs"
	if a.LogRange > 0 {
		logs = fmt.Sprintf("search logs, %d blocks at a time", a.LogRange)
	}
	report(a.Logs, logs)
	if a.Logs == nil {
		report(a.OldLogs, "search old logs")
	}
	report(a.OldState, "read old balances")
	report(a.BlockReceipts, "list a block's receipts")
	report(a.Multicall, "read many balances in one call")
	if a.OldLogs != nil && a.OldState != nil {
		found.Lacks = "payments settle, but refunds are slow to find and `teppi audit` may not finish: " +
			"add a provider that serves old logs or old balances"
	}
	return found, nil
}
