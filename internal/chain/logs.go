package chain

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"
)

const widestRange = 2000

var (
	authorizationUsed     = crypto.Keccak256Hash([]byte("AuthorizationUsed(address,bytes32)"))
	authorizationCanceled = crypto.Keccak256Hash([]byte("AuthorizationCanceled(address,bytes32)"))
	transferEvent         = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
)

// event is a log, read loosely: rollups add fields and transaction types that
// go-ethereum's own types refuse.
type event struct {
	Address     common.Address `json:"address"`
	Topics      []common.Hash  `json:"topics"`
	Data        hexutil.Bytes  `json:"data"`
	BlockNumber hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	Transaction common.Hash    `json:"transactionHash"`
	Removed     bool           `json:"removed"`
}

type receipt struct {
	BlockNumber hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	Logs        []event        `json:"logs"`
}

type filter struct {
	Address common.Address  `json:"address"`
	Topics  [][]common.Hash `json:"topics"`
	From    hexutil.Uint64  `json:"fromBlock"`
	To      hexutil.Uint64  `json:"toBlock"`
}

// is reports whether the token logged this kind of event about the payer.
func (ev event) is(token common.Address, kind common.Hash, payer common.Address) bool {
	return !ev.Removed && ev.Address == token && len(ev.Topics) == 3 && ev.Topics[0] == kind && ev.Topics[1] == addressWord(payer)
}

// inTransaction finds our AuthorizationUsed and the Transfer that follows it,
// which tells our payment from others in the same transaction.
func (e *endpoint) inTransaction(ctx context.Context, a Authorization, transaction common.Hash) (Outcome, error) {
	r, err := call[*receipt](ctx, e, "eth_getTransactionReceipt", transaction)
	if err != nil {
		return Outcome{}, err
	}
	if r == nil {
		return Outcome{}, fmt.Errorf("the node does not have transaction %s yet", transaction)
	}
	ours := false
	for _, ev := range r.Logs {
		if ours && ev.is(e.rail.Token, transferEvent, a.Payer) {
			amount, err := number(ev.Data)
			return Outcome{
				State: Settled, BlockNumber: uint64(r.BlockNumber), BlockHash: r.BlockHash,
				Transaction: transaction, To: common.BytesToAddress(ev.Topics[2][:]), Amount: amount,
			}, err
		}
		ours = ours || ev.is(e.rail.Token, authorizationUsed, a.Payer) && ev.Topics[2] == a.Nonce
	}
	return Outcome{}, fmt.Errorf("transaction %s does not hold the payment", transaction)
}

// findUse searches the logs for the event that used or cancelled an authorization.
func (e *endpoint) findUse(ctx context.Context, a Authorization, head uint64) (event, error) {
	topics := [][]common.Hash{{authorizationUsed, authorizationCanceled}, {addressWord(a.Payer)}, {a.Nonce}}
	for from, width := a.StartBlock, uint64(widestRange); from <= head; {
		to := min(from+width-1, head)
		events, err := call[[]event](ctx, e, "eth_getLogs", filter{e.rail.Token, topics, hexutil.Uint64(from), hexutil.Uint64(to)})
		if err != nil {
			if to == from || !mayBeRangeLimit(err) {
				return event{}, err
			}
			width = (to - from + 1) / 2
			continue
		}
		for _, ev := range events {
			if (ev.is(e.rail.Token, authorizationUsed, a.Payer) || ev.is(e.rail.Token, authorizationCanceled, a.Payer)) && ev.Topics[2] == a.Nonce {
				return ev, nil
			}
		}
		from = to + 1
	}
	return event{}, errors.New("the authorization is used, but the node shows no log of it")
}

// mayBeRangeLimit is generous, because providers word that refusal in many ways.
func mayBeRangeLimit(err error) bool {
	if refusal, ok := errors.AsType[rpc.HTTPError](err); ok {
		return refusal.StatusCode != http.StatusTooManyRequests
	}
	_, answered := errors.AsType[rpc.Error](err)
	return answered
}
