package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/teppi/teppi/internal/pay"
)

// Unrecorded lists the final transfers on one network that were made with an authorization of ours and are not on record.
// It fails unless it could read the chain whole. Teppi makes no other kind of transfer, so those stay for Run to report.
func Unrecorded(ctx context.Context, o Options, network string) ([]pay.Transfer, error) {
	o.AllWallets = true
	a := newAudit(o)
	n, err := a.begin(ctx, network)
	var unrecorded []pay.Transfer
	if n != nil {
		err = n.walk(ctx, func(g *group, part pay.Part) (holdings, error) {
			r, err := n.read(ctx, g, part)
			if err != nil {
				return nil, err
			} else if r.Unread != nil {
				return nil, errStopped
			}
			found, err := n.unrecorded(ctx, r)
			unrecorded = append(unrecorded, found...)
			return r.closing(), err
		})
	}
	if err == nil && len(a.Unchecked) > 0 {
		err = errors.New(a.Unchecked[0])
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(unrecorded, pay.Transfer.Compare)
	return unrecorded, nil
}

func (n *network) unrecorded(ctx context.Context, r reading) (found []pay.Transfer, err error) {
	for _, f := range r.Transfers {
		if !n.byAddress[f.From].Ours || !r.group.has(n.answersFor(f.From, f.To)) {
			continue
		}
		if f.ID == "" {
			if f, err = n.Chains[n.id].Identify(ctx, f); err != nil {
				return nil, err
			}
		}
		if f.ID != "" {
			found = append(found, f)
		}
	}
	signed, _, err := n.signed(ctx, r.ledger, found)
	return slices.DeleteFunc(found, func(f pay.Transfer) bool {
		_, known := signed[authorization{f.From, f.ID}]
		return known
	}), err
}
