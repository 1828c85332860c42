package caller_test

import (
	"testing"

	"github.com/teppi/teppi/internal/net/caller"
)

func TestTheNetworksOfOneCustomerAreOneSite(t *testing.T) {
	for address, want := range map[string]string{
		"2001:db8:1:2::1": "2001:db8:1::/48", "2001:db8:1:ff::9": "2001:db8:1::/48", "2001:db8:2::1": "2001:db8:2::/48",
		"192.0.2.7": "192.0.2.7",
	} {
		if got := caller.Site(caller.Of(address)); got != want {
			t.Errorf("%s is of the site %s, want %s", address, got, want)
		}
	}
}
