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

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay/permit2"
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

// Filter is the argument of eth_getLogs.
type Filter struct {
	Address common.Address  `json:"address"`
	Topics  [][]common.Hash `json:"topics"`
	From    hexutil.Uint64  `json:"fromBlock"`
	To      hexutil.Uint64  `json:"toBlock"`
}

// Outflow is one transfer of the token, into a wallet as well as out of one. It is a pay.Transfer in the chain's own types.
type Outflow struct {
	From, To common.Address
	Amount   money.Amount
	// Nonce names the authorization that moved it. It is zero for a plain transfer, and for one by Permit2 until that is matched.
	Nonce       common.Hash
	Transaction common.Hash
	// LogIndex is the place of its Transfer event among those of its block.
	LogIndex    uint64
	BlockNumber uint64
	BlockHash   common.Hash
	// Proxied means that it was read from a receipt in which one of x402's Permit2 proxies took part.
	Proxied bool

	// cancelled marks an authorization that was voided, so that nothing moved.
	cancelled bool
}

// outflows pairs each AuthorizationUsed with the Transfer that follows it,
// which tells one payment from the others in a transaction.
func outflows(rail rails.Rail, events []event) ([]Outflow, error) {
	proxied := map[common.Hash]bool{}
	for _, ev := range events {
		if permit2.IsProxy(ev.Address) {
			proxied[ev.Transaction] = true
		}
	}
	events = slices.DeleteFunc(events, func(ev event) bool { return ev.Removed || ev.Address != rail.Token || len(ev.Topics) != 3 })
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(orZero(a.BlockNumber), orZero(b.BlockNumber)), cmp.Compare(orZero(a.Index), orZero(b.Index)))
	})
	// A transfer between two of our wallets is found once for each of them.
	events = slices.CompactFunc(events, func(a, b event) bool {
		return a.Index != nil && orZero(a.Index) == orZero(b.Index) && a.Transaction == b.Transaction && slices.Equal(a.Topics, b.Topics)
	})
	var flows []Outflow
	for i, ev := range events {
		flow := Outflow{
			From: common.BytesToAddress(ev.Topics[1][:]), Transaction: ev.Transaction, LogIndex: uint64(orZero(ev.Index)),
			BlockNumber: uint64(orZero(ev.BlockNumber)), BlockHash: orZero(ev.BlockHash), Proxied: proxied[ev.Transaction],
		}
		switch ev.Topics[0] {
		case authorizationCanceled:
			flow.Nonce, flow.cancelled = ev.Topics[2], true
		case transferEvent:
			value, err := number(ev.Data)
			if err != nil {
				return nil, err
			}
			flow.Amount = money.FromAtomic(value, rail.Decimals)
			flow.To = common.BytesToAddress(ev.Topics[2][:])
			before := events[max(i-1, 0)]
			if before.Topics[0] == authorizationUsed && before.Topics[1] == ev.Topics[1] && before.Transaction == ev.Transaction {
				flow.Nonce = before.Topics[2]
			}
		default:
			continue
		}
		flows = append(flows, flow)
	}
	return flows, nil
}

// logSearch is for the transfers out of some wallets, from one block up to the anchor.
type logSearch struct {
	wallets []common.Address
	// inflows adds the transfers into them.
	inflows bool
	from    uint64
	anchor  Block
}

// pieces is how many requests the search takes, at the range that the provider allows.
func (s session) pieces(from uint64, to Block) uint64 {
	return (uint64(to.Number)-min(from, uint64(to.Number)))/s.logRange.size() + 1
}

// scan reads the logs piece by piece, until visit has seen enough. If the provider
// refuses, the error is errNoLogs, and it is not asked for logs for a while.
//
// A node answers for blocks that it lacks with an empty list, and for an abandoned
// branch with logs that never happened. So each request also asks for the anchor.
// That unmasks a single such node, but a load balancer may split the request, so
// no caller takes the list for complete.
func (s session) scan(ctx context.Context, q logSearch, visit func(flows []Outflow, through uint64) (enough bool)) error {
	if q.from > uint64(q.anchor.Number) {
		return nil
	}
	if err := s.logs.closed(s.clock.Now()); err != nil {
		return err
	}
	s.searching = true
	err := s.logRange.cover(uint64(q.anchor.Number)-q.from+1, func(offset, n uint64) (bool, error) {
		first := q.from + offset
		flows, err := s.logsOf(ctx, q, first, first+n-1)
		return err == nil && visit(flows, first+n-1), err
	})
	return s.logs.record(s.clock.Now(), err)
}

func (s session) logsOf(ctx context.Context, q logSearch, first, last uint64) ([]Outflow, error) {
	var wallets []common.Hash
	for _, wallet := range q.wallets {
		wallets = append(wallets, AddressWord(wallet))
	}
	search := func(result *[]event, topics ...[]common.Hash) rpc.BatchElem {
		f := Filter{Address: s.rail.Token, Topics: topics, From: hexutil.Uint64(first), To: hexutil.Uint64(last)}
		return rpc.BatchElem{Method: "eth_getLogs", Args: []any{f}, Result: result}
	}
	var witness *Block
	var out, in []event
	calls := []rpc.BatchElem{search(&out, []common.Hash{authorizationUsed, authorizationCanceled, transferEvent}, wallets)}
	if q.inflows {
		calls = append(calls, search(&in, []common.Hash{transferEvent}, nil, wallets))
	}
	calls = slices.Insert(calls, 0, rpc.BatchElem{Method: "eth_getBlockByNumber", Args: []any{q.anchor.Number, false}, Result: &witness})
	if err := s.batch(ctx, calls...); err != nil {
		return nil, err
	}
	if orZero(witness).Hash != q.anchor.Hash {
		return nil, fmt.Errorf("%w %d as it was named, so its logs are not used", errNoBlock, q.anchor.Number)
	}
	return outflows(s.rail, append(out, in...))
}
