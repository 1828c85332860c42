package evm

import (
	"crypto/ecdsa"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"github.com/teppi/teppi/internal/sandbox/contracts"
)

// blockGas is far above a real chain's, so that a block never fills.
const blockGas = 1_000_000_000

// These accounts hold gas from genesis. Each has one user, so their
// transaction nonces never collide.
var (
	// Treasury mints, hands out gas and sends whatever a test needs.
	Treasury = NamedAccount("treasury")
	// Settler signs for the sandbox's own facilitator.
	Settler = NamedAccount("settler")
	// Guest is for an outside process that sends transactions over JSON-RPC.
	Guest = NamedAccount("guest")
)

// Account is a key and its address.
type Account struct {
	Key     *ecdsa.PrivateKey
	Address common.Address
}

// NamedAccount derives an account from a name. Anyone can do the same, so it
// must never hold anything of worth.
func NamedAccount(name string) Account {
	key := crypto.ToECDSAUnsafe(crypto.Keccak256([]byte("teppi sandbox: " + name)))
	return Account{key, crypto.PubkeyToAddress(key.PublicKey)}
}

// Code is the runtime code of contracts, by their addresses.
type Code map[common.Address][]byte

func genesis(now time.Time, network Network, code Code) *core.Genesis {
	config := *params.AllDevChainProtocolChanges
	config.ChainID = big.NewInt(network.ChainID)
	config.BogotaTime = nil // it reprices gas, unlike any chain that Teppi pays on

	alloc := core.SystemContractAllocs()
	for address, runtime := range code {
		alloc[address] = types.Account{Code: runtime, Nonce: 1, Balance: common.Big0}
	}
	alloc[network.Token] = types.Account{Code: contracts.Token.Runtime, Storage: network.tokenStorage(), Nonce: 1, Balance: common.Big0}
	alloc[batcherAddress] = types.Account{Code: contracts.Batcher.Runtime, Nonce: 1, Balance: common.Big0}
	for _, a := range []Account{Treasury, Settler, Guest} {
		alloc[a.Address] = types.Account{Balance: new(big.Int).Lsh(common.Big1, 128)}
	}
	return &core.Genesis{
		Config: &config,
		// A second early, so that the first block can bear the clock's own time.
		Timestamp:  uint64(now.Unix() - 1),
		GasLimit:   blockGas,
		Difficulty: common.Big0,
		Alloc:      alloc,
	}
}
