package verifier

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/internal/db/postgres"
)

var errNotVerifier = errors.New("is not a registered verifier, or no longer owns its ERC-8004 identity: run `assay register --verifier`")

// Registered says what to do if the wallet has never registered.
func (v *Verifier) Registered(ctx context.Context) error {
	agent, err := v.Chain.VerifierAgent(ctx, v.Wallet.Address)
	if err == nil && agent == 0 {
		return fmt.Errorf("%s %w", v.Wallet.Address, errNotVerifier)
	}
	return err
}

type dueGrade struct {
	ID     int64
	Result bundle.Result
	Signed [][]byte
}

// Post sends every grade that is due, and stops at the first that it cannot. A
// run's reference goes first, since without it a failing host would read pass.
func (v *Verifier) Post(ctx context.Context) error {
	// The transaction only holds the lock: each step must commit by itself.
	return pgx.BeginFunc(ctx, v.DB, func(lock pgx.Tx) error {
		if err := postgres.Lock(ctx, lock, postgres.LockAssayPost.For(v.poster())); err != nil {
			return err
		}
		due, err := postgres.All[dueGrade](ctx, v.DB, `
			SELECT id, result, signed FROM assay_grades WHERE poster = $1 AND state = 'due' ORDER BY id`, v.poster())
		if err != nil {
			return err
		}
		for _, g := range due {
			if err := v.post(ctx, g); err != nil {
				return fmt.Errorf("post the grade of %s: %w", g.Result.Host, v.explain(err))
			}
		}
		return nil
	})
}

func (v *Verifier) post(ctx context.Context, g dueGrade) error {
	var earlier *types.Transaction
	if n := len(g.Signed); n > 0 {
		earlier = new(types.Transaction)
		if err := earlier.UnmarshalBinary(g.Signed[n-1]); err != nil {
			return err
		}
	}
	if settled, err := v.settle(ctx, g, earlier); settled || err != nil {
		return err
	}
	tx, err := v.Chain.Sign(ctx, v.Wallet, v.Chain.Verifiers, contracts.Verifiers.PackPostGrade(standing.Record(g.Result.Grade)), earlier)
	if onchain.Reverted(err, "StaleGrade") {
		// The earlier attempt was mined a moment ago.
		if settled, err := v.settle(ctx, g, earlier); settled || err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	signed, err := tx.MarshalBinary()
	if err != nil {
		return err
	}
	_, err = v.DB.Exec(ctx, `UPDATE assay_grades SET signed = array_remove(signed, $2) || $2::bytea WHERE id = $1`, g.ID, signed)
	if err != nil {
		return err
	}
	if err := v.Chain.Broadcast(ctx, tx); err != nil {
		return err
	}
	if _, err := v.Chain.Wait(ctx, tx.Hash()); err != nil {
		return err
	}
	return v.decide(ctx, g, Posted, tx)
}

// settle decides a grade that needs no further transaction, and reports whether it did.
func (v *Verifier) settle(ctx context.Context, g dueGrade, earlier *types.Transaction) (bool, error) {
	ours := g.Result.Grade
	onChain, _, err := standing.Newest(ctx, v.Chain, ours.Model, ours.HostKey, v.Wallet.Address)
	switch {
	case err != nil:
		return false, err
	case onChain != nil && *onChain == ours:
		if len(g.Signed) > 1 {
			earlier = nil // any one of them may be the one that was mined
		}
		return true, v.decide(ctx, g, Posted, earlier)
	case onChain != nil && onChain.T >= ours.T:
		return true, v.decide(ctx, g, Superseded, nil)
	case v.Clock.Now().Sub(ours.Time()) > grade.Life:
		return true, v.decide(ctx, g, Expired, nil)
	}
	return false, nil
}

func (v *Verifier) decide(ctx context.Context, g dueGrade, state State, tx *types.Transaction) error {
	var hash *string
	if tx != nil {
		hash = new(tx.Hash().Hex())
	}
	_, err := v.DB.Exec(ctx, `UPDATE assay_grades SET state = $2, tx = $3 WHERE id = $1`, g.ID, state, hash)
	return err
}

func (v *Verifier) explain(err error) error {
	switch {
	case onchain.Reverted(err, "NotVerifier"):
		return fmt.Errorf("%s %w", v.Wallet.Address, errNotVerifier)
	case onchain.Reverted(err, "FutureTimestamp"):
		return fmt.Errorf("%w: the chain's newest block is older than the run; check the clock, or try again shortly", err)
	}
	return err
}
