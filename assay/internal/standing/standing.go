// Package standing reads from the chain how a host stands with the verifiers
// that a reader trusts.
package standing

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/onchain"
)

// Question is what a reader asks, as the registry takes it.
type Question struct {
	Model, Host common.Hash
	// Reference is zero if none was named.
	Reference common.Hash
	Trusted   []common.Address

	modelID string
}

// Parse reads a question as people write it. The reference may be empty.
func Parse(model, host, reference string, verifiers []string) (q Question, err error) {
	model = strings.TrimSpace(model)
	if model == "" {
		return q, errors.New("name the model, such as z-ai/glm-5.3")
	}
	q.Model, q.modelID = grade.ID(model), model
	if q.Host, err = grade.HostKey(strings.TrimSpace(host)); err != nil {
		return q, err
	}
	reference = strings.TrimSpace(reference)
	if reference != "" {
		if q.Reference, err = grade.HostKey(reference); err != nil {
			return q, fmt.Errorf("the reference: %w", err)
		}
	}
	if len(verifiers) == 0 {
		return q, errors.New("name at least one verifier that you trust: the registry takes grades from anyone")
	}
	for i, text := range verifiers {
		address, err := onchain.ParseAddress(strings.TrimSpace(text))
		if err != nil {
			return q, fmt.Errorf("verifier %d: %w", i+1, err)
		}
		q.Trusted = append(q.Trusted, address)
	}
	return q, nil
}

// Standing is the answer. Either grade is nil if no trusted verifier has posted it.
type Standing struct {
	Grade, Reference *grade.Grade
	Verifier         common.Address
	// Found is the reference's name or host key, if FindReference supplied it.
	Found string
}

// Ask reads the newest grades of the host and its reference.
func (q Question) Ask(ctx context.Context, chain *onchain.Client) (s Standing, err error) {
	if s.Grade, s.Verifier, err = Newest(ctx, chain, q.Model, q.Host, q.Trusted...); err == nil && q.Reference != (common.Hash{}) {
		s.Reference, _, err = Newest(ctx, chain, q.Model, q.Reference, q.Trusted...)
	}
	return s, err
}

// Newest is the registry's gradeOf, with nil for no grade.
func Newest(
	ctx context.Context, chain *onchain.Client, model, host common.Hash, trusted ...common.Address,
) (*grade.Grade, common.Address, error) {
	out, err := chain.GradeOf(ctx, model, host, trusted)
	if err != nil || out.By == (common.Address{}) {
		return nil, common.Address{}, err
	}
	g := out.Grade
	return &grade.Grade{
		Model: g.Model, HostKey: g.HostKey, Checks: g.Checks, Passed: g.Passed, Total: g.Total,
		CiLowBps: g.CiLowBps, CiHighBps: g.CiHighBps, RefModel: g.RefModel, Evidence: g.Evidence, T: g.T,
	}, out.By, nil
}

// Record is a grade as the bindings take it.
func Record(g grade.Grade) contracts.Grade {
	return contracts.Grade{
		Model: g.Model, HostKey: g.HostKey, Checks: g.Checks, Passed: g.Passed, Total: g.Total,
		CiLowBps: g.CiLowBps, CiHighBps: g.CiHighBps, RefModel: g.RefModel, Evidence: g.Evidence, T: g.T,
	}
}

// AgentURI reads where an ERC-8004 identity keeps its registration file.
func AgentURI(ctx context.Context, chain *onchain.Client, chainID uint64, agent *big.Int) (string, error) {
	if chainID != chain.ChainID {
		return "", fmt.Errorf("it is on chain %d, but MONAD_RPC_URL serves chain %d; give url=", chainID, chain.ChainID)
	}
	identity, err := chain.Identity(ctx)
	if err != nil {
		return "", err
	}
	return onchain.Read(ctx, chain, identity, contracts.Identity.PackTokenURI(agent), contracts.Identity.UnpackTokenURI)
}
