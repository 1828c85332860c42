package install

import (
	"context"
	"errors"
	"fmt"

	"github.com/teppi/teppi/internal/db/instance"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/rules/terms"
)

// Networks checks each configured network's chain id and token, and returns the
// networks whose prices this database holds: the real ones, or the test ones.
//
// An endpoint that is down is no reason not to start. It is checked before its
// first use.
func (in *Installation) Networks(ctx context.Context) ([]string, error) {
	for _, n := range in.Config.Networks() {
		if err := in.Chains[n.Rail.Network].Verify(ctx); errors.Is(err, pay.ErrWrongChain) {
			return nil, fmt.Errorf("%s: %w", n.Key, err)
		} else if err != nil {
			in.Log.Warn("Teppi pays nothing on this network until its RPC provider answers", "key", n.Key, "error", err)
		}
	}
	test, err := in.FixNetworks(ctx)
	if err != nil {
		return nil, err
	}
	var networks []string
	for _, rail := range in.Config.Rails() {
		if rail.Test == test {
			networks = append(networks, rail.Network)
		}
	}
	return networks, nil
}

// FixNetworks reports whether the database is for test networks, and refuses a config that names the other kind.
// It comes before anything that records prices or transfers, so that test money and real money never share a record.
func (in *Installation) FixNetworks(ctx context.Context) (test bool, err error) {
	var configuredTest *bool
	if networks := in.Config.Networks(); len(networks) > 0 {
		configuredTest = &networks[0].Rail.Test
	}
	test, err = instance.FixNetworks(ctx, in.DB, configuredTest)
	if err == nil && configuredTest != nil && *configuredTest != test {
		err = fmt.Errorf("%s: use a separate data_dir and database for it", instance.Mismatch(*configuredTest))
	}
	return test, err
}

// Described returns the networks that the operator has described, as a probe result states them.
func (in *Installation) Described() (described []terms.Network) {
	for _, rail := range in.Config.Rails() {
		if rail.Described {
			described = append(described, terms.Describe(rail))
		}
	}
	return described
}
