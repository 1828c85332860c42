package evmrail

import (
	"cmp"
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// topUpGas is about what one transferWithAuthorization uses, and ampleGas a little over what one to a new account does.
	topUpGas = 100_000
	ampleGas = 120_000
)

func (e *evm) ReadFunders(ctx context.Context, funders []*pay.Funder) error {
	head, err := e.reader.Head(ctx)
	if err != nil {
		return err
	}
	return e.readFunders(ctx, funders, head)
}

func (e *evm) readFunders(ctx context.Context, funders []*pay.Funder, at chain.Block) error {
	for _, f := range funders {
		held, err := e.reader.BalancesAt(ctx, parseAll([]string{f.Address}), at)
		if err != nil {
			return err
		}
		gas, err := chain.Query[hexutil.Big](ctx, e.reader, "eth_getBalance", f.Address, at.Number)
		if err != nil {
			return err
		}
		nonce, err := chain.Query[hexutil.Uint64](ctx, e.reader, "eth_getTransactionCount", f.Address, at.Number)
		if err != nil {
			return err
		}
		f.USDC, f.Gas, f.NextTurn = held[0], money.FromBig(gas.ToInt()), uint64(nonce)
	}
	return nil
}

func (e *evm) BeginRound(ctx context.Context, funders []*pay.Funder) (pay.Round, error) {
	final, err := e.reader.Finalized(ctx)
	if err != nil {
		return pay.Round{}, err
	}
	market, err := chain.ReadMarket(ctx, e.reader)
	if err != nil {
		return pay.Round{}, err
	}
	allowance := money.FromBig(market.Limit).Times(ampleGas)
	round := pay.Round{
		Head:      pay.Block{Number: uint64(market.Head.Number), At: market.Head.At()},
		Allowance: allowance, Least: allowance, Courier: courier{evm: e, final: uint64(final.Number), market: market},
	}
	return round, e.readFunders(ctx, funders, market.Head)
}

func (e *evm) Holding(ctx context.Context, address string) (pay.Balance, uint64, error) {
	head, err := e.reader.Head(ctx)
	if err != nil {
		return pay.Balance{}, 0, err
	}
	held, err := e.reader.BalancesAt(ctx, parseAll([]string{address}), head)
	if err != nil {
		return pay.Balance{}, 0, err
	}
	return pay.Balance{Amount: held[0]}, uint64(head.Number), nil
}

func (e *evm) TopUpCost(ctx context.Context) (money.Amount, error) {
	price, err := chain.Query[hexutil.Big](ctx, e.reader, "eth_gasPrice")
	return money.FromBig(price.ToInt()).Times(topUpGas), err
}

func (e *evm) Activity(ctx context.Context, funder string) (int, error) {
	sent, err := chain.Query[hexutil.Uint64](ctx, e.reader, "eth_getTransactionCount", funder, "latest")
	return int(sent), err
}

func (e *evm) Loses(_ context.Context, address string) (bool, error) {
	to := common.HexToAddress(address)
	return to == common.Address{} || to == e.rail.Token, nil
}

func (e *evm) Costs(ctx context.Context, turns []pay.Turn) (costs []pay.Cost, failure error) {
	final, err := e.reader.Finalized(ctx)
	if err != nil {
		return nil, err
	}
	sent := map[string]int{}
	for _, turn := range turns {
		if int64(final.Time) < turn.SignedAt.Unix() {
			continue
		}
		if _, known := sent[turn.Funder]; !known {
			if sent[turn.Funder], err = e.Activity(ctx, turn.Funder); err != nil {
				return costs, err
			}
		}
		if turn.Number >= uint64(sent[turn.Funder]) {
			continue
		}
		cost, decided, err := e.costOf(ctx, turn, final)
		failure = cmp.Or(failure, err)
		if decided {
			costs = append(costs, cost)
		}
	}
	return costs, failure
}

// costOf takes a turn that has passed.
func (e *evm) costOf(ctx context.Context, turn pay.Turn, final chain.Block) (cost pay.Cost, decided bool, err error) {
	for _, hash := range turn.Hashes {
		r, found, err := e.reader.GasReceipt(ctx, common.HexToHash(hash))
		if err != nil {
			return cost, false, err
		}
		if found {
			return pay.Cost{Turn: turn, Hash: hash, Gas: r.Wei()}, r.BlockHash != (common.Hash{}) && r.BlockNumber <= final.Number, nil
		}
	}
	return pay.Cost{Turn: turn}, true, nil
}
