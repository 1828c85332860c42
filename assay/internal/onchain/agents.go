package onchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/contracts"
)

// ID is an agent's id as the contracts take it.
func ID(agent uint64) *big.Int { return new(big.Int).SetUint64(agent) }

// Identity is the ERC-8004 registry that the contracts consult.
func (c *Client) Identity(ctx context.Context) (common.Address, error) {
	// Both contracts have this view.
	return Read(ctx, c, cmp.Or(c.Anchor, c.Verifiers), contracts.Anchor.PackIdentity(), contracts.Anchor.UnpackIdentity)
}

// Owns reports whether an address owns an agent.
func (c *Client) Owns(ctx context.Context, address common.Address, agent uint64) (bool, error) {
	identity, err := c.Identity(ctx)
	if err != nil {
		return false, err
	}
	owner, err := Read(ctx, c, identity, contracts.Identity.PackOwnerOf(ID(agent)), contracts.Identity.UnpackOwnerOf)
	if _, unknownAgent := errors.AsType[*Revert](err); unknownAgent {
		return false, nil
	}
	return owner == address, err
}

// RegisterAgent makes a new ERC-8004 identity, owned by the wallet.
func (c *Client) RegisterAgent(ctx context.Context, owner *Wallet, uri string) (agent uint64, tx common.Hash, err error) {
	identity, err := c.Identity(ctx)
	if err != nil {
		return 0, tx, err
	}
	mined, err := c.Send(ctx, owner, identity, contracts.Identity.PackRegister(uri))
	if err != nil {
		return 0, tx, err
	}
	for _, log := range mined.Logs {
		if event, err := contracts.Identity.UnpackRegisteredEvent(log); err == nil && log.Address == identity && event.AgentId.IsUint64() {
			return event.AgentId.Uint64(), mined.TxHash, nil
		}
	}
	return 0, mined.TxHash, fmt.Errorf("transaction %s names no new agent", mined.TxHash)
}
