package audit

import (
	"context"
	"errors"

	"github.com/teppi/teppi/internal/pay"
)

// Unrecorded lists the final transfers on one network that were made with an authorization of ours and are not on record.
// It fails unless it could read the chain whole. Teppi makes no other kind of transfer, so those stay for Run to report.
func Unrecorded(ctx context.Context, o Options, network string) ([]pay.Transfer, error) {
	a := &audit{Options: o}
	r, err := a.readNetwork(ctx, network)
	if err != nil {
		return nil, err
	}
	if len(a.Unchecked) > 0 {
		return nil, errors.New(a.Unchecked[0])
	}
	signed := map[authorization]bool{}
	for _, p := range r.booked {
		signed[p.authorization()] = true
	}
	var unrecorded []pay.Transfer
	for _, f := range r.flows {
		_, ours := r.imported[f.From]
		if ours && f.ID == "" {
			if f, err = o.Chains[network].Identify(ctx, f); err != nil {
				return nil, err
			}
		}
		if ours && f.ID != "" && !signed[authorization{f.From, f.ID}] {
			unrecorded = append(unrecorded, f)
		}
	}
	return unrecorded, nil
}
