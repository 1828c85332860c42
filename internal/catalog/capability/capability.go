// Package capability names the thing that is graded: a method and a
// normalised URL.
//
// A path segment that starts with a colon, as in /ports/:id, is a parameter
// and makes the URL a route template.
package capability

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// MaxURLBytes is the longest URL accepted.
const MaxURLBytes = 2048

var (
	methods     = []string{"GET", "POST", "PUT", "PATCH", "DELETE"}
	defaultPort = map[string]string{"http": "80", "https": "443"}
	hostNames   = idna.New(idna.MapForLookup(), idna.StrictDomainName(false))
	hostForm    = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	parameter   = regexp.MustCompile(`^(?::([A-Za-z_][\w-]*)|\{([A-Za-z_][\w-]*)\})$`)
	// An escape, or a byte that may not stand bare in a URL.
	escapable = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?]`)
	plain     = regexp.MustCompile(`^[A-Za-z0-9\-._~]$`)
)

// Methods lists the methods that a capability may have, GET first.
func Methods() []string { return slices.Clone(methods) }

// Address is a method and a normalised URL.
type Address struct {
	Method string `json:"method"`
	URL    string `json:"url"`
}

// Parse normalises a method and a URL. An empty method is GET.
func Parse(method, rawURL string) (Address, error) {
	method = strings.ToUpper(strings.TrimSpace(method))
	if method == "" {
		method = "GET"
	}
	if !slices.Contains(methods, method) {
		return Address{}, fmt.Errorf("method %q is not one of %s", method, strings.Join(methods, ", "))
	}
	normal, err := NormalizeURL(rawURL)
	return Address{method, normal}, err
}

// NormalizeURL gives equivalent URLs one spelling, by RFC 3986 section 6: lower
// case scheme and host, no default port, dot segments or fragment, and uniform
// escapes. It also sorts the query by name and writes {id} as :id. A trailing
// slash is kept, since servers may tell it apart.
func NormalizeURL(raw string) (string, error) {
	raw = strings.TrimSpace(raw)
	if len(raw) > MaxURLBytes {
		return "", fmt.Errorf("the URL is longer than %d bytes", MaxURLBytes)
	}
	u, err := url.Parse(raw)
	// Without a scheme, the parser would complain of something else, such as the colon before a port.
	if scheme, _, _ := strings.Cut(raw, "://"); err != nil && defaultPort[strings.ToLower(scheme)] != "" {
		return "", fmt.Errorf("%q is not a URL: %w", raw, errors.Unwrap(err))
	}
	if err != nil || defaultPort[u.Scheme] == "" || u.Hostname() == "" {
		return "", fmt.Errorf("%q is not a full URL: it must start with https:// or http:// and a host", raw)
	}
	if u.User != nil {
		return "", errors.New("the URL holds a user name or password, which would be published: remove it")
	}
	host, err := normalHost(u)
	if err != nil {
		return "", fmt.Errorf("%q: %w", raw, err)
	}
	normal := u.Scheme + "://" + host + normalPath(u) + normalQuery(u.RawQuery)
	if len(normal) > MaxURLBytes {
		return "", fmt.Errorf("the URL is longer than %d bytes once escaped", MaxURLBytes)
	}
	return normal, nil
}

func normalHost(u *url.URL) (string, error) {
	host := strings.TrimSuffix(u.Hostname(), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.WithZone("").String()
	} else if host, err = hostNames.ToASCII(host); err != nil || !utf8.ValidString(u.Host) || !hostForm.MatchString(host) {
		return "", errors.New("the host is not a valid name")
	}
	port := defaultPort[u.Scheme]
	if u.Port() != "" {
		n, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || n == 0 {
			return "", errors.New("the port is not between 1 and 65535")
		}
		port = strconv.FormatUint(n, 10)
	}
	return strings.TrimSuffix(net.JoinHostPort(host, port), ":"+defaultPort[u.Scheme]), nil
}

var braces = strings.NewReplacer("%7B", "{", "%7D", "}")

func normalPath(u *url.URL) string {
	path := u.RawPath
	if path == "" {
		path = u.EscapedPath()
	}
	var kept []string
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, s := range segments {
		s = uniformEscapes(s)
		if m := parameter.FindStringSubmatch(braces.Replace(s)); m != nil {
			s = ":" + m[1] + m[2]
		}
		if s != "." && s != ".." {
			kept = append(kept, s)
			continue
		}
		if s == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

func normalQuery(query string) string {
	pairs := strings.FieldsFunc(uniformEscapes(query), func(r rune) bool { return r == '&' })
	if len(pairs) == 0 {
		return ""
	}
	slices.SortStableFunc(pairs, func(a, b string) int { return strings.Compare(pairName(a), pairName(b)) })
	return "?" + strings.Join(pairs, "&")
}

func pairName(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

func uniformEscapes(s string) string {
	return escapable.ReplaceAllStringFunc(s, func(m string) string {
		if len(m) != 3 || m[0] != '%' {
			return url.PathEscape(m)
		}
		if c, _ := url.PathUnescape(m); plain.MatchString(c) {
			return c
		}
		return strings.ToUpper(m)
	})
}

// ID is "cap_" and the first 16 hex digits of the SHA-256 of the method, a
// space and the URL.
func (a Address) ID() string {
	sum := sha256.Sum256([]byte(a.Method + " " + a.URL))
	return "cap_" + hex.EncodeToString(sum[:8])
}

// split cuts the URL into its origin, its path and its query.
func (a Address) split() (origin, path, query string) {
	rest, query, _ := strings.Cut(a.URL, "?")
	scheme, rest, _ := strings.Cut(rest, "://")
	host, path, _ := strings.Cut(rest, "/")
	return scheme + "://" + host, "/" + path, query
}

// Origin is the scheme, host and port.
func (a Address) Origin() string {
	origin, _, _ := a.split()
	return origin
}

// Path is the URL's path, still escaped.
func (a Address) Path() string {
	_, path, _ := a.split()
	return path
}

// Host is the host name or IP address, without a port.
func (a Address) Host() string {
	_, host, _ := strings.Cut(a.Origin(), "://")
	return (&url.URL{Host: host}).Hostname()
}

// Seller is the registrable domain. An IP address, or a name that is itself a
// public suffix, stands for itself.
func (a Address) Seller() string {
	host := a.Host()
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return domain
	}
	return host
}
