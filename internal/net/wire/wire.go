// Package wire sends one HTTP/1.1 request on a connection of its own, and keeps
// the bytes.
//
// It writes to the socket itself, because http.Transport may send a request
// again unasked and adds headers that a transcript would not show. Nothing
// here retries, follows a redirect or reuses a connection.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// ErrDenied means that a request was not sent, because Client.Denies names it.
var ErrDenied = errors.New("catalog.deny names the request, so it was not sent")

// Client makes exchanges.
type Client struct {
	Dial dial.ConnectFunc
	// Roots are the trusted authorities; nil means the machine's.
	Roots *x509.CertPool
	// Stalls, if set, makes an exchange our failure when this process stood still during it.
	Stalls *clock.Stalls
	// Denies, if set, names the requests that must not be sent.
	Denies func(method, url string) bool
	// Memory, if set, is where callers get the leases that bound their answers.
	Memory *Memory
}

// Result is one exchange, whole or not.
type Result struct {
	Request []byte
	// Response is nil if no whole head arrived.
	Response []byte
	Started  time.Time
	Elapsed  time.Duration
	Ending   transcript.Ending
	// Err says more about an ending other than transcript.Complete.
	Err error
	// Weight is the memory, in bytes, that working on the answer takes. It is 0 for a small one.
	Weight int64
	// NetworkTested is set by a caller that has already asked whether the ending is our own network's fault.
	NetworkTested bool
}

// Do sends the request at most once, and reads the answer until the timeout.
func (c Client) Do(ctx context.Context, req Request, timeout time.Duration) Result {
	if c.Denies != nil && c.Denies(req.Method, req.URL.String()) {
		return Result{Ending: transcript.OurFailure, Err: ErrDenied}
	}
	request, err := req.Bytes()
	if err != nil {
		return Result{Ending: transcript.OurFailure, Err: err}
	}
	answer := newArrival(ctx, req.Unpaid)
	defer answer.close()
	attempt, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	start := time.Now()
	err = c.exchange(attempt, req.URL, request, answer)
	result := Result{Request: request, Started: start, Elapsed: time.Since(start), Err: err}
	switch {
	case c.Stalls.Since(start):
		result.Ending = transcript.OurFailure
		result.Err = errors.New("this process stood still during the exchange")
	case err == nil:
		result.Ending = transcript.Complete
	case ctx.Err() != nil || ours(err):
		result.Ending = transcript.OurFailure
	case errors.Is(err, dial.ErrRefused):
		result.Ending = transcript.AddressRefused
	case errors.Is(err, transcript.ErrTooLarge):
		result.Ending = transcript.TooLarge
	case attempt.Err() != nil:
		result.Ending = transcript.TimedOut
		result.Err = errors.New("no whole answer within " + timeout.Round(time.Millisecond).String())
	default:
		result.Ending = transcript.Cut
	}
	answer.load(ctx, &result)
	return result
}

func (c Client) exchange(ctx context.Context, target *url.URL, request []byte, answer *arrival) error {
	conn, err := c.Connect(ctx, target)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()
	// A seller may answer and hang up before it has read the body, so a failed
	// write is left for the read to report.
	_, _ = conn.Write(request)
	return answer.read(conn)
}

// Connect opens a connection to the URL's origin, with TLS if it is https.
func (c Client) Connect(ctx context.Context, target *url.URL) (net.Conn, error) {
	secure := target.Scheme == "https"
	port := "80"
	if secure {
		port = "443"
	}
	conn, err := c.Dial(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), port)))
	if err != nil || !secure {
		return conn, err
	}
	secured := tls.Client(conn, &tls.Config{ServerName: target.Hostname(), RootCAs: c.Roots, NextProtos: []string{"http/1.1"}})
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

// ours reports whether an error may come from this machine, its resolver or its proxy.
func ours(err error) bool {
	_, noRoots := errors.AsType[x509.SystemRootsError](err)
	return noRoots || NoRoute(err) ||
		isAny(err, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ENOBUFS, syscall.ENETDOWN, syscall.EACCES, syscall.EPERM,
			dial.ErrProxy, errSpool)
}

// NoRoute reports whether a name could not be looked up, or led to an address that
// this machine can't reach. That is taken as our failure, though a seller can bring
// it about through its DNS.
func NoRoute(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	return isAny(err, syscall.EADDRNOTAVAIL, syscall.EAFNOSUPPORT, syscall.ENETUNREACH)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
