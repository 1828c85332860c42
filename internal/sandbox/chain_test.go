package sandbox_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/sandbox/evm"
)

const (
	latest    = int64(rpc.LatestBlockNumber)
	finalized = int64(rpc.FinalizedBlockNumber)
)

func (w world) header(number int64) *types.Header {
	w.t.Helper()
	h, err := w.Chain.Client().HeaderByNumber(w.t.Context(), big.NewInt(number))
	check(w.t, err)
	return h
}

func (w world) dial() *ethclient.Client {
	w.t.Helper()
	client, err := ethclient.Dial(w.Chain.URL())
	check(w.t, err)
	w.t.Cleanup(client.Close)
	return client
}

func TestBlocksFollowTheClock(t *testing.T) {
	w := newWorld(t)
	equal(t, "first block's time", w.Chain.HeadTime(), epoch)
	check(t, w.Chain.Seal())
	equal(t, "time of a second block in that second", w.Chain.HeadTime(), epoch.Add(time.Second))
	w.clock.Advance(time.Hour + time.Second/2)
	check(t, w.Chain.Seal())
	equal(t, "time after the clock moved", w.Chain.HeadTime(), epoch.Add(time.Hour))

	equal(t, "final block at first", w.header(finalized).Number.Int64(), 0)
	check(t, w.Chain.Finalize())
	equal(t, "final block", w.header(finalized).Number.Int64(), 3)
}

func TestRPCAnswersBatchesOnLoopback(t *testing.T) {
	w := newWorld(t)
	equal(t, "on loopback", strings.HasPrefix(w.Chain.URL(), "http://127.0.0.1:"), true)
	var id string
	var logs []types.Log
	batch := []rpc.BatchElem{
		{Method: "eth_chainId", Result: &id},
		{Method: "eth_getLogs", Args: []any{map[string]string{"fromBlock": "0x0"}}, Result: &logs},
	}
	check(t, w.dial().Client().BatchCall(batch))
	check(t, errors.Join(batch[0].Error, batch[1].Error))
	equal(t, "chain id", id, "0x14a34")
	equal(t, "logs", len(logs), 1)
}

func TestFundingManyAddresses(t *testing.T) {
	w := newWorld(t)
	many := make([]common.Address, 801)
	for i := range many {
		many[i] = common.BigToAddress(big.NewInt(int64(1_000_000 + i)))
	}
	check(t, w.Chain.Mint(big.NewInt(7), many...))
	check(t, w.Chain.SendGas(big.NewInt(9), many...))
	for _, a := range []common.Address{many[0], many[400], many[800]} {
		gas, err := w.Chain.Client().BalanceAt(t.Context(), a, nil)
		check(t, err)
		equal(t, "tokens and gas", fmt.Sprint(w.balance(a), gas), "7 9")
	}
}

func TestReorgForgetsTransactions(t *testing.T) {
	w := newWorld(t)
	check(t, w.Chain.Finalize())
	auth := w.authorize(bob.Address, 5)
	tx, err := w.Chain.Settle(auth)
	check(t, err)
	check(t, w.Chain.Seal())
	if w.Chain.Reorg(3) == nil {
		t.Fatal("a final block was dropped")
	}
	check(t, w.Chain.Reorg(2))
	check(t, w.Chain.Seal())
	check(t, w.Chain.Seal())

	transfers, err := w.Chain.TransfersTo(bob.Address)
	check(t, err)
	equal(t, "transfers and balance", fmt.Sprint(len(transfers), w.balance(bob.Address)), "0 0")
	if receipt, err := w.dial().TransactionReceipt(t.Context(), tx); err == nil {
		t.Errorf("the dropped transaction is in block %d", receipt.BlockNumber)
	}
	_, err = w.Chain.Settle(auth)
	check(t, err)
	equal(t, "balance after settling again", w.balance(bob.Address), 5)
}

func TestAutoSeal(t *testing.T) {
	w := newWorld(t)
	heads := make(chan *types.Header, 8)
	subscription, err := w.Chain.Client().SubscribeNewHead(t.Context(), heads)
	check(t, err)
	defer subscription.Unsubscribe()
	send := func(nonce uint64) *types.Transaction {
		tx := types.MustSignNewTx(evm.Guest.Key, types.LatestSignerForChainID(big.NewInt(evm.Rail.ChainID)),
			&types.LegacyTx{Nonce: nonce, To: &bob.Address, Gas: 21_000, GasPrice: big.NewInt(2e9)})
		check(t, w.dial().SendTransaction(t.Context(), tx))
		return tx
	}
	sealed := func(tx *types.Transaction) bool {
		block, err := w.Chain.Client().BlockByNumber(t.Context(), nil)
		check(t, err)
		return block.Transaction(tx.Hash()) != nil
	}

	w.Chain.AutoSeal(true)
	for first := send(0); !sealed(first); {
		select {
		case <-heads:
		case <-time.After(time.Minute):
			t.Fatal("no block was sealed")
		}
	}
	w.Chain.AutoSeal(false)
	second := send(1)
	equal(t, "sealed while off", sealed(second), false)
	check(t, w.Chain.Seal())
	equal(t, "sealed on request", sealed(second), true)

	check(t, w.Chain.Reorg(1))
	check(t, w.Chain.Seal())
	equal(t, "sealed again after a reorg", sealed(second), false)
	if _, _, err := w.dial().TransactionByHash(t.Context(), second.Hash()); !errors.Is(err, ethereum.NotFound) {
		t.Errorf("looking up the dropped transaction gave %v", err)
	}
}

// Two that wait for the pool at once would leave one of them waiting for ever.
func TestAutoSealBesideOtherWriters(t *testing.T) {
	w := newWorld(t)
	before := w.header(latest).Number.Int64()
	for range 40 {
		w.Chain.AutoSeal(true) // which looks at the pool at once
		check(t, w.Chain.Seal())
		w.Chain.AutoSeal(false)
	}
	equal(t, "blocks sealed", w.header(latest).Number.Int64()-before, 40)
}

const doomedDir = "SANDBOX_TEST_DOOMED_DIR"

// fill leaves one final payment to bob and one that is not final.
func fill(w world) {
	check(w.t, w.Chain.Mint(big.NewInt(funds), alice.Address))
	_, err := w.Chain.Settle(w.authorize(bob.Address, 5))
	check(w.t, errors.Join(err, w.Chain.Finalize()))
	_, err = w.Chain.Settle(w.authorize(bob.Address, 7))
	check(w.t, err)
}

func checkReopened(t *testing.T, dir string) {
	w := openWorld(t, dir, epoch.Add(time.Hour))
	equal(t, "balance", w.balance(bob.Address), 12)
	equal(t, "head and final block", fmt.Sprint(w.header(latest).Number, w.header(finalized).Number), "3 2")
	_, err := w.Chain.Settle(w.authorize(bob.Address, 1))
	check(t, err)
	transfers, err := w.Chain.TransfersTo(bob.Address)
	check(t, err)
	equal(t, "transfers", len(transfers), 3)
	_, err = w.dial().TransactionReceipt(t.Context(), transfers[0].Tx)
	check(t, err)
}

func TestReopening(t *testing.T) {
	dir := t.TempDir()
	w := openWorld(t, dir, epoch)
	fill(w)
	check(t, w.Close())
	if w.Chain.Seal() == nil {
		t.Error("a closed chain sealed a block")
	}
	checkReopened(t, dir)
}

func TestReopeningAfterAKill(t *testing.T) {
	if dir := os.Getenv(doomedDir); dir != "" {
		fill(openWorld(t, dir, epoch))
		fmt.Println("filled")
		_, _ = io.Copy(io.Discard, os.Stdin) // until killed, or the parent dies
		return
	}
	dir := t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^TestReopeningAfterAKill$")
	child.Env = append(os.Environ(), doomedDir+"="+dir)
	_, err := child.StdinPipe()
	check(t, err)
	output, err := child.StdoutPipe()
	check(t, err)
	child.Stderr = child.Stdout
	check(t, child.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	check(t, errors.Join(err, child.Process.Kill()))
	_ = child.Wait() // it reports the kill
	equal(t, "all that the chain printed", line, "filled\n")
	checkReopened(t, dir)
}
