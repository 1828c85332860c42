// Package dial connects to strangers' hosts without being led into our own
// network.
//
// A name is resolved once, every address is vetted, and the vetted address
// itself is dialled, so a second answer from DNS has no say.
package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"
)

const connectTimeout = 10 * time.Second

// ErrRefused means that the host has no address that we may connect to.
var ErrRefused = errors.New("private, loopback and link-local addresses are refused unless probe.allow_addresses lists them")

// Anywhere allows every address, for URLs that the user typed.
var Anywhere = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

var guardian = ssrf.New()

// Resolver looks names up. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// ConnectFunc opens a connection to a literal address.
type ConnectFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Guard dials public addresses, and those in Allow.
type Guard struct {
	Allow    []netip.Prefix
	Resolver Resolver
	Connect  ConnectFunc
}

// New returns a guard that uses the machine's resolver and network.
func New(allow []netip.Prefix) *Guard {
	return &Guard{Allow: allow, Resolver: net.DefaultResolver, Connect: new(net.Dialer).DialContext}
}

// DialContext connects to the first permitted address of the host that answers.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addresses, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var first error
	for _, ip := range addresses {
		if !g.permits(ip) {
			continue
		}
		attempt, cancel := context.WithTimeout(ctx, connectTimeout)
		conn, err := g.Connect(attempt, network, net.JoinHostPort(ip.String(), port))
		cancel()
		if err == nil {
			return conn, nil
		}
		if first == nil {
			first = err
		}
	}
	if first == nil {
		return nil, fmt.Errorf("%s: %w", host, ErrRefused)
	}
	return nil, first
}

// resolve lists IPv4 first, since many machines have no route for IPv6.
func (g *Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip.Unmap()}, nil
	}
	// RFC 6761 reserves these names for loopback, whatever DNS says.
	if strings.HasSuffix("."+host, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	addresses, err := g.Resolver.LookupNetIP(ctx, "ip", host)
	for i, ip := range addresses {
		addresses[i] = ip.Unmap()
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addresses, err
}

// IsLoopback reports whether a host is a loopback address, or a name reserved for one. It asks no resolver.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.HasSuffix("."+host, ".localhost")
}

func (g *Guard) permits(ip netip.Addr) bool {
	return guardian.SafeAddr(ip) == nil || slices.ContainsFunc(g.Allow, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// Client returns an HTTP client whose every connection, after a redirect too,
// goes through the guard.
func (g *Guard) Client(timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout:   timeout,
		Transport: &http.Transport{DialContext: g.DialContext, DisableKeepAlives: true},
	}
}
