package main

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/eip3009"
	"github.com/teppi/teppi/internal/sandbox/contracts"
)

var (
	rail, _           = rails.Find("base-sepolia")
	authorizationUsed = crypto.Keccak256Hash([]byte("AuthorizationUsed(address,bytes32)"))
	transfer          = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
	word              = func(n uint64) common.Hash { return common.BigToHash(new(big.Int).SetUint64(n)) }
)

// offer is x402 v2 with an output schema, so that a paid answer is validated.
const offer = `{"x402Version":2,"error":"Payment required","resource":{"url":"http://%s/quote",` +
	`"description":"A price","mimeType":"application/json"},` +
	`"accepts":[{"scheme":"exact","network":%q,"amount":"%d","asset":%q,"payTo":%q,` +
	`"maxTimeoutSeconds":60,"extra":{"name":"USDC","version":"2"}}],` +
	`"extensions":{"bazaar":{"info":{"input":{"type":"http","method":"GET"},"output":{"type":"json","example":{"price":1}}},` +
	`"schema":{"type":"object","properties":{"input":{"type":"object"},"output":{"type":"object","properties":{"example":` +
	`{"type":"object","required":["price"],"properties":{"price":{"type":"integer"}}}}}}}}}}`

// market is every seller under .localhost, and a chain stub with a block a
// second. Neither checks a signature. A payment lands in the next block.
type market struct {
	// delay is how long each answer takes, and lag how long finality does.
	delay, lag    time.Duration
	sellers, node *httptest.Server
	calls         atomic.Int64
	// discount lowers every price.
	discount atomic.Int64
	// byKind holds a counter for each kind of call.
	byKind sync.Map

	mu      sync.Mutex
	byPayer map[common.Hash][]event
	byHash  map[common.Hash][]event
}

type event struct {
	Address     common.Address `json:"address"`
	Topics      []common.Hash  `json:"topics"`
	Data        hexutil.Bytes  `json:"data"`
	Block       hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	Transaction common.Hash    `json:"transactionHash"`
	Index       hexutil.Uint64 `json:"logIndex"`
}

func newMarket(delay, lag time.Duration) *market {
	m := &market{delay: delay, lag: lag, byPayer: map[common.Hash][]event{}, byHash: map[common.Hash][]event{}}
	node := rpc.NewServer()
	check(node.RegisterName("eth", eth{m}))
	m.sellers = httptest.NewServer(m)
	m.node = httptest.NewServer(node)
	return m
}

func (m *market) count(kind string) {
	m.calls.Add(1)
	n, _ := m.byKind.LoadOrStore(kind, new(atomic.Int64))
	n.(*atomic.Int64).Add(1)
}

func (m *market) close() {
	m.sellers.Close()
	m.node.Close()
}

func (m *market) url(i int) string {
	return strings.Replace(m.sellers.URL, "127.0.0.1", fmt.Sprintf("s%d.localhost", i), 1) + "/quote"
}

func (m *market) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(m.delay)
	w.Header().Set("Content-Type", "application/json")
	payment, _ := base64.StdEncoding.DecodeString(r.Header.Get("Payment-Signature"))
	if len(payment) == 0 {
		payee := sha256.Sum256([]byte(r.Host))
		terms := fmt.Appendf(nil, offer, r.Host, rail.Network, 1000-m.discount.Load(), rail.Token.Hex(),
			common.BytesToAddress(payee[:]).Hex())
		w.Header().Set("Payment-Required", base64.StdEncoding.EncodeToString(terms))
		w.WriteHeader(http.StatusPaymentRequired)
		_, _ = io.WriteString(w, "{}")
		return
	}
	a := gjson.GetBytes(payment, "payload.authorization")
	from := common.HexToHash(a.Get("from").Str)
	to := common.HexToHash(a.Get("to").Str)
	nonce := common.HexToHash(a.Get("nonce").Str)
	m.mu.Lock()
	block := uint64(time.Now().Unix() + 1)
	used := event{
		Address: rail.Token, Topics: []common.Hash{authorizationUsed, from, nonce}, Block: hexutil.Uint64(block), BlockHash: word(block),
		Transaction: sha256.Sum256(nonce[:]), Index: hexutil.Uint64(2 * len(m.byHash)),
	}
	moved := used
	moved.Topics = []common.Hash{transfer, from, to}
	moved.Data = word(a.Get("value").Uint()).Bytes()
	moved.Index = used.Index + 1
	m.byHash[used.Transaction], m.byPayer[from] = []event{used, moved}, append(m.byPayer[from], used, moved)
	m.mu.Unlock()
	w.Header().Set("Payment-Response", base64.StdEncoding.EncodeToString(
		fmt.Appendf(nil, `{"success":true,"transaction":%q,"network":%q,"payer":%q}`, used.Transaction.Hex(), rail.Network, a.Get("from").Str)))
	fmt.Fprintf(w, `{"price":%d}`, 2+rand.Uint32())
}

// eth is the JSON-RPC namespace. Each call in a batch counts as one.
type eth struct{ m *market }

func (e eth) ChainId() hexutil.Uint64 { //nolint:revive // The method is eth_chainId.
	e.m.count("other")
	return hexutil.Uint64(rail.ChainID)
}

func (e eth) GetBalance(common.Address, json.RawMessage) hexutil.Uint64 {
	e.m.count("other")
	return 0
}

func (e eth) GetTransactionCount(a common.Address, block json.RawMessage) hexutil.Uint64 {
	return e.GetBalance(a, block)
}

func (e eth) GetBlockByNumber(number rpc.BlockNumber, _ bool) chain.Block {
	e.m.count("block_" + map[bool]string{true: number.String(), false: "by_number"}[number < 0])
	n := uint64(number)
	if number == rpc.FinalizedBlockNumber {
		n = uint64(time.Now().Add(-e.m.lag).Unix())
	} else if number < 0 {
		n = uint64(time.Now().Unix())
	}
	return chain.Block{Number: hexutil.Uint64(n), Hash: word(n), Time: hexutil.Uint64(n)}
}

// Call answers for the token, and for Multicall3 in front of it.
func (e eth) Call(call tokenCall, block rpc.BlockNumber) (hexutil.Bytes, error) {
	e.m.count("call")
	return call.answer(block, e.token)
}

func (call tokenCall) answer(block rpc.BlockNumber, token func([]byte, rpc.BlockNumber) ([]byte, error)) (hexutil.Bytes, error) {
	if call.To == rail.Token {
		return token(call.Data, block)
	}
	method := contracts.Batcher.ABI.Methods["tryAggregate"]
	arguments, err := method.Inputs.Unpack(call.Data[4:])
	if err != nil {
		return nil, err
	}
	type member struct {
		Target   common.Address
		CallData []byte
	}
	type result struct {
		Success    bool
		ReturnData []byte
	}
	var results []result
	for _, m := range *abi.ConvertType(arguments[1], new([]member)).(*[]member) {
		data, err := token(m.CallData, block)
		results = append(results, result{Success: err == nil, ReturnData: data})
	}
	return method.Outputs.Pack(results)
}

type tokenCall struct {
	To   common.Address
	Data hexutil.Bytes
}

// token tells the token's three questions apart by their number of arguments.
func (e eth) token(data []byte, block rpc.BlockNumber) ([]byte, error) {
	e.m.mu.Lock()
	defer e.m.mu.Unlock()
	switch arguments := data[4:]; len(arguments) / common.HashLength {
	case 0:
		separator, err := eip3009.DomainSeparator(rail)
		return separator[:], err
	case 1:
		held := uint64(10e6)
		for _, ev := range e.m.byPayer[common.Hash(arguments)] {
			if block < 0 || ev.Block <= hexutil.Uint64(block) {
				held -= common.BytesToHash(ev.Data).Big().Uint64()
			}
		}
		return word(held).Bytes(), nil
	default:
		return word(uint64(len(e.m.byHash[sha256.Sum256(arguments[common.HashLength:])]) / 2)).Bytes(), nil
	}
}

func (e eth) GetTransactionReceipt(hash common.Hash) struct{ Logs []event } {
	e.m.count("receipt")
	e.m.mu.Lock()
	defer e.m.mu.Unlock()
	return struct{ Logs []event }{e.m.byHash[hash]}
}

func (e eth) GetLogs(filter struct {
	Topics             [][]common.Hash
	FromBlock, ToBlock hexutil.Uint64
}) []event {
	e.m.count("logs")
	e.m.mu.Lock()
	defer e.m.mu.Unlock()
	found, seen := []event{}, map[common.Hash]bool{}
	for _, payer := range filter.Topics[1] {
		for _, ev := range e.m.byPayer[payer] {
			if !seen[payer] && ev.Block >= filter.FromBlock && ev.Block <= filter.ToBlock {
				found = append(found, ev)
			}
		}
		seen[payer] = true
	}
	return found
}
