// Package verifier takes runs to the chain, fairly and once.
//
// A grade below its reference is held, and its host gets a notice and 7 days.
// Until they end, nothing public holds its score or its logs. Only a run begun
// after those days can post it as below. A transaction is stored before it is
// sent, so a crash can delay a grade but not pay for it twice.
package verifier

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// replyTime is how long a host has before a grade below the reference is posted.
	replyTime = 7 * 24 * time.Hour
	// Overdue is the age at which a grade needs the operator's attention.
	Overdue = 5 * 24 * time.Hour
)

// Verifier is one address that posts to one registry.
type Verifier struct {
	DB     *pgxpool.Pool
	Chain  *onchain.Client
	Wallet *onchain.Wallet
	Clock  clock.Clock
	// PublicURL is where the grades page is served.
	PublicURL string
}

// poster keeps apart the grades of several chains or keys in one database.
func (v *Verifier) poster() string {
	return fmt.Sprintf("%d:%s:%s", v.Chain.ChainID, v.Chain.Verifiers, v.Wallet.Address)
}

// State is how far a grade has come.
type State string

// The states.
const (
	Due    State = "due"
	Held   State = "held"
	Posted State = "posted"
	// Superseded grades met a newer one on the chain, and expired ones grew too old to count.
	Superseded State = "superseded"
	Expired    State = "expired"
)

// Grade is a grade on the verifier's record.
type Grade struct {
	ID     int64         `json:"-"`
	Result bundle.Result `json:"grade"`
	State  State         `json:"state"`
	// Tx is nil unless this verifier knows which transaction posted it.
	Tx *string `json:"tx"`
	// NoticeID is set if the host was below its reference.
	NoticeID *int64 `json:"-"`
}

const gradeColumns = `id, result, state, tx, notice_id`

// Grades returns those of one run, named by the hash of its whole bundle.
func (v *Verifier) Grades(ctx context.Context, run common.Hash) ([]Grade, error) {
	return postgres.All[Grade](ctx, v.DB, `
		SELECT `+gradeColumns+` FROM assay_grades WHERE poster = $1 AND evidence = $2 ORDER BY id`, v.poster(), stored(run))
}

// Newest returns the last grade posted for each model and host.
func (v *Verifier) Newest(ctx context.Context) ([]Grade, error) {
	return postgres.All[Grade](ctx, v.DB, `
		SELECT DISTINCT ON (model, host) `+gradeColumns+` FROM assay_grades
		WHERE poster = $1 AND state = 'posted' ORDER BY model, host, at DESC`, v.poster())
}

// URL is the public address of one of the page's paths.
func (v *Verifier) URL(path string) string { return strings.TrimRight(v.PublicURL, "/") + path }
