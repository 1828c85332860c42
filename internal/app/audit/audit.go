// Package audit holds the books against the chain, the rotation rules against
// the receipts, and evidence against its hashes.
//
// It changes nothing, may run beside a daemon, and relies on none of the
// database's constraints, since a restore or a superuser can get round them.
package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
)

// Kind names a kind of difference.
type Kind string

// The kinds of difference.
const (
	UnrecordedOutflow  Kind = "unrecorded_outflow"
	MissingOnChain     Kind = "missing_on_chain"
	ChargedButReleased Kind = "charged_but_released"
	PaymentDiffers     Kind = "payment_differs"
	SpendDiffers       Kind = "spend_differs"
	RefundDiffers      Kind = "refund_differs"

	RestBroken     Kind = "rest_broken"
	SellerRepeated Kind = "seller_repeated"
	OutOfService   Kind = "out_of_service"
	PublishedEarly Kind = "published_early"

	EvidenceDamaged Kind = "evidence_damaged"
	EvidenceMissing Kind = "evidence_missing"
	EntryMissing    Kind = "entry_missing"
	EntryDiffers    Kind = "entry_differs"
)

// Difference is one thing that is not as it should be.
type Difference struct {
	Kind Kind `json:"kind"`
	// Subject is a probe, a transfer, a wallet, a day or a hash.
	Subject string `json:"subject"`
	Says    string `json:"says"`
}

// Books are one network's totals over the blocks that were read.
type Books struct {
	Network   string `json:"network"`
	FromBlock uint64 `json:"from_block"`
	ToBlock   uint64 `json:"to_block"`
	Outflows  int    `json:"outflows"`
	// OnChain is what left the wallets, and Recorded what the database says did.
	OnChain  money.Amount `json:"on_chain"`
	Recorded money.Amount `json:"recorded"`
	// InFlight is the part of OnChain whose receipts are still open.
	InFlight money.Amount `json:"in_flight"`
	// Refunded is what sellers are on record as having sent back, in Refunds transfers.
	Refunded money.Amount `json:"refunded"`
	Refunds  int          `json:"refunds"`
	// Caveat says what the provider left the audit unable to see, if anything.
	Caveat string `json:"caveat,omitempty"`
}

// Report is what an audit found.
type Report struct {
	Networks    []Books      `json:"networks"`
	Receipts    int          `json:"receipts"`
	Evidence    int          `json:"evidence"`
	Differences []Difference `json:"differences"`
	// Unchecked says what could not be read, and why.
	Unchecked []string `json:"unchecked"`
}

// Options say what is audited.
type Options struct {
	DB     *pgxpool.Pool
	Chains pay.Readers
	// Since, if set, is where the reading of the chain begins. Otherwise it
	// begins when the database did.
	Since time.Time
	// Progress, if set, is told of each long step.
	Progress func(string)
}

type audit struct {
	Options
	Report
}

// Run audits. A chain that can't be read is reported as unchecked, and the rest goes on.
func Run(ctx context.Context, o Options) (Report, error) {
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	a := &audit{o, Report{Networks: []Books{}, Differences: []Difference{}, Unchecked: []string{}}}
	for _, check := range []func(context.Context) error{a.chains, a.rules, a.evidence, a.entries} {
		if err := check(ctx); err != nil {
			return Report{}, err
		}
	}
	return a.Report, nil
}

func (a *audit) differs(kind Kind, subject, format string, args ...any) {
	a.Differences = append(a.Differences, Difference{kind, subject, fmt.Sprintf(format, args...)})
}
