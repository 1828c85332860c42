package scorecard

import (
	"time"

	"github.com/teppi/teppi/scoring"
)

// SnapshotSchema names the format of a Snapshot.
const SnapshotSchema = "teppi.snapshot.v1"

// MaxSnapshotBytes is the most that a client need decompress. It should refuse a file that holds more.
const MaxSnapshotBytes = 256 << 20

// Snapshot is what /v1/check would say of every public capability, for a client that checks without asking.
//
// GET /v1/snapshot serves a gzip file, as application/gzip with no Content-Encoding. Decompressed, its first line is a Signed, as
// JSON. Every byte after that line's "\n" is the Snapshot, as JSON. The signature is over exactly those bytes, with no canonical
// form, by a key whose purpose is ForChecks.
//
// To check a request, a client normalises its URL as for a capability id, and takes the best match among Capabilities:
//
//  1. A capability is a candidate if it has the request's method (HEAD is GET, and no method is any), scheme, host and port, and
//     its path is the same or is a template that covers it. A template has as many segments, and each is the same, or is a
//     parameter such as ":id" where the request's is not empty.
//  2. The best has the request's very URL, query included. Next comes one that is neither retired nor delisted; then the earlier
//     of GET, POST, PUT, PATCH and DELETE; then the same path, and then the template with the fewest segments that start with a
//     colon; then by status, in the order active, paused, delisted, retired; then the lowest ID.
//
// Unless that match has Passed, the client then matches the URL's other spellings in turn, each with the same query and method: the
// same scheme and then the other, each with the path as it is, with no slash at its end, and with one. The first whose match has
// the defect not_delivering or kept_money, for the network asked about, adds those two to the request's defects.
type Snapshot struct {
	Schema string `json:"schema"`
	// IssuedAt never goes back, so a client refuses a file that is older than one it has seen. It refuses any from ExpiresAt on.
	IssuedAt  time.Time `json:"issued_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// Networks gives the CAIP-2 id for each short name of x402 v1. Any other name stands for itself.
	Networks map[string]string `json:"networks"`
	// Says has a sentence for each code of a defect or a warning in Capabilities.
	Says         map[string]string    `json:"says"`
	Capabilities []SnapshotCapability `json:"capabilities"`
}

// SnapshotCapability is one capability's advice. A field that an Answer has too means the same. Empty and false ones are left out.
type SnapshotCapability struct {
	ID     string `json:"id"`
	Method string `json:"method"`
	// URL is normalised, and may be a template.
	URL string `json:"url"`
	// Status is "paused", "retired" or "delisted", or empty for an active capability.
	Status string `json:"status,omitempty"`

	// Tier is empty, and Band is UNRATED, if there is no card.
	Band   scoring.Band `json:"band"`
	Tier   scoring.Tier `json:"tier,omitempty"`
	Stale  bool         `json:"stale,omitempty"`
	Unseen bool         `json:"unseen,omitempty"`
	// Passed means that it has passed a paid call in the last 90 days, and so takes no defect from another spelling.
	Passed bool `json:"passed,omitempty"`

	// Defects are the codes for a question that names no network. A question that names one gets the defects of that network's
	// Rails: of those on offer or, if none is, of the rest. If no rail is on that network, it gets DefectsElsewhere.
	Defects          []string `json:"defects,omitempty"`
	DefectsElsewhere []string `json:"defects_elsewhere,omitempty"`
	// Warnings are the codes for a question that names no network and no payee.
	Warnings   []string `json:"warnings,omitempty"`
	PaidPayees []string `json:"paid_payees,omitempty"`
	// Rails are in an Answer's order, so the observed offer is the first that has a PayTo, on the network if one is named.
	Rails []SnapshotRail `json:"rails,omitempty"`
}

// SnapshotRail is a Rail without its counts, and with the codes of its defects.
type SnapshotRail struct {
	RailOffer
	Defects []string `json:"defects,omitempty"`
}
