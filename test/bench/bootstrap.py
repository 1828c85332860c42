"""Argument: seconds. Reads scoring inputs, and prints scipy's cards a second."""
import json
import sys
import time

try:
    import numpy
    from scipy import stats
except ImportError:
    sys.exit(0)

cards = [
    [numpy.array([sample[name] for sample in card["samples"]], dtype=float) for name in ("latency_ms", "price_stability")]
    for card in json.load(sys.stdin)
]
statistics = (lambda x, axis: numpy.quantile(x, 0.905, axis=axis), lambda x, axis: stats.trim_mean(x, 0.05, axis=axis))

began, scored = time.perf_counter(), 0
while time.perf_counter() - began < float(sys.argv[1]):
    for values, statistic in zip(cards[scored % len(cards)], statistics):
        # The percentile method is scipy's fastest.
        stats.bootstrap((values,), statistic, n_resamples=1000, vectorized=True, method="percentile")
    scored += 1
print(scored / (time.perf_counter() - began))
