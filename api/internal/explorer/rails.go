package explorer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

var methodWords = map[string]string{
	"eip3009": "exact, by EIP-3009", rails.Permit2: "exact, by Permit2", rails.Upto: "upto, a metered price", rails.Solana: "exact",
}

// describeMethod names a payment method by its x402 scheme.
func describeMethod(method string) string { return cmp.Or(methodWords[method], method) }

// passes says how the calls that were paid one way came out.
func passes(passed, calls int) string {
	if calls == 0 {
		return "not tested"
	}
	return look.Number(passed) + " of " + look.Number(calls) + " passed"
}

// isBrokenInPart reports whether an endpoint has a defect on some network, and can be paid on another. If it has
// a defect for buyers who name no network too, a paid call must have passed on that other network.
func isBrokenInPart(e standings.Endpoint) bool {
	broken := e.BrokenOn()
	return len(broken) > 0 && slices.ContainsFunc(e.Rails, func(r scorecard.Rail) bool {
		return r.PayTo != "" && (r.Passed > 0 || len(e.Defects) == 0) && !slices.Contains(broken, r.Network)
	})
}

func nameNetworks(ids []string) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = look.Network(id)
	}
	return strings.Join(names, " or ")
}

// recountBroken says how the calls ended on the networks where an endpoint has a defect.
func recountBroken(e standings.Endpoint) string {
	var calls, passed int
	for _, r := range e.Rails {
		if slices.Contains(e.BrokenOn(), r.Network) {
			calls += r.Calls
			passed += r.Passed
		}
	}
	if calls == passed {
		return "its offer there has a defect"
	}
	return "it failed " + look.Number(calls-passed) + " of " + look.Count(calls, "paid call") + " there"
}
