package grade_test

import (
	"math/rand/v2"
	"testing"

	"github.com/teppi/teppi/assay/internal/grade"
)

// The scripted hosts' errors show in eight kinds of ten, so 3% and 6% come to these.
func TestLookingAgainCatchesSmallLossesAndFewEquals(t *testing.T) {
	const runs = 4000
	random := rand.New(rand.NewPCG(1, 2))
	accused := func(hostErrs, referenceErrs float64) (count int) {
		for range runs {
			var host, reference grade.Grade
			for n := uint32(300); host.Total < 2000 && (n == 300 || host.InDoubt(reference)); n = min(2*n, 2000) {
				for ; host.Total < n; host.Total++ {
					if random.Float64() >= hostErrs {
						host.Passed++
					}
					if random.Float64() >= referenceErrs {
						reference.Passed++
					}
				}
				host, reference = grade.Counted(host.Passed, n), grade.Counted(reference.Passed, n)
			}
			if host.Below(reference) {
				count++
			}
		}
		return count
	}
	if caught := accused(0.048, 0.024); caught < runs*80/100 {
		t.Errorf("a host that errs twice as often was caught in %d of %d runs", caught, runs)
	}
	for _, errs := range []float64{0.005, 0.024, 0.1, 0.4} {
		if wrongly := accused(errs, errs); wrongly > runs/100 {
			t.Errorf("where both err on %g, the host was accused in %d of %d runs", errs, wrongly, runs)
		}
	}
}
