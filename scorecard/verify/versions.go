package verify

import (
	"fmt"
	"slices"

	"github.com/teppi/teppi/scoring"
)

// weightsVersions are those that package scoring computes. They differ only in unseen
// samples, which a card of the first version can't have cited.
var weightsVersions = []string{"2026.09.2", scoring.WeightsVersion}

func knowsWeights(version string) bool { return slices.Contains(weightsVersions, version) }

func unknownVersion(kind, version string) error {
	return fmt.Errorf("this release does not have %s version %.40q: verify with a newer one", kind, version)
}
