package chain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/money"
)

// payersPerFilter keeps well under the 1,000 values that nodes allow in a topic.
const payersPerFilter = 250

var (
	authorizationUsed     = crypto.Keccak256Hash([]byte("AuthorizationUsed(address,bytes32)"))
	authorizationCanceled = crypto.Keccak256Hash([]byte("AuthorizationCanceled(address,bytes32)"))
	transferEvent         = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
)

// event is a log, read loosely: rollups add fields and transaction types that
// go-ethereum's own types refuse. A provisional one has no block yet.
type event struct {
	Address     common.Address  `json:"address"`
	Topics      []common.Hash   `json:"topics"`
	Data        hexutil.Bytes   `json:"data"`
	BlockNumber *hexutil.Uint64 `json:"blockNumber"`
	BlockHash   *common.Hash    `json:"blockHash"`
	Transaction common.Hash     `json:"transactionHash"`
	Index       *hexutil.Uint64 `json:"logIndex"`
	Removed     bool            `json:"removed"`
}

func orZero[T any](p *T) T { return *cmp.Or(p, new(T)) }

type filter struct {
	Address common.Address  `json:"address"`
	Topics  [][]common.Hash `json:"topics"`
	From    hexutil.Uint64  `json:"fromBlock"`
	To      hexutil.Uint64  `json:"toBlock"`
}

// Outflow is USDC leaving an address.
type Outflow struct {
	From, To common.Address
	Amount   money.Amount
	// Nonce names the authorization that moved it. It is zero for a plain transfer.
	Nonce       common.Hash
	Transaction common.Hash
	BlockNumber uint64
	BlockHash   common.Hash

	// cancelled marks an authorization that was voided, so that nothing moved.
	cancelled bool
}

// outflows pairs each AuthorizationUsed with the Transfer that follows it,
// which tells one payment from the others in a transaction.
func outflows(token common.Address, events []event) ([]Outflow, error) {
	events = slices.DeleteFunc(events, func(ev event) bool { return ev.Removed || ev.Address != token || len(ev.Topics) != 3 })
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(orZero(a.BlockNumber), orZero(b.BlockNumber)), cmp.Compare(orZero(a.Index), orZero(b.Index)))
	})
	var flows []Outflow
	for i, ev := range events {
		flow := Outflow{
			From: common.BytesToAddress(ev.Topics[1][:]), Transaction: ev.Transaction,
			BlockNumber: uint64(orZero(ev.BlockNumber)), BlockHash: orZero(ev.BlockHash),
		}
		switch ev.Topics[0] {
		case authorizationCanceled:
			flow.Nonce, flow.cancelled = ev.Topics[2], true
		case transferEvent:
			var err error
			if flow.Amount, err = number(ev.Data); err != nil {
				return nil, err
			}
			flow.To = common.BytesToAddress(ev.Topics[2][:])
			if before := events[max(i-1, 0)]; before.Topics[0] == authorizationUsed && before.Topics[1] == ev.Topics[1] && before.Transaction == ev.Transaction {
				flow.Nonce = before.Topics[2]
			}
		default:
			continue
		}
		flows = append(flows, flow)
	}
	return flows, nil
}

// scan reads the payers' outflows from a block up to the anchor, piece by piece,
// until visit has seen enough.
//
// A node answers for blocks that it lacks with an empty list, and for an
// abandoned branch with logs that never happened. So each request also asks for
// the anchor, which shows that whoever answered has that very chain.
func (s session) scan(ctx context.Context, payers []common.Address, from uint64, anchor Block, visit func([]Outflow) (enough bool)) error {
	if from > uint64(anchor.Number) {
		return nil
	}
	topics := [][]common.Hash{{authorizationUsed, authorizationCanceled, transferEvent}, nil}
	for _, payer := range payers {
		topics[1] = append(topics[1], addressWord(payer))
	}
	return s.logRange.cover(uint64(anchor.Number)-from+1, func(offset, n uint64) (bool, error) {
		var witness *Block
		var events []event
		first := hexutil.Uint64(from + offset)
		if err := s.batch(ctx,
			rpc.BatchElem{Method: "eth_getBlockByNumber", Args: []any{anchor.Number, false}, Result: &witness},
			rpc.BatchElem{Method: "eth_getLogs", Args: []any{filter{s.rail.Token, topics, first, first + hexutil.Uint64(n-1)}}, Result: &events},
		); err != nil {
			return false, err
		}
		if orZero(witness).Hash != anchor.Hash {
			return false, fmt.Errorf("the logs came from a node that does not have block %d as it was named", anchor.Number)
		}
		flows, err := outflows(s.rail.Token, events)
		return err == nil && visit(flows), err
	})
}

// Outflows lists the USDC that left these addresses from one block up to
// another, which Finalized or Head returned.
func (r *Reader) Outflows(ctx context.Context, addresses []common.Address, from uint64, upTo Block) ([]Outflow, error) {
	var all []Outflow
	for payers := range slices.Chunk(addresses, payersPerFilter) {
		some, err := ask(ctx, r, func(s session) (found []Outflow, err error) {
			err = s.scan(ctx, payers, from, upTo, func(flows []Outflow) bool {
				// Anyone can have the token log a transfer of nothing from any address.
				found = append(found, slices.DeleteFunc(flows, func(f Outflow) bool { return f.Amount.IsZero() })...)
				return false
			})
			return found, err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}
