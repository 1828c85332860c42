// Package connect is the one place that knows which package serves which kind of chain.
package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/evmrail"
	"github.com/teppi/teppi/internal/pay/solanarail"
)

// Open prepares a reader for HTTP endpoints, the preferred one first. It makes no call.
func Open(rail rails.Rail, urls []string, clk clock.Clock) (*pay.Reader, error) {
	open := evmrail.Open
	if rail.Family() == rails.SolanaFamily {
		open = solanarail.Open
	}
	opened, err := open(rail, urls, clk)
	if err != nil {
		return nil, err
	}
	return &pay.Reader{Rail: rail, Chain: opened}, nil
}

// OpenVerified is Open for one endpoint, which must answer for the rail's network and token.
func OpenVerified(ctx context.Context, rail rails.Rail, url string, clk clock.Clock) (*pay.Reader, error) {
	reader, err := Open(rail, []string{url}, clk)
	if err != nil {
		return nil, err
	}
	if err := reader.Verify(ctx); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

// Network asks an endpoint which network it serves, and returns the CAIP-2 id.
func Network(ctx context.Context, url string, clk clock.Clock) (string, error) {
	unverified := chain.Dialect{Verify: func(context.Context, chain.Caller) error { return nil }}
	client, err := chain.DialOther(rails.Rail{}, []string{url}, unverified, clk)
	if err != nil {
		return "", errors.New("the RPC URL must start with https:// or http://")
	}
	defer client.Close()
	network, err := evmrail.Network(ctx, client)
	if err != nil {
		if network, notSolana := solanarail.Network(ctx, client); notSolana == nil {
			return network, nil
		}
	}
	return network, err
}

// Detect opens a verified reader for whichever network an endpoint serves. If that is not built in, token
// must be the address of a dollar token on it, whose name, version and decimals are read from the chain.
func Detect(ctx context.Context, url, token string, clk clock.Clock) (*pay.Reader, error) {
	network, err := Network(ctx, url, clk)
	if err != nil {
		return nil, err
	}
	rail, builtIn := rails.Find(network)
	switch {
	case builtIn && token != "" && rails.Fold(token) != rails.Fold(rail.Asset):
		return nil, fmt.Errorf("%w: Teppi pays on %s only in %s", pay.ErrWrongChain, rail.Name, rail.Asset)
	case !builtIn && (token == "" || rails.FamilyOf(network) != rails.EVMFamily):
		return nil, fmt.Errorf("%w: it serves %.60q, which is not built in", pay.ErrWrongChain, network)
	case !builtIn:
		if rail, err = evmrail.Describe(ctx, url, token, clk); err != nil {
			return nil, err
		}
	}
	return OpenVerified(ctx, rail, url, clk)
}

// Address returns the address that a key has on a kind of chain.
func Address(family rails.Family, key pay.Key) (string, error) {
	if family == rails.SolanaFamily {
		return solanarail.Address(key), nil
	}
	return evmrail.Address(key)
}

// ParseKey reads a private key as a person saves it, and tells its kind by its form.
func ParseKey(text string) (key pay.Key, family rails.Family, ok bool) {
	text = strings.Trim(text, "\ufeff \t\r\n")
	if key, ok = evmrail.ParseKey(text); ok {
		return key, rails.EVMFamily, true
	}
	key, ok = solanarail.ParseKey(text)
	return key, rails.SolanaFamily, ok
}

// ReadPayload says which payment an x402 payload holds.
func ReadPayload(payload []byte) (pay.Payment, bool) {
	if p, ok := evmrail.ReadPayload(payload); ok {
		return p, true
	}
	return solanarail.ReadPayload(payload)
}
