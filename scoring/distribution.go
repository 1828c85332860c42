package scoring

const (
	trimShare = 0.05
	// p95Share is the 95th percentile of what trimming leaves, less a margin so
	// that rounding error cannot step over an exact hit.
	p95Share = 0.905 - 1e-9
)

// distribution is distinct values in rising order, with the weight on each.
type distribution struct {
	values, weights []float64
	total           float64
}

// mean is the trimmed mean, or the plain one if that is smaller. If trimming
// could raise a mean, a seller could fail one call in twenty for free.
func (d distribution) mean() float64 {
	if len(d.values) == 1 {
		return d.values[0]
	}
	var plain float64
	for i, w := range d.weights {
		plain += float64(w * d.values[i])
	}
	cut := float64(trimShare * d.total)
	trimmed := plain - d.tail(0, +1, cut) - d.tail(len(d.values)-1, -1, cut)
	return max(0, min(1, plain/d.total, trimmed/(d.total-cut-cut)))
}

// tail is the weighted sum of the values in the first cut of weight from one end.
func (d distribution) tail(from, step int, cut float64) (total float64) {
	i := from
	for ; d.weights[i] < cut; i += step {
		total += float64(d.weights[i] * d.values[i])
		cut -= d.weights[i]
	}
	return total + float64(cut*d.values[i])
}

// trimmedP95 is the first value at which the running share of weight reaches
// p95Share. It is found from the top, which is the near end.
func (d distribution) trimmedP95() float64 {
	spare := d.total - float64(p95Share*d.total)
	i := len(d.values) - 1
	for above := d.weights[i]; above <= spare; above += d.weights[i] {
		i--
	}
	return d.values[i]
}
