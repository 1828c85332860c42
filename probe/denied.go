package probe

import (
	"context"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/prober/call"
)

// unpaidCaller makes the handshake, which is the only request that may go to a denied route that the operator added by hand.
func (r *run) unpaidCaller() call.Caller {
	caller := r.caller
	caller.Wire.Denies = r.Rules.DeniesFor(r.capability)
	return caller
}

// finishDenied ends a probe that catalog.deny stopped. That is our own choice, so nothing is judged or learned.
func (r *run) finishDenied(ctx context.Context) error {
	r.after = nil
	return r.finishUnpaid(ctx, catalog.Denied)
}
