// Package runner asks hosts a suite's cases and logs what they answer.
//
// Only a host's own answer counts. A case that the network, our key or a rate
// limit kept from being answered is logged with its status, outside the total.
package runner

import (
	"context"
	"log/slog"
	"math/big"
	"net/http"
	"net/netip"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/net/dial"
)

const (
	timeout = 120 * time.Second
	// atOnce is how many requests one host has in flight.
	atOnce = 4
)

// Runner grades hosts.
type Runner struct {
	Clock clock.Clock
	Log   *slog.Logger
	// Typed reaches URLs that the operator wrote, and Guarded those that strangers did.
	Typed, Guarded *http.Client
	// OpenRouter is the base of its API, which ends in /api/v1.
	OpenRouter string
	Getenv     func(string) string
	// AgentURI reads an ERC-8004 identity's registration URI from its chain.
	AgentURI func(ctx context.Context, chainID uint64, agentID *big.Int) (string, error)
}

// Clients returns a Runner's two clients. Strangers may name the private addresses in allow.
func Clients(allow []netip.Prefix) (typed, guarded *http.Client) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dial.New(dial.Anywhere).DialContext,
		MaxIdleConnsPerHost: 16 * atOnce, IdleConnTimeout: 30 * time.Second,
	}
	return &http.Client{Timeout: timeout, Transport: transport}, dial.New(allow).Client(timeout)
}
