// Package sandchain puts Assay's contracts on the sandbox chain, for tests and the demo.
package sandchain

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/accounts/abi/bind/v2"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

// Chain is a sandbox chain that holds the three contracts and seals a block
// for each transaction that reaches it.
type Chain struct {
	*evm.Chain
	Config   onchain.Config
	Identity common.Address
}

// Start begins a chain and deploys the contracts, with user verification
// required of passkeys as on Monad. Agent 0, which can never post a grade, is
// already taken.
func Start(o evm.Options) (*Chain, error) {
	chain, err := evm.Start(o)
	if err != nil {
		return nil, err
	}
	c := &Chain{Chain: chain, Config: onchain.Config{RPC: chain.URL(), ChainID: uint64(evm.Rail.ChainID)}}
	if err := c.deployAll(); err != nil {
		return nil, errors.Join(err, chain.Close())
	}
	chain.AutoSeal(true)
	return c, nil
}

func (c *Chain) deployAll() (err error) {
	if c.Identity, err = c.Deploy(&contracts.IdentityRegistryMetaData, nil); err != nil {
		return err
	}
	if c.Config.Anchor, err = c.Deploy(&contracts.ReceiptAnchorMetaData, contracts.Anchor.PackConstructor(c.Identity, true)); err != nil {
		return err
	}
	if c.Config.Verifiers, err = c.Deploy(&contracts.VerifierRegistryMetaData, contracts.Verifiers.PackConstructor(c.Identity)); err != nil {
		return err
	}
	_, err = c.Transact(evm.Treasury, evm.Call{To: &c.Identity, Data: contracts.Identity.PackRegister("")})
	return err
}

// Deploy makes one more contract from packed constructor arguments.
func (c *Chain) Deploy(contract *bind.MetaData, arguments []byte) (common.Address, error) {
	mined, err := c.Transact(evm.Treasury, evm.Call{Data: append(common.FromHex(contract.Bin), arguments...)})
	if err != nil {
		return common.Address{}, fmt.Errorf("deploy %s: %w", contract.ID, err)
	}
	return mined.ContractAddress, nil
}

// Wallet returns the wallet of evm.NamedAccount(name), having given it gas.
func (c *Chain) Wallet(name string) (*onchain.Wallet, error) {
	account := evm.NamedAccount(name)
	return onchain.NewWallet(account.Key), c.SendGas(new(big.Int).Mul(big.NewInt(100), big.NewInt(params.Ether)), account.Address)
}

// Env is the environment in which onchain.ReadConfig finds this chain.
func (c *Chain) Env() map[string]string {
	return map[string]string{
		"MONAD_RPC_URL":     c.Config.RPC,
		"ANCHOR_ADDRESS":    c.Config.Anchor.Hex(),
		"VERIFIER_REGISTRY": c.Config.Verifiers.Hex(),
	}
}

// HexKey is a key as onchain.ReadWallet reads it.
func HexKey(key *ecdsa.PrivateKey) string { return hexutil.Encode(crypto.FromECDSA(key)) }
