// Package audit compares the recorded payments (the "books") with the chain, checks that the receipts keep
// to the budget and to the wallets' rules, and compares stored evidence with its hashes.
//
// It changes nothing in the database, may run beside a daemon, and relies on none
// of the database's constraints, since a restore or a superuser can get round them.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/time/rate"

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
	// Skipped counts the retired wallets whose transfers were not searched for while they were out of use.
	Skipped int `json:"skipped_wallets"`
}

// Report is what an audit found.
type Report struct {
	Networks    []Books      `json:"networks"`
	Receipts    int          `json:"receipts"`
	Evidence    int          `json:"evidence"`
	Differences []Difference `json:"differences"`
	// Unchecked says what could not be read, and why.
	Unchecked []string `json:"unchecked"`
	// Notes say what this run left out on purpose.
	Notes []string `json:"notes"`
}

// Options say what is audited.
type Options struct {
	DB     *pgxpool.Pool
	Chains pay.Readers
	// Since, if set, is where the audit begins. Otherwise it begins when the database did.
	Since time.Time
	// AllWallets has retired wallets searched for in every block.
	AllWallets bool
	// Folder, if set, is where a whole audit keeps its progress until it is complete.
	Folder string
	// Progress, if set, is told of each step, and every few seconds how far the step is.
	Progress func(string)
	// Limits are the defaults, if not set.
	Limits Limits
}

// Limits bound a part of a chain's audit, and so both the memory that it takes and the work that an error can lose.
type Limits struct {
	Wallets, Payments int
	Blocks            uint64
}

// One search of the logs, or one reading of balances, takes in 250 wallets.
var defaultLimits = Limits{Wallets: 250, Payments: 30_000, Blocks: 500_000}

type audit struct {
	Options
	Report
	saved     folder
	sometimes rate.Sometimes
}

func newAudit(o Options) *audit {
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	o.Limits = cmp.Or(o.Limits, defaultLimits)
	a := &audit{
		Options: o, Report: Report{Networks: []Books{}, Differences: []Difference{}, Unchecked: []string{}, Notes: []string{}},
		saved: folder{warn: o.Progress}, sometimes: rate.Sometimes{Interval: 3 * time.Second},
	}
	if a.whole() {
		a.saved.path = o.Folder
	}
	return a
}

// Run audits. A chain that can't be read is reported as unchecked, and the rest goes on.
func Run(ctx context.Context, o Options) (Report, error) {
	a := newAudit(o)
	checks := []func(context.Context) error{a.chains, a.rules, a.allEvidence, a.allEntries}
	if !a.whole() {
		checks = []func(context.Context) error{a.chains, a.rules, a.periodsEvidence}
		a.note("blocks, receipts, probe results and evidence from before %s were not checked", a.Since.UTC().Format(time.DateOnly))
	}
	for _, check := range checks {
		if err := check(ctx); err != nil {
			a.offerResume()
			return Report{}, err
		}
	}
	// A final block stays as it is, but an object in the bucket may not.
	a.saved.remove(bucketFile)
	if len(a.Unchecked) == 0 {
		a.saved.remove("")
	} else {
		a.offerResume()
	}
	return a.Report, nil
}

func (a *audit) offerResume() {
	if a.saved.used {
		a.Progress(fmt.Sprintf("the audit is unfinished: its progress is in %s, and the next run goes on from there", a.saved.path))
	}
}

func (a *audit) whole() bool { return a.Since.IsZero() }

// start is the time from which rows are read, less a margin.
func (a *audit) start(margin time.Duration) pgtype.Timestamptz {
	if a.whole() {
		return earliest
	}
	return pgtype.Timestamptz{Time: a.Since.Add(-margin), Valid: true}
}

// replanned goes before a query's arguments where the best plan depends on them.
const replanned = pgx.QueryExecModeCacheDescribe

// tell says how far a step is, unless something was said a moment ago.
func (a *audit) tell(format string, args ...any) {
	a.sometimes.Do(func() { a.Progress(fmt.Sprintf(format, args...)) })
}

func (a *audit) note(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

func differ(list *[]Difference, kind Kind, subject, format string, args ...any) {
	*list = append(*list, Difference{kind, subject, fmt.Sprintf(format, args...)})
}
