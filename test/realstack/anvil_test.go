package realstack_test

import (
	"encoding/json"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/ethclient"

	"github.com/teppi/teppi/internal/testkit/official"
)

const accountsFile = "../../../shared/x402/chain/accounts.json"

var (
	usdc = common.HexToAddress("0x036CbD53842c5426634e7929541eC2318f3dCF7e")
	// minter is anvil's first account, for which it signs.
	minter = common.HexToAddress("0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266")
)

// anvil is a local chain that stands for Base Sepolia. Its blocks are final in two seconds.
type anvil struct {
	t      *testing.T
	url    string
	client *ethclient.Client
}

func startAnvil(t *testing.T) anvil {
	data, err := os.ReadFile(accountsFile)
	if err != nil {
		t.Skipf("Circle's contract is absent: %v", err)
	}
	var accounts map[string]struct {
		Code    string            `json:"code"`
		Storage map[string]string `json:"storage"`
	}
	check(t, json.Unmarshal(data, &accounts))

	address := freeAddress(t)
	host, port, err := net.SplitHostPort(address)
	check(t, err)
	program := filepath.Join("../interop/node_modules/@foundry-rs", "anvil-"+runtime.GOOS+"-"+runtime.GOARCH, "bin/anvil")
	cmd := exec.CommandContext(t.Context(), program,
		"--host", host, "--port", port, "--chain-id", "84532", "--block-time", "1", "--slots-in-an-epoch", "1", "--silent")
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatalf("anvil is not installed; `make real-stack` installs it: %v", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it reports the kill that ends it

	a := anvil{t: t, url: "http://" + address}
	a.client, err = ethclient.Dial(a.url)
	check(t, err)
	t.Cleanup(a.client.Close)
	until(t, "anvil answers", func() bool {
		_, err := a.client.ChainID(t.Context())
		return err == nil
	})
	for account, state := range accounts {
		check(t, a.client.Client().CallContext(t.Context(), nil, "anvil_setCode", account, state.Code))
		for slot, value := range state.Storage {
			check(t, a.client.Client().CallContext(t.Context(), nil, "anvil_setStorageAt", account, slot, value))
		}
	}
	for account, code := range official.Permit2Code(t) {
		check(t, a.client.Client().CallContext(t.Context(), nil, "anvil_setCode", account, hexutil.Bytes(code)))
	}
	return a
}

// fund gives an address ten dollars and gas, and waits until that is final.
func (a anvil) fund(to common.Address) {
	ctx := a.t.Context()
	check(a.t, a.client.Client().CallContext(ctx, nil, "anvil_setBalance", to, hexutil.EncodeUint64(1e18)))
	mint := struct {
		From common.Address `json:"from"`
		To   common.Address `json:"to"`
		Data hexutil.Bytes  `json:"data"`
	}{From: minter, To: usdc, Data: slices.Concat(
		crypto.Keccak256([]byte("mint(address,uint256)"))[:4], common.LeftPadBytes(to[:], 32), common.BigToHash(big.NewInt(10e6)).Bytes(),
	)}
	var hash common.Hash
	check(a.t, a.client.Client().CallContext(ctx, &hash, "eth_sendTransaction", mint))
	until(a.t, "the mint is final", func() bool {
		receipt, err := a.client.TransactionReceipt(ctx, hash)
		head, _ := a.client.BlockNumber(ctx)
		return err == nil && head >= receipt.BlockNumber.Uint64()+2
	})
}

// moved returns what an address has received and sent in USDC, by the chain's own logs.
func (a anvil) moved(address common.Address) (received, sent int64) {
	logs, err := a.client.FilterLogs(a.t.Context(), ethereum.FilterQuery{
		FromBlock: new(big.Int), Addresses: []common.Address{usdc},
		Topics: [][]common.Hash{{crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))}},
	})
	check(a.t, err)
	for _, l := range logs {
		amount := new(big.Int).SetBytes(l.Data).Int64()
		if common.BytesToAddress(l.Topics[1][:]) == address {
			sent += amount
		}
		if common.BytesToAddress(l.Topics[2][:]) == address {
			received += amount
		}
	}
	return received, sent
}
