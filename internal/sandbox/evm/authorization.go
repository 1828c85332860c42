package evm

import (
	"crypto/rand"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/sandbox/contracts"
)

var transferType = hashText("TransferWithAuthorization(address from,address to,uint256 value," +
	"uint256 validAfter,uint256 validBefore,bytes32 nonce)")

func hashText(s string) []byte { return crypto.Keccak256([]byte(s)) }

func word(n *big.Int) []byte { return common.BigToHash(n).Bytes() }

// Authorization is a signed EIP-3009 transfer of the token.
type Authorization struct {
	From, To                       common.Address
	Value, ValidAfter, ValidBefore *big.Int
	Nonce                          common.Hash
	Signature                      []byte  // r, s, then v as 27 or 28
	Network                        Network // whose token it is signed for
}

// Authorize signs a transfer, under a fresh nonce, that is good until the given time.
func (a Account) Authorize(to common.Address, value *big.Int, until time.Time) (Authorization, error) {
	auth := Authorization{From: a.Address, To: to, Value: value, ValidAfter: new(big.Int), ValidBefore: big.NewInt(until.Unix())}
	rand.Read(auth.Nonce[:])
	return a.Sign(auth)
}

// Sign returns auth with this account's signature on it.
func (a Account) Sign(auth Authorization) (Authorization, error) {
	var err error
	if auth.Signature, err = crypto.Sign(auth.digest(), a.Key); err != nil {
		return auth, err
	}
	auth.Signature[crypto.RecoveryIDOffset] += 27
	return auth, nil
}

func (a Authorization) digest() []byte {
	fields := crypto.Keccak256(transferType, word(a.From.Big()), word(a.To.Big()),
		word(a.Value), word(a.ValidAfter), word(a.ValidBefore), a.Nonce[:])
	return crypto.Keccak256([]byte{0x19, 0x01}, a.Network.orDefault().domainSeparator(), fields)
}

// Genuine reports whether the payer signed it, in a form that the token accepts.
func (a Authorization) Genuine() bool {
	if len(a.Signature) != crypto.SignatureLength {
		return false
	}
	r, s, v := a.Signature[:32], a.Signature[32:64], a.Signature[64]-27
	if !crypto.ValidateSignatureValues(v, new(big.Int).SetBytes(r), new(big.Int).SetBytes(s), true) {
		return false
	}
	key, err := crypto.SigToPub(a.digest(), append(a.Signature[:64:64], v))
	return err == nil && crypto.PubkeyToAddress(*key) == a.From
}

func (a Authorization) callData() ([]byte, error) {
	return contracts.Token.ABI.Pack(contracts.Token.Overload("transferWithAuthorization", 7),
		a.From, a.To, a.Value, a.ValidAfter, a.ValidBefore, a.Nonce, a.Signature)
}

// Settle submits the authorizations in one transaction, all or none, and
// returns its hash. One goes straight to the token; more go through the batcher.
func (c *Chain) Settle(auths ...Authorization) (common.Hash, error) {
	call, err := c.settlement(auths)
	if err != nil {
		return common.Hash{}, err
	}
	receipt, err := c.Transact(Settler, call)
	if receipt == nil {
		return common.Hash{}, err
	}
	return receipt.TxHash, err
}

func (c *Chain) settlement(auths []Authorization) (Call, error) {
	if len(auths) == 1 {
		data, err := auths[0].callData()
		return Call{To: &c.network.Token, Data: data}, err
	}
	type batched struct {
		Target   common.Address
		CallData []byte
	}
	calls := make([]batched, len(auths))
	for i, a := range auths {
		data, err := a.callData()
		if err != nil {
			return Call{}, err
		}
		calls[i] = batched{c.network.Token, data}
	}
	data, err := contracts.Batcher.ABI.Pack("tryAggregate", true, calls)
	return Call{To: &batcherAddress, Data: data}, err
}
