package capability_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog/capability"
)

var spellings = map[string]string{
	" HTTPS://A.Test.:443 ":              "https://a.test/",
	"http://a.test:080/a/#top":           "http://a.test/a/",
	"https://a.test:80/A":                "https://a.test:80/A",
	"https://a.test:4443/":               "https://a.test:4443/",
	"https://bücher.test/é x":            "https://xn--bcher-kva.test/%C3%A9%20x",
	"https://[2001:DB8:0::1]:443/":       "https://[2001:db8::1]/",
	"https://[::443]/":                   "https://[::443]/",
	"https://a.test/a/./b/../../../c/..": "https://a.test/",
	"https://a.test/a/%2e%2E/b":          "https://a.test/b",
	"https://a.test/%7ea%2fb//c":         "https://a.test/~a%2Fb//c",
	"https://a.test/?b=2&&a=9&b=1&":      "https://a.test/?a=9&b=2&b=1",
	"https://a.test/?q=a+b%26c d&p=100%": "https://a.test/?p=100%25&q=a+b%26c%20d",
	"https://a.test/a?":                  "https://a.test/a",
	"https://a.test/{id}/%7Bday%7D/:x":   "https://a.test/:id/:day/:x",
	"https://a.test/{name}.json":         "https://a.test/%7Bname%7D.json",
}

func TestNormalizeURL(t *testing.T) {
	for raw, want := range spellings {
		if got, err := capability.NormalizeURL(raw); got != want {
			t.Errorf("%q: %q (%v), want %q", raw, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, tt := range []struct{ method, url, says string }{
		{"HEAD", "https://a.test/", "not one of GET"},
		{"", "a.test/tides", "must start with https://"},
		{"", "127.0.0.1:3000/tides", "must start with https://"},
		{"", "localhost:3000/tides", "must start with https://"},
		{"", "ftp://a.test/", "must start with https://"},
		{"", "https:///tides", "and a host"},
		{"", "https://ann:secret@a.test/", "user name or password"},
		{"", "https://a..test/", "not a valid name"},
		{"", "https://a.test:0/", "between 1 and 65535"},
		{"", "https://a.test:65536/", "between 1 and 65535"},
		{"", "https://a.test/\r\nX: y", "not a URL"},
		{"", "https://a.test/" + strings.Repeat("a", 2048), "longer than 2048"},
		{"", "https://a.test/" + strings.Repeat("é", 400), "once escaped"},
	} {
		if _, err := capability.Parse(tt.method, tt.url); err == nil || !strings.Contains(err.Error(), tt.says) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: %v, want %s", tt.url, err, tt.says)
		}
	}
}

func address(t *testing.T, url string) capability.Address {
	a, err := capability.Parse("", url)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestID(t *testing.T) {
	// printf 'GET https://a.test/' | sha256sum
	if id := address(t, "https://A.test").ID(); id != "cap_aff656fa41fc10d7" {
		t.Error(id)
	}
}

func TestSeller(t *testing.T) {
	for url, want := range map[string]string{
		"https://eu.api.example.co.uk:8443/": "example.co.uk",
		"https://api.ann.github.io/":         "ann.github.io",
		"https://github.io/":                 "github.io",
		"http://honest.localhost:8000/":      "honest.localhost",
		"http://192.0.2.1/":                  "192.0.2.1",
		"http://[2001:db8::1]:8000/":         "2001:db8::1",
	} {
		if got := address(t, url).Seller(); got != want {
			t.Errorf("%s: %s, want %s", url, got, want)
		}
	}
}

func TestCovers(t *testing.T) {
	template := address(t, "https://a.test/ports/:id")
	for url, want := range map[string]bool{
		"https://a.test/ports/7?a=1": true, "https://a.test/ports/a%2Fb": true,
		"https://a.test/ports/": false, "https://a.test/ports/7/": false, "https://a.test/Ports/7": false, "http://a.test/ports/7": false,
	} {
		if template.Covers(address(t, url)) != want {
			t.Errorf("%s: want %t", url, want)
		}
	}
}

func TestExpand(t *testing.T) {
	template := address(t, "https://a.test/:port/:day?units=m")
	target, missing := template.Expand(capability.Input{
		Path: map[string]string{"port": "a/b?c#d", "day": ".."}, Query: map[string][]string{"units": {"ft"}, "q": {"a&b=c", "é"}},
	})
	if target != "https://a.test/a%2Fb%3Fc%23d/:day?units=m&q=a%26b%3Dc&q=%C3%A9" || !slices.Equal(missing, []string{"day"}) {
		t.Errorf("%s, missing %v", target, missing)
	}
}

// An id is the hash of a normalised URL, so normalising again must change nothing.
func FuzzNormalizeURL(f *testing.F) {
	for raw := range spellings {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		once, err := capability.NormalizeURL(raw)
		if err != nil {
			return
		}
		if twice, err := capability.NormalizeURL(once); twice != once ||
			strings.ContainsFunc(once, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Errorf("%q became %q and then %q (%v)", raw, once, twice, err)
		}
	})
}
