package watch

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
)

// A place is what a watcher can name in place of a capability id: a host, a host with a port, or a URL with no query.

func placesOf(a capability.Address) []string { return []string{a.Host(), authority(a), route(a)} }

func route(a capability.Address) string { return a.Origin() + a.Path() }

func authority(a capability.Address) string {
	_, hostAndPort, _ := strings.Cut(a.Origin(), "://")
	return hostAndPort
}

// Host is a host in the catalog's spelling.
type Host struct {
	name string
	// withPort is empty unless a port was given that a URL would show.
	withPort string
}

// ParseHost reads a host name or an IP address, with or without a port.
func ParseHost(given string) (Host, error) {
	given = strings.TrimSpace(given)
	a, err := capability.Parse(http.MethodGet, "https://"+strings.TrimSuffix(given, ":80"))
	if err != nil || strings.ContainsAny(given, "/?#@*") {
		return Host{}, fmt.Errorf("%.100q is not a host, such as api.example.com or api.example.com:8443", given)
	}
	h := Host{name: a.Host()}
	if strings.Trim(authority(a), "[]") != h.name {
		h.withPort = authority(a)
	}
	return h, nil
}
