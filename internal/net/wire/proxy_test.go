package wire_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/judge"
)

const (
	proxyPassword = "s3cret:@"
	socksOK       = "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"
)

// testProxy speaks one protocol, and gives one reply to every request. It
// connects only to the test's own seller.
type testProxy struct {
	net.Listener
	scheme, reply string
	asked         chan string
}

func startProxy(t *testing.T, scheme, reply string, relay func(p *testProxy, client net.Conn)) *testProxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	p := &testProxy{l, scheme, reply, make(chan string, 9)}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				if p.greet(conn) {
					io.WriteString(conn, reply) //nolint:errcheck // The client reports it.
					relay(p, conn)
				}
			}()
		}
	}()
	return p
}

func (p *testProxy) greet(conn net.Conn) bool {
	if p.scheme == "http" {
		req, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return false
		}
		req.Header["Authorization"] = req.Header["Proxy-Authorization"]
		user, password, _ := req.BasicAuth()
		p.asked <- fmt.Sprint(user, " ", password, " ", req.Host)
		return true
	}
	next := func(n int) []byte {
		b := make([]byte, n)
		_, _ = io.ReadFull(conn, b)
		return b
	}
	if len(next(int(next(2)[1]))) == 0 {
		return false
	}
	fmt.Fprint(conn, "\x05\x02")
	user := next(int(next(2)[1]))
	password := next(int(next(1)[0]))
	fmt.Fprint(conn, "\x01\x00")
	request := next(10)
	p.asked <- fmt.Sprintf("%s %s %s:%d", user, password, net.IP(request[4:8]), int(request[8])<<8|int(request[9]))
	return true
}

func drain(_ *testProxy, client net.Conn) { _, _ = io.Copy(io.Discard, client) }

type loopbackDNS struct{}

func (loopbackDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func (p *testProxy) client(t *testing.T, allow ...netip.Prefix) wire.Client {
	guard := dial.New(allow)
	guard.Resolver = loopbackDNS{}
	err := guard.Through((&url.URL{Scheme: p.scheme, Host: p.Addr().String(), User: url.UserPassword("me", proxyPassword)}).String())
	if err != nil {
		t.Fatal(err)
	}
	return wire.Client{Dial: guard.DialContext}
}

var loopback = netip.MustParsePrefix("127.0.0.0/8")

func proxiedSeller(t *testing.T) (*httptest.Server, wire.Request) {
	seller := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "sold by ", r.Host) }))
	t.Cleanup(seller.Close)
	target, _ := url.Parse(strings.Replace(seller.URL, "127.0.0.1", "example.com", 1) + "/")
	return seller, wire.Request{Method: "GET", URL: target}
}

func TestTheProxyIsAskedForTheVettedAddress(t *testing.T) {
	seller, request := proxiedSeller(t)
	for scheme, reply := range map[string]string{"socks5": socksOK, "http": "HTTP/1.1 200 OK\r\n\r\n"} {
		p := startProxy(t, scheme, reply, func(_ *testProxy, client net.Conn) {
			if server, err := net.Dial("tcp", seller.Listener.Addr().String()); err == nil {
				defer server.Close()
				go io.Copy(client, server) //nolint:errcheck // The client reports it.
				_, _ = io.Copy(server, client)
			}
		})
		if got := p.client(t).Do(t.Context(), request, time.Minute); got.Ending != judge.AddressRefused || len(p.asked) > 0 {
			t.Errorf("%s: a private address ended as %q, and the proxy was asked %d times", scheme, got.Ending, len(p.asked))
		}
		client := p.client(t, loopback)
		client.Roots = x509.NewCertPool()
		client.Roots.AddCert(seller.Certificate())
		got := client.Do(t.Context(), request, time.Minute)
		if got.Ending != judge.Complete || !strings.Contains(string(got.Response), "sold by example.com") {
			t.Fatalf("%s: %q, %v", scheme, got.Response, got.Err)
		}
		if asked, want := <-p.asked, "me "+proxyPassword+" "+seller.Listener.Addr().String(); asked != want {
			t.Errorf("%s: asked for %q, want %q", scheme, asked, want)
		}
	}
}

func TestWhoIsAtFaultBehindAProxy(t *testing.T) {
	_, request := proxiedSeller(t)
	socks := func(code string) string { return socksOK[:1] + code + socksOK[2:] }
	hangUp := func(*testProxy, net.Conn) {}
	die := func(p *testProxy, _ net.Conn) { p.Close() }
	tests := []struct {
		name, scheme, reply string
		then                func(*testProxy, net.Conn)
		want                judge.Ending
	}{
		{"down", "socks5", "", nil, judge.OurFailure},
		{"down", "http", "", nil, judge.OurFailure},
		{"fails", "socks5", socks("\x01"), drain, judge.OurFailure},
		{"forbids", "socks5", socks("\x02"), drain, judge.OurFailure},
		{"has no route", "socks5", socks("\x03"), drain, judge.OurFailure},
		{"hangs up", "socks5", "", hangUp, judge.OurFailure},
		{"dies while relaying", "socks5", socksOK, die, judge.OurFailure},
		{"host unreachable", "socks5", socks("\x04"), drain, judge.Cut},
		{"host refuses", "socks5", socks("\x05"), drain, judge.Cut},
		{"host times out", "socks5", socks("\x06"), drain, judge.Cut},
		{"host hangs up", "socks5", socksOK, hangUp, judge.Cut},
		{"wants a password", "http", "HTTP/1.1 407 No\r\n\r\n", drain, judge.OurFailure},
		{"forbids", "http", "HTTP/1.1 403 No\r\n\r\n", drain, judge.OurFailure},
		{"overloaded", "http", "HTTP/1.1 503 No\r\n\r\n", drain, judge.OurFailure},
		{"silent", "http", "", drain, judge.OurFailure},
		{"dies while relaying", "http", "HTTP/1.1 200 OK\r\n\r\n", die, judge.OurFailure},
		{"bad gateway", "http", "HTTP/1.1 502 No\r\n\r\n", drain, judge.Cut},
		{"host refuses", "http", "HTTP/1.1 503 No\r\nProxy-Status: p; error=connection_refused\r\n\r\n", drain, judge.Cut},
	}
	for _, tt := range tests {
		t.Run(tt.scheme+" "+tt.name, func(t *testing.T) {
			p, timeout := startProxy(t, tt.scheme, tt.reply, tt.then), time.Minute
			if tt.then == nil {
				p.Close()
			}
			if tt.name == "silent" {
				timeout = 50 * time.Millisecond
			}
			got := p.client(t, loopback).Do(t.Context(), request, timeout)
			if got.Ending != tt.want || strings.Contains(got.Err.Error(), "s3cret") {
				t.Errorf("got %q, want %q: %v", got.Ending, tt.want, got.Err)
			}
		})
	}
}

func TestProxySetting(t *testing.T) {
	badProxies := []string{
		"proxy:1080", "socks5h://me:s3cret@proxy:1080", "https://proxy:3128", "socks5://proxy", "http://me:s3cret%zz@proxy:1",
	}
	for _, bad := range badProxies {
		if err := dial.New(nil).Through(bad); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
