package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// recorder is a seller that keeps each request as it came off the wire. It serves any payment, and cashes none.
type recorder struct {
	url, terms string

	mu       sync.Mutex
	requests []string
}

// paymentHeader is the one part of a request that must differ, since each payer signs its own.
var paymentHeader = regexp.MustCompile(`(?i)(\r\nx-payment: )[^\r]+`)

func newRecorder(t *testing.T, input string) *recorder {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	s := &recorder{url: "http://" + listener.Addr().String() + "/tides"}
	s.terms = fmt.Sprintf(`{"x402Version":1,"accepts":[{"scheme":"exact","network":"base-sepolia","maxAmountRequired":"1000",
		"resource":%q,"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","payTo":"0x%040d","maxTimeoutSeconds":60,
		"extra":{"name":"USDC","version":"2"},"description":"Tides","outputSchema":{"input":%s}}]}`, s.url, 1, input)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.serve(conn)
		}
	}()
	return s
}

func (s *recorder) serve(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	var raw strings.Builder
	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(conn, &raw)))
	if err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, request.Body) // a short body shows in the comparison
	s.mu.Lock()
	s.requests = append(s.requests, paymentHeader.ReplaceAllString(raw.String(), "${1}PAYMENT"))
	s.mu.Unlock()
	status, body := "402 Payment Required", s.terms
	if request.Header.Get("X-Payment") != "" {
		status, body = "200 OK", `{"high":"06:12"}`
	}
	fmt.Fprintf(conn, "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body)
}

// take returns the requests since it was last called.
func (s *recorder) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

func unusedLoopback() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func (p project) testBytes(t *testing.T, r *rig.Rig) {
	for _, tt := range []struct{ method, input string }{
		{http.MethodGet, `{"method":"GET","queryParams":{"port":"Aldport"}}`},
		{http.MethodPost, `{"method":"POST","bodyType":"json","body":{"port":"Aldport"}}`},
	} {
		t.Run(tt.method, func(t *testing.T) {
			seller := newRecorder(t, tt.input)
			r.Probe(r.AddURL(tt.method, seller.url, catalog.Addition{}))
			probed := seller.take()
			paid := slices.IndexFunc(probed, paymentHeader.MatchString)
			if paid < 1 || !strings.Contains(probed[paid], "Aldport") {
				t.Fatalf("the prober did not pay for the seller's example: %q", probed)
			}

			p.expect(t, 0, "Payable.", "npx", packageName, seller.url, "--method", tt.method)
			if checked := seller.take(); !slices.Equal(checked, probed[:paid]) {
				t.Errorf("it sent\n%q\nand the prober sent\n%q", checked, probed[:paid])
			}
			p.expect(t, 0, "1 passed", installedCommand, seller.url, "--method", tt.method, "--rehearse", unusedLoopback())
			if rehearsed := seller.take(); !slices.Equal(rehearsed, probed[:paid+1]) {
				t.Errorf("with a payment, it sent\n%q\nand the prober sent\n%q", rehearsed, probed[:paid+1])
			}
		})
	}
}
