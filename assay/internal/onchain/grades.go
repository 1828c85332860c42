package onchain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/teppi/teppi/assay/internal/contracts"
)

// RegisterVerifier lets the wallet post grades as an agent that it owns.
func (c *Client) RegisterVerifier(ctx context.Context, owner *Wallet, agent uint64) (*types.Receipt, error) {
	return c.Send(ctx, owner, c.Verifiers, contracts.Verifiers.PackRegisterVerifier(ID(agent)))
}

// VerifierAgent is the agent that an address posts as, or zero.
func (c *Client) VerifierAgent(ctx context.Context, verifier common.Address) (uint64, error) {
	agent, err := Read(ctx, c, c.Verifiers, contracts.Verifiers.PackVerifierAgentId(verifier), contracts.Verifiers.UnpackVerifierAgentId)
	if err != nil {
		return 0, err
	}
	return agent.Uint64(), nil
}

// PostGrade posts a grade and waits until it is mined.
func (c *Client) PostGrade(ctx context.Context, verifier *Wallet, grade contracts.Grade) (*types.Receipt, error) {
	return c.Send(ctx, verifier, c.Verifiers, contracts.Verifiers.PackPostGrade(grade))
}

// GradeOf is the newest grade among the trusted verifiers. By is zero if there is none.
func (c *Client) GradeOf(ctx context.Context, model, hostKey common.Hash, trusted []common.Address) (contracts.GradeOfOutput, error) {
	return Read(ctx, c, c.Verifiers, contracts.Verifiers.PackGradeOf(model, hostKey, trusted), contracts.Verifiers.UnpackGradeOf)
}
