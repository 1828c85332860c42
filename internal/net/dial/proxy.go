package dial

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"time"

	"golang.org/x/net/proxy"
)

// ErrProxy means that our own proxy is down or would not carry the connection,
// which says nothing about the host beyond it.
var ErrProxy = errors.New("probe.proxy failed")

const largestProxyReply = 16 << 10

var (
	// socksBlamesHost matches the replies of RFC 1928 that are about the host
	// itself, as x/net words them.
	socksBlamesHost = regexp.MustCompile(`unknown error (connection refused|host unreachable|TTL expired)$`)
	// headerBlamesHost matches what RFC 9209 and Squid add to a 503, which may
	// otherwise mean that the proxy is overloaded.
	headerBlamesHost = regexp.MustCompile(`error=(connection_refused|connection_timeout|destination_unavailable)|ERR_CONNECT_FAIL`)
)

// Through makes the guard reach every host through a socks5:// or http:// proxy,
// or changes nothing if the URL is empty. Names are still resolved and vetted
// here, and the proxy is asked for the literal address. The proxy's own address
// is the operator's word, and is not vetted.
func (g *Guard) Through(proxyURL string) error {
	if proxyURL == "" {
		return nil
	}
	u, err := url.Parse(proxyURL)
	if err != nil || u.Scheme != "socks5" && u.Scheme != "http" || u.Hostname() == "" || u.Port() == "" {
		// The value is left out: it may hold a password.
		return errors.New(`probe.proxy must look like "socks5://host:1080" or "http://host:3128", ` +
			`with "user:password@" before the host if need be`)
	}
	g.Connect = relay{u, g.Connect}.connect
	return nil
}

type relay struct {
	url    *url.URL
	direct ConnectFunc
}

func (r relay) failed(err error) error { return fmt.Errorf("%w (%s): %w", ErrProxy, r.url.Host, err) }

func (r relay) connect(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := r.direct(ctx, network, r.url.Host)
	if err != nil {
		return nil, r.failed(err)
	}
	t := &tunnel{Conn: conn, relay: r}
	open := t.openHTTP
	if r.url.Scheme == "socks5" {
		open = t.openSOCKS
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	err = open(address)
	if !stop() && err == nil {
		err = r.failed(ctx.Err())
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	t.open = true
	return t, nil
}

// tunnel is a connection to the proxy that becomes one to the host.
type tunnel struct {
	net.Conn
	relay relay
	// heard is set once the proxy has said anything, and open once it relays.
	heard, open bool
}

// Read tells a host that hangs up from a proxy that has died under us.
func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	if !t.open {
		t.heard = t.heard || n > 0
		return n, err
	}
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
		return n, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	again, down := t.relay.direct(ctx, "tcp", t.relay.url.Host)
	if down != nil {
		return n, t.relay.failed(down)
	}
	again.Close()
	return n, err
}

// Dial hands the library the connection that we have.
func (t *tunnel) Dial(string, string) (net.Conn, error) { return t, nil }

func (t *tunnel) openSOCKS(address string) error {
	dialer, err := proxy.FromURL(t.relay.url, t)
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	// A proxy that greeted us and then fell silent is waiting for the host.
	if err == nil || socksBlamesHost.MatchString(err.Error()) || t.heard && errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return t.relay.failed(err)
}

func (t *tunnel) openHTTP(address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": nil}}
	if user := t.relay.url.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(t.Conn); err != nil {
		return t.relay.failed(err)
	}
	// In HTTP and TLS the client speaks first, so the buffer takes nothing of the host's.
	//nolint:bodyclose // The body is the tunnel.
	resp, err := http.ReadResponse(bufio.NewReader(io.LimitReader(t.Conn, largestProxyReply)), req)
	if err != nil {
		return t.relay.failed(err)
	}
	refusal := fmt.Errorf("the proxy answered %d when asked for %s", resp.StatusCode, address)
	switch {
	case resp.StatusCode/100 == 2:
		return nil
	case resp.StatusCode == http.StatusBadGateway, resp.StatusCode == http.StatusGatewayTimeout,
		headerBlamesHost.MatchString(cmp.Or(resp.Header.Get("Proxy-Status"), resp.Header.Get("X-Squid-Error"))):
		return refusal
	}
	return t.relay.failed(refusal)
}
