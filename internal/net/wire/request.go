package wire

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Request is one HTTP request.
type Request struct {
	Method  string
	URL     *url.URL
	Headers map[string]string
	Body    string
	// Unpaid marks the first request of a probe. Less of its answer is read, and nothing of a redirect's body.
	Unpaid bool
}

// usual are the headers of Node's fetch, which most buyers use, so that a
// probe does not stand out.
var usual = [][2]string{
	{"accept", "*/*"},
	{"accept-language", "*"},
	{"sec-fetch-mode", "cors"},
	{"user-agent", "node"},
	{"accept-encoding", "gzip, deflate, br"},
}

var framing = []string{"host", "connection", "content-length", "transfer-encoding", "upgrade", "expect", "te"}

// CheckHeader says why a header can't be sent, if it can't.
func CheckHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("header %q holds characters that HTTP does not allow", name)
	}
	if slices.Contains(framing, strings.ToLower(name)) {
		return fmt.Errorf("header %q is set by Teppi itself", name)
	}
	return nil
}

// With returns a copy of the request that has one more header.
func (r Request) With(name, value string) Request {
	headers := map[string]string{name: value}
	for other, v := range r.Headers {
		if !strings.EqualFold(other, name) {
			headers[other] = v
		}
	}
	r.Headers = headers
	return r
}

// HeadersOf reads, from what Bytes wrote, the Headers that it was given.
func HeadersOf(head string) map[string]string {
	headers := map[string]string{}
	for _, line := range strings.Split(head, "\r\n")[1:] {
		name, value, _ := strings.Cut(line, ": ")
		if CheckHeader(name, value) == nil && !slices.Contains(usual, [2]string{name, value}) {
			headers[name] = value
		}
	}
	return headers
}

// Bytes is the request exactly as it is sent and stored.
func (r Request) Bytes() ([]byte, error) {
	var out bytes.Buffer
	line := func(name, value string) { out.WriteString(name + ": " + value + "\r\n") }
	// A seller's Location header may hold a bare space in its query.
	fmt.Fprintf(&out, "%s %s HTTP/1.1\r\n", r.Method, strings.ReplaceAll(r.URL.RequestURI(), " ", "%20"))
	line("host", r.URL.Host)
	line("connection", "keep-alive")
	names := slices.Sorted(maps.Keys(r.Headers))
	for _, name := range names {
		if err := CheckHeader(name, r.Headers[name]); err != nil {
			return nil, err
		}
		line(name, r.Headers[name])
	}
	for _, h := range usual {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, h[0]) }) {
			line(h[0], h[1])
		}
	}
	if r.Body != "" || r.Method != "GET" && r.Method != "DELETE" {
		line("content-length", strconv.Itoa(len(r.Body)))
	}
	out.WriteString("\r\n" + r.Body)
	return out.Bytes(), nil
}
