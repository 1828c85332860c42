package probe

import (
	"context"

	"github.com/teppi/teppi/internal/prober/check"
)

type (
	// Checked is one probe that a person asked for. It sends what the scheduled
	// prober sends, to any address, and needs no database.
	Checked = check.Checked
	// Payer is a person's own means to pay for one check.
	Payer = check.Payer
	// Receipt is what finds a check's payment on the chain.
	Receipt = check.Receipt
)

// ErrNotPaid means that nothing was signed, because of the terms or the limit.
var ErrNotPaid = check.ErrNotPaid

// Check makes the unpaid request. With no method it tries GET and then POST, or
// POST alone if there is a body. An error means that the request is malformed.
func Check(ctx context.Context, method, url, body string) (*Checked, error) {
	return check.URL(ctx, method, url, body, nil)
}
