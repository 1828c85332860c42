package client

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/scorecard"
)

const maxTermsBytes = 4 << 20

var termsHeaders = []string{"Payment-Required", "X-Payment-Required"}

// Transport wraps base, or http.DefaultTransport if that is nil. Put it beneath
// the transport that pays. It returns a *Refusal in place of a 402 that must not
// be paid, and takes out of any other 402 the offers that must not be. Every
// other response passes untouched, and Teppi is not told of it.
//
// A *Refusal means that the request carried no payment. If it did carry one, a
// 402 that must not be paid comes back without its terms.
func (c *Client) Transport(base http.RoundTripper) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return &transport{c, base}
}

type transport struct {
	*Client
	base http.RoundTripper
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusPaymentRequired {
		return response, err
	}
	err = t.guard(request, response)
	if refusal, ok := errors.AsType[*Refusal](err); ok && carriesPayment(request) {
		disarm(response, refusal)
	} else if err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

func carriesPayment(request *http.Request) bool {
	return request.Header.Get("Payment-Signature") != "" || request.Header.Get("X-Payment") != ""
}

// disarm takes the terms out of a 402 that answers a payment. An error in its
// place would claim that nothing was paid, and lose the settlement header.
func disarm(response *http.Response, refusal *Refusal) {
	for _, name := range termsHeaders {
		response.Header.Del(name)
	}
	body, _ := json.Marshal(struct {
		Error string `json:"error"`
	}{"not paying again: " + refusal.Says})
	response.Header.Set("Content-Type", "application/json")
	replaceBody(response, body)
}

func replaceBody(response *http.Response, body []byte) {
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	response.Header.Del("Content-Encoding")
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
}

func (t *transport) guard(request *http.Request, response *http.Response) error {
	// The question comes from our own request, never from what the seller calls itself.
	asked := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path, RawPath: request.URL.RawPath}
	if t.o.SendQuery {
		asked.RawQuery = request.URL.RawQuery
	}
	a, err := t.Check(request.Context(), scorecard.Question{URL: asked.String(), Method: cmp.Or(request.Method, http.MethodGet)})
	switch {
	case errors.Is(err, ErrUntrusted):
		return refuse(nil, Untrusted, "%v", err)
	case errors.Is(err, ErrUnreachable) && t.o.RefuseUnreachable:
		return refuse(nil, Unreachable, "%v", err)
	case errors.Is(err, ErrUnreachable):
		t.o.Log.Warn("letting a 402 through unchecked", "host", asked.Host, "error", err)
		return nil
	case err != nil:
		return err
	}
	if err := t.o.judgeSeller(&a); err != nil || a.Observed.PayTo == nil || a.Observed.Advertised == nil {
		return err
	}
	inHeader, err := vetHeaders(&a, response.Header)
	if err != nil {
		return err
	}
	if err := vetBody(&a, response); !errors.Is(err, errNoTerms) {
		return err
	}
	if !inHeader && !carriesPayment(request) {
		return refuse(&a, BadTerms, "The 402 has no x402 terms to compare with what Teppi observed.")
	}
	return nil
}

func vetHeaders(a *scorecard.Answer, header http.Header) (found bool, err error) {
	for _, name := range termsHeaders {
		for i, value := range header[name] {
			// Sellers also send base64url, and bare JSON.
			terms, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(value, "=")))
			if err != nil {
				terms = []byte(value)
			}
			vetted, err := vet(a, terms)
			if errors.Is(err, errNoTerms) {
				return false, refuse(a, BadTerms, "Its %s header can't be read.", name)
			} else if err != nil {
				return false, err
			}
			found = true
			if !bytes.Equal(vetted, terms) {
				header[name][i] = base64.StdEncoding.EncodeToString(vetted)
			}
		}
	}
	return found, nil
}

// vetBody leaves the body unread and uncompressed.
func vetBody(a *scorecard.Answer, response *http.Response) (err error) {
	var source io.Reader = response.Body
	switch encoding := strings.ToLower(response.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		if source, err = gzip.NewReader(source); err != nil {
			return refuse(a, BadTerms, "The 402's body is not gzip, as it claims.")
		}
	default:
		return refuse(a, BadTerms, "The 402's body is encoded as %.20q: accept only gzip.", encoding)
	}
	body, err := fetch.Read(source, maxTermsBytes)
	if errors.Is(err, fetch.ErrTooLarge) {
		return refuse(a, BadTerms, "The 402's body is over %d bytes.", maxTermsBytes)
	} else if err != nil {
		return err
	}
	vetted, err := vet(a, body)
	if err == nil {
		body = vetted
	}
	replaceBody(response, body)
	return err
}
