package evm

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox/contracts"
)

// perTransaction is how many new accounts fit under one transaction's gas cap.
const perTransaction = 400

// Mint gives each address this many atomic units of the token.
func (c *Chain) Mint(amount *big.Int, to ...common.Address) error {
	for group := range slices.Chunk(to, perTransaction) {
		data, err := contracts.Token.ABI.Pack("mint", group, amount)
		if err != nil {
			return err
		}
		if _, err := c.Transact(Treasury, Call{To: &c.network.Token, Data: data}); err != nil {
			return fmt.Errorf("mint %s: %w", amount, err)
		}
	}
	return nil
}

// SendGas gives each address this much ether, in wei.
func (c *Chain) SendGas(wei *big.Int, to ...common.Address) error {
	for group := range slices.Chunk(to, perTransaction) {
		data, err := contracts.Batcher.ABI.Pack("share", group)
		if err != nil {
			return err
		}
		total := new(big.Int).Mul(wei, big.NewInt(int64(len(group))))
		if _, err := c.Transact(Treasury, Call{To: &batcherAddress, Value: total, Data: data}); err != nil {
			return fmt.Errorf("send %s wei: %w", wei, err)
		}
	}
	return nil
}

// Balance is what an address holds of the token at the head.
func (c *Chain) Balance(owner common.Address) (*big.Int, error) {
	return c.readWord(contracts.Token.ABI.Pack("balanceOf", owner))
}

// Spent reports whether the payer's nonce is used or cancelled at the head.
func (c *Chain) Spent(payer common.Address, nonce common.Hash) (bool, error) {
	word, err := c.readWord(contracts.Token.ABI.Pack("authorizationState", payer, nonce))
	return err == nil && word.Sign() != 0, err
}

// readWord calls the token with the results of ABI.Pack.
func (c *Chain) readWord(data []byte, packErr error) (*big.Int, error) {
	if packErr != nil {
		return nil, packErr
	}
	word, err := c.client.CallContract(context.Background(), ethereum.CallMsg{To: &c.network.Token, Data: data}, nil)
	if err != nil {
		return nil, fmt.Errorf("read the token: %w", err)
	}
	return new(big.Int).SetBytes(word), nil
}

// Transfer is one movement of the token. A mint is from the zero address.
type Transfer struct {
	From, To common.Address
	Amount   *big.Int
	Tx       common.Hash
	Block    uint64
}

// Transfers lists every Transfer in the chain's logs, oldest first.
func (c *Chain) Transfers() ([]Transfer, error) {
	logs, err := c.client.FilterLogs(context.Background(), ethereum.FilterQuery{
		Addresses: []common.Address{c.network.Token},
		Topics:    [][]common.Hash{{contracts.Token.ABI.Events["Transfer"].ID}},
	})
	if err != nil {
		return nil, fmt.Errorf("read the token's logs: %w", err)
	}
	transfers := make([]Transfer, len(logs))
	for i, l := range logs {
		transfers[i] = Transfer{
			From:   common.BytesToAddress(l.Topics[1][:]),
			To:     common.BytesToAddress(l.Topics[2][:]),
			Amount: new(big.Int).SetBytes(l.Data),
			Tx:     l.TxHash,
			Block:  l.BlockNumber,
		}
	}
	return transfers, nil
}

// TransfersTo lists the transfers that one address received, oldest first.
func (c *Chain) TransfersTo(payee common.Address) ([]Transfer, error) {
	all, err := c.Transfers()
	return slices.DeleteFunc(all, func(t Transfer) bool { return t.To != payee }), err
}
