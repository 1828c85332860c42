// Package grade holds a grade as the registry stores it, and the rules that
// turn counts into an interval and an interval into a status.
package grade

import (
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/scoring"
)

// Grade is the registry's record, field for field.
type Grade struct {
	Model     common.Hash `json:"model"`
	HostKey   common.Hash `json:"hostKey"`
	Checks    common.Hash `json:"checks"`
	Passed    uint32      `json:"passed"`
	Total     uint32      `json:"total"`
	CiLowBps  uint16      `json:"ciLowBps"`
	CiHighBps uint16      `json:"ciHighBps"`
	RefModel  common.Hash `json:"refModel"`
	Evidence  common.Hash `json:"evidence"`
	T         uint64      `json:"t"`
}

// Time is when the run behind the grade began.
func (g Grade) Time() time.Time { return time.Unix(int64(g.T), 0).UTC() }

// Below reports whether g's best case is under the reference's worst.
func (g Grade) Below(reference Grade) bool { return g.CiHighBps < reference.CiLowBps }

// ID is how the registry names a model, a host, a suite or a reference.
func ID(name string) common.Hash { return crypto.Keccak256Hash([]byte(name)) }

var (
	rawKey   = regexp.MustCompile(`^0x[0-9a-fA-F]{64}$`)
	hostName = regexp.MustCompile(`^(erc8004:[1-9][0-9]*:(0|[1-9][0-9]*)|(openrouter|direct):[[:graph:]]+)$`)
)

// IsHostName reports whether name is one of the three ways to name a host.
func IsHostName(name string) bool { return hostName.MatchString(name) }

// HostKey returns the key under which a host is graded. A name is hashed
// exactly as written, and a key is taken as it is.
func HostKey(host string) (common.Hash, error) {
	switch {
	case rawKey.MatchString(host):
		return common.HexToHash(host), nil
	case IsHostName(host):
		return ID(host), nil
	}
	return common.Hash{}, fmt.Errorf(
		"%q is not a host: write erc8004:<chainId>:<agentId>, openrouter:<tag>, direct:<host> or a 0x host key", host)
}

// Interval is the 95% Wilson interval in basis points, rounded outwards.
func Interval(passed, total uint32) (low, high uint16) {
	if total == 0 {
		return 0, 10000
	}
	// Assay fixes z at 1.96, and scoring uses the exact percentile. The
	// interval depends on z only through z²/n, so scaling n converts it.
	const scale = (1.959963984540054 / 1.96) * (1.959963984540054 / 1.96)
	lower, upper := scoring.Wilson(float64(passed)/float64(total), float64(total)*scale)
	return uint16(math.Floor(basisPoints(lower))), uint16(math.Ceil(basisPoints(upper)))
}

// basisPoints keeps nine decimals, so that rounding error cannot move a whole
// number to its neighbour.
func basisPoints(share float64) float64 { return math.Round(share*1e13) / 1e9 }

// Percent writes basis points for a person.
func Percent(bps uint16) string { return fmt.Sprintf("%d.%02d%%", bps/100, bps%100) }
