// Package caller tells an HTTP server who is calling, for its rate limits.
package caller

import (
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// Behind finds a request's address. It believes X-Forwarded-For from these proxies and no others.
func Behind(proxies []netip.Prefix) echo.IPExtractor {
	trusted := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, p := range proxies {
		network := &net.IPNet{IP: p.Masked().Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
		trusted = append(trusted, echo.TrustIPRange(network))
	}
	return echo.ExtractIPFromXFFHeader(trusted...)
}

// Of names what a limit counts as one caller: an IPv4 address, or an IPv6 /64, which one customer holds whole.
func Of(address string) string {
	ip, _ := netip.ParseAddr(address)
	ip = ip.Unmap()
	if ip.Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return ip.String()
}

// Site widens what Of returns to an IPv6 /48, since one customer is often given that many networks.
func Site(caller string) string {
	address, isNetwork := strings.CutSuffix(caller, "/64")
	if !isNetwork {
		return caller
	}
	ip, _ := netip.ParseAddr(address) // Of wrote it
	return netip.PrefixFrom(ip, 48).Masked().String()
}

// RetryAfter writes a wait for the Retry-After header: in seconds, rounded up, and at least one.
func RetryAfter(wait time.Duration) string {
	return strconv.Itoa(max(1, int(math.Ceil(wait.Seconds()))))
}
