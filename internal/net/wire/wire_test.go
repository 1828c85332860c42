package wire_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
)

var anywhere = &url.URL{Scheme: "http", Host: "seller.test", Path: "/"}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

// answering is a client whose every connection gets this reply.
func answering(reply io.Reader) wire.Client {
	return wire.Client{Dial: func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			_, _ = http.ReadRequest(bufio.NewReader(theirs))
			_, _ = io.Copy(theirs, reply)
		}()
		return ours, nil
	}}
}

func TestWhatIsStored(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	for _, tt := range []struct {
		name, reply, stored string
		ending              judge.Ending
	}{
		{"framing is removed", ok + "Transfer-Encoding: chunked\r\nX-b: 1\r\n\r\n2\r\nhi\r\n0\r\n\r\n", ok + "X-b: 1\r\n\r\nhi", judge.Complete},
		{"folded framing too", ok + "Transfer-Encoding:\r\n chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", ok + "\r\nhi", judge.Complete},
		{"interim heads are passed over", "HTTP/1.1 103 Early Hints\r\n\r\n" + ok + "\r\nhi", ok + "\r\nhi", judge.Complete},
		{"a short body is kept, and cut", ok + "Content-Length: 9\r\n\r\nhi", ok + "Content-Length: 9\r\n\r\nhi", judge.Cut},
		{"half a head is nothing", ok + "Content-", "", judge.Cut},
		{"another protocol is nothing", "SSH-2.0-OpenSSH\r\n\r\n", "", judge.Cut},
	} {
		got := answering(strings.NewReader(tt.reply)).Do(t.Context(), wire.Request{Method: "GET", URL: anywhere}, time.Minute)
		if string(got.Response) != tt.stored || got.Ending != tt.ending {
			t.Errorf("%s: %s %q (%v)", tt.name, got.Ending, got.Response, got.Err)
		}
	}
}

// A reply that the judge could not parse would leave a charged probe with no entry.
func FuzzWhatIsStoredCanBeParsed(f *testing.F) {
	f.Add("Transfer-Encoding:\r\n\tchunked\r\nA: 1\r\n 2\r\n\r\n0\r\n\r\n")
	f.Add("transfer-encoding: chunked\n \n\n1\r\na\r\n")
	f.Fuzz(func(t *testing.T, rest string) {
		got := answering(strings.NewReader("HTTP/1.1 500 No\r\n"+rest)).Do(t.Context(), wire.Request{Method: "GET", URL: anywhere}, time.Minute)
		if r, err := transcript.ParseResponse(got.Response); got.Response != nil && r.Status != 500 {
			t.Errorf("%q: %v", got.Response, err)
		}
	})
}

func TestAnEndlessReplyStopsAtItsLimit(t *testing.T) {
	for start, most := range map[string]int{"HTTP/1.1 200 OK\r\nX-Long: ": 0, "HTTP/1.1 200 OK\r\n\r\n": transcript.MaxBodyBytes + 19} {
		got := answering(io.MultiReader(strings.NewReader(start), endless('a'))).Do(t.Context(), wire.Request{Method: "GET", URL: anywhere},
			time.Minute)
		if got.Ending != judge.TooLarge || len(got.Response) != most {
			t.Errorf("%q: %s after %d bytes", start, got.Ending, len(got.Response))
		}
	}
}

func TestOurMachinesFailuresAreOurs(t *testing.T) {
	for cause, want := range map[error]judge.Ending{
		syscall.EMFILE: judge.OurFailure, syscall.ENETUNREACH: judge.OurFailure, &net.DNSError{IsTemporary: true}: judge.OurFailure,
		syscall.ECONNREFUSED: judge.Cut, &net.DNSError{IsNotFound: true}: judge.Cut,
	} {
		c := wire.Client{Dial: func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Err: cause}
		}}
		if got := c.Do(t.Context(), wire.Request{Method: "GET", URL: anywhere}, time.Minute); got.Ending != want {
			t.Errorf("%v: %s", cause, got.Ending)
		}
	}
}

func TestAHeaderCannotAddAnother(t *testing.T) {
	if _, err := (wire.Request{Method: "GET", URL: anywhere}).With("x", "1\r\nhost: elsewhere").Bytes(); err == nil {
		t.Error("a line break in a value was sent")
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	target, _ := url.Parse(server.URL)
	c := wire.Client{Dial: new(net.Dialer).DialContext, Roots: x509.NewCertPool()}
	if got := c.Do(t.Context(), wire.Request{Method: "GET", URL: target}, time.Minute); got.Ending != judge.Cut {
		t.Errorf("an unknown authority gave %s", got.Ending)
	}
	c.Roots.AddCert(server.Certificate())
	if got := c.Do(t.Context(), wire.Request{Method: "GET", URL: target}, time.Minute); got.Ending != judge.Complete {
		t.Errorf("a known authority gave %s (%v)", got.Ending, got.Err)
	}
}
