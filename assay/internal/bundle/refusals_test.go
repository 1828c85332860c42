package bundle_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/teppi/teppi/assay/internal/bundle"
)

// A quick look, or a run that the cost cap cuts short, has only a few cases of each kind.
func TestErrorsThatFallByChanceAreSeldomARefusal(t *testing.T) {
	const runs = 400
	luck := rand.New(rand.NewPCG(1, 1))
	for _, size := range []struct{ kinds, rounds int }{{10, 3}, {10, 5}, {10, 30}, {2, 3}, {2, 5}, {4, 4}} {
		for _, share := range []float64{0.1, 0.3, 0.5} {
			accused := 0
			for range runs {
				var host, reference []bundle.Line
				for i := range size.kinds * size.rounds {
					line := bundle.Line{Case: fmt.Sprint(i % size.kinds)}
					reference = append(reference, line)
					if luck.Float64() < share {
						line.HTTP = new(400)
					}
					host = append(host, line)
				}
				if len(bundle.Refusals(nil, host, reference)) > 0 {
					accused++
				}
			}
			if accused > runs/100 {
				t.Errorf("%+v with %g refused by chance: accused in %d of %d runs", size, share, accused, runs)
			}
		}
	}
}
