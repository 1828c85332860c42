package scorecard

import (
	"time"

	"github.com/teppi/teppi/scoring"
)

// The formats of what a watcher's receiver is posted.
const (
	ChallengeSchema = "teppi.watch.challenge.v1"
	NoticeSchema    = "teppi.notice.v1"
)

// Challenge asks a receiver whether it wants notices. It agrees by answering
// with a JSON object that has the same challenge.
type Challenge struct {
	Schema    string `json:"schema"`
	Challenge string `json:"challenge"`
}

// Change is what a notice reports.
type Change string

// The changes, and what From and To hold for each.
const (
	// BandFell has two bands of one tier. A first grade of D or F is a fall from UNRATED.
	BandFell Change = "band_fell"
	// DefectAppeared has no From, and the defect's code.
	DefectAppeared Change = "defect_appeared"
	// PayeeChanged has two addresses.
	PayeeChanged Change = "payee_changed"
)

// Notice tells a watcher of one change. It is signed with a key whose purpose is
// ForCards, and may be delivered more than once, always with the same NoticeID.
type Notice struct {
	Schema       string `json:"schema"`
	NoticeID     string `json:"notice_id"`
	WatcherID    string `json:"watcher_id"`
	CapabilityID string `json:"capability_id"`
	// Tier and Scorecard, a hash, name the card that fell, or else the leading one.
	Tier       *scoring.Tier `json:"tier"`
	Change     Change        `json:"change"`
	From       *string       `json:"from"`
	To         string        `json:"to"`
	ObservedAt time.Time     `json:"observed_at"`
	Scorecard  *string       `json:"scorecard"`
	Signed
}
