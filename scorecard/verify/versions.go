package verify

import (
	"fmt"
	"time"

	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

// A card is verified under the versions that it and its entries name. When the
// rules change, the old ones move to a package of their own and stay in these
// tables; a frozen record of each version in testdata fails until they do.
var (
	judges = map[string]func(judge.Observation, judge.Source) (judge.Verdict, error){
		judge.Version: judge.Judge,
	}
	scorers = map[string]scorer{
		scoring.WeightsVersion: {scoring.Span, scoring.Score, scoring.TrimmedP95},
	}
)

type scorer struct {
	span  time.Duration
	score func(scoring.Input) (scoring.Figures, error)
	p95   func(time.Time, []scoring.Sample) (float64, bool)
}

func unknownVersion(kind, version string) error {
	return fmt.Errorf("this release does not have %s version %.40q: verify with a newer one", kind, version)
}
