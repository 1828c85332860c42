package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/receipt"
)

// Verify makes receipt.Verify's checks and then, if config has an RPC, asks the
// chain three more: anchored, hostKey and cosigned. An error means that the
// chain could not be asked, and comes with the checks made without it.
//
// Anyone can deploy a contract that agrees with them. So the one asked is the
// config's or else the published one, and only on a chain with neither, the file's.
func Verify(ctx context.Context, s receipt.Saved, config onchain.Config) (receipt.Checks, error) {
	checks := receipt.Verify(s)
	skip := func(why string) receipt.Checks {
		for _, name := range []string{"anchored", "hostKey", "cosigned"} {
			checks = append(checks, receipt.Check{Name: name, Result: receipt.Skipped, Detail: why})
		}
		return checks
	}
	if config.RPC == "" {
		return skip("needs an RPC"), nil
	}
	if !checks.OK() {
		return skip("an earlier check failed"), nil
	}
	online, err := askChain(ctx, s, config)
	if err != nil {
		return skip("the chain could not be asked"), err
	}
	return append(checks, online...), nil
}

// inquiry is one receipt before one contract.
type inquiry struct {
	chain      *onchain.Client
	saved      receipt.Saved
	receipt    receipt.Receipt
	agent      uint64
	caveat     string // on where the contract's address came from
	anchoredAt uint64 // zero until the anchor is confirmed
}

func askChain(ctx context.Context, s receipt.Saved, config onchain.Config) (checks receipt.Checks, err error) {
	q := &inquiry{saved: s}
	if q.receipt, err = receipt.Decode(s.JWS); err != nil {
		return nil, err
	}
	if config.ChainID, q.agent, err = q.receipt.Body.Host.Agent(); err != nil {
		return nil, err
	}
	if cmp.Or(config.Anchor, onchain.Published(config.ChainID).Anchor) == (common.Address{}) {
		if s.Anchor == nil {
			return nil, fmt.Errorf("no ReceiptAnchor is known on chain %d: set ANCHOR_ADDRESS", config.ChainID)
		}
		config.Anchor = s.Anchor.Contract
		q.caveat = ", which only this file vouches for: set ANCHOR_ADDRESS to the one you trust"
	}
	if q.chain, err = onchain.Dial(ctx, config); err != nil {
		return nil, err
	}
	defer q.chain.Close()
	for _, c := range []struct {
		name string
		run  func(context.Context) (receipt.Result, string, error)
	}{{"anchored", q.anchored}, {"hostKey", q.hostKey}, {"cosigned", q.cosigned}} {
		result, detail, err := c.run(ctx)
		if errors.Is(err, onchain.ErrNoContract) && q.caveat != "" {
			result, detail = receipt.Fail, err.Error()
		} else if err != nil {
			return nil, err
		}
		checks = append(checks, receipt.Check{Name: c.name, Result: result, Detail: detail})
	}
	return checks, nil
}

func (q *inquiry) anchored(ctx context.Context) (_ receipt.Result, _ string, err error) {
	a := q.saved.Anchor
	if a == nil {
		return receipt.Skipped, "no anchor is given", nil
	}
	if a.Contract != q.chain.Anchor {
		return receipt.Fail, fmt.Sprintf("the file names contract %s, but this chain's is %s", a.Contract, q.chain.Anchor), nil
	}
	q.anchoredAt, err = q.chain.AnchoredAt(ctx, q.agent, a.Root, rpc.LatestBlockNumber)
	if q.anchoredAt == 0 {
		return receipt.Fail, fmt.Sprintf("agent %d has not anchored this root", q.agent), err
	}
	return receipt.Pass, fmt.Sprintf("at %s in %s%s", time.Unix(int64(q.anchoredAt), 0).UTC().Format(time.RFC3339), a.Contract, q.caveat), nil
}

// hostKey ties the file's key, which anyone could have made, to the agent.
func (q *inquiry) hostKey(ctx context.Context) (receipt.Result, string, error) {
	kid := q.receipt.Body.Host.KeyID
	signer, err := q.saved.JWKS.Find(kid)
	if err != nil {
		return "", "", err
	}
	key, err := hostkey.PublicOf(signer)
	if err != nil {
		return "", "", err
	}
	qx, qy, err := q.chain.HostKey(ctx, q.agent)
	switch {
	case err != nil:
		return "", "", err
	case qx == key.Qx && qy == key.Qy:
		return receipt.Pass, "the signing key is the agent's present key", nil
	case q.anchoredAt == 0:
		return receipt.Fail, "the signing key is not the agent's present key, and no anchor vouches for it", nil
	case key.ID == kid:
		return receipt.Pass, "the agent anchored this receipt, which names the signing key by its thumbprint", nil
	}
	anchoring, err := q.chain.FindAnchoring(ctx, q.agent, q.saved.Anchor.Root, q.anchoredAt)
	if anchoring.KeyHash != key.Hash() {
		return receipt.Fail, "the signing key is neither the agent's present key nor the one that anchored the batch", err
	}
	return receipt.Pass, "the signing key was the agent's when it anchored the batch", nil
}

func (q *inquiry) cosigned(ctx context.Context) (receipt.Result, string, error) {
	cosigner := q.receipt.Body.Req.Cosigner
	if cosigner == nil {
		return receipt.Skipped, "the receipt names no co-signer", nil
	}
	if q.saved.Anchor == nil {
		return receipt.Skipped, "only an anchored receipt can be co-signed", nil
	}
	if signed, err := q.chain.Cosigned(ctx, q.receipt.Hash, *cosigner); !signed {
		return receipt.Fail, fmt.Sprintf("%s, whom the receipt names, has not co-signed it", cosigner), err
	}
	return receipt.Pass, "by " + cosigner.Hex(), nil
}
