package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/pay/chain"
)

// Unrecorded lists the final transfers on one network that were made with an authorization of ours and are not on record.
// It fails unless it could read the chain whole. Teppi makes no other kind of transfer, so those stay for Run to report.
func Unrecorded(ctx context.Context, o Options, network string) ([]chain.Outflow, error) {
	a := &audit{Options: o}
	r, err := a.readNetwork(ctx, network)
	if err != nil {
		return nil, err
	}
	if len(a.Unchecked) > 0 {
		return nil, errors.New(a.Unchecked[0])
	}
	signed := map[authorization]bool{}
	bookedIn := map[common.Hash]bool{}
	for _, p := range r.booked {
		signed[p.authorization()] = true
		bookedIn[common.HexToHash(p.Transaction)] = true
	}
	var unrecorded []chain.Outflow
	for _, f := range r.flows {
		imported, ours := r.imported[f.From]
		if imported && f.Nonce == (common.Hash{}) && !bookedIn[f.Transaction] {
			// It was found as a probe wallet's inflow, which does not show the nonce.
			whole, _, err := o.Chains[network].Transfers(ctx, f.Transaction)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(whole, func(w chain.Outflow) bool { return w.LogIndex == f.LogIndex }); i >= 0 {
				f = whole[i]
			}
		}
		if ours && f.Nonce != (common.Hash{}) && !signed[authorization{f.From, f.Nonce}] {
			unrecorded = append(unrecorded, f)
		}
	}
	return unrecorded, nil
}
