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
	// DefectCleared has the defect's code, and an empty To.
	DefectCleared Change = "defect_cleared"
	// BandRose has two bands of one tier.
	BandRose Change = "band_rose"
	// BandEarned has UNRATED, and a first grade of A, B or C.
	BandEarned Change = "band_earned"
	// BandLapsed has a band, and UNRATED.
	BandLapsed Change = "band_lapsed"
	// PriceChanged has two amounts in atomic units.
	PriceChanged Change = "price_changed"
	// NetworkDefectAppeared is DefectAppeared for the buyers on one network, where a check that names none lacks the defect.
	NetworkDefectAppeared Change = "network_defect_appeared"
	// NetworkDefectCleared is DefectCleared for such a defect.
	NetworkDefectCleared Change = "network_defect_cleared"
)

// Notice tells a watcher of one change. It is signed with a key whose purpose is
// ForCards, and may be delivered more than once, always with the same NoticeID.
type Notice struct {
	Schema       string `json:"schema"`
	NoticeID     string `json:"notice_id"`
	WatcherID    string `json:"watcher_id"`
	CapabilityID string `json:"capability_id"`
	// Tier and Scorecard, a hash, name the card whose band changed, or else the leading one.
	Tier       *scoring.Tier `json:"tier"`
	Change     Change        `json:"change"`
	From       *string       `json:"from"`
	To         string        `json:"to"`
	ObservedAt time.Time     `json:"observed_at"`
	Scorecard  *string       `json:"scorecard"`
	// ChangeID names the same change in /v1/changes. It is 0 for an endpoint that is not public.
	ChangeID int64  `json:"change_id,omitempty"`
	Method   string `json:"method,omitempty"`
	URL      string `json:"url,omitempty"`
	// Code is the defect's code, or else the same as Change. Says is the change as a sentence.
	Code string `json:"code,omitempty"`
	Says string `json:"says,omitempty"`
	// Network is a CAIP-2 id. It is empty unless the change is one that a check shows only when it names that network.
	Network string `json:"network,omitempty"`
	Signed
}
