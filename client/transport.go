package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/scorecard"
)

// maxNetworks keeps the questions about one 402 within a batch.
const maxNetworks = 99

// networkName is what Teppi takes as a network. An offer with any other name is judged as one with none.
var networkName = regexp.MustCompile(`^[\w-]{1,64}(:[\w-]{1,64})?$`)

// Transport wraps base, or http.DefaultTransport if that is nil. Put it beneath
// the transport that pays. It returns a *Refusal in place of a 402 that must not
// be paid, and takes out of any other 402 the offers that must not be. Each offer
// is judged by the answer for its own network. Every other response passes
// untouched, and Teppi is not told of it.
//
// A *Refusal means that the request carried no payment. If it did carry one, a
// 402 that must not be paid comes back without its terms.
func (c *Client) Transport(base http.RoundTripper) http.RoundTripper { return c.transport(base, nil) }

func (c *Client) transport(base http.RoundTripper, v *visit) *transport {
	if base == nil {
		base = http.DefaultTransport
	}
	return &transport{c, base, v}
}

type transport struct {
	*Client
	base http.RoundTripper
	// visit is nil except in PayBest.
	visit *visit
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.visit != nil {
		if err := t.visit.send(hostOf(request.URL), carriesPayment(request)); err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, err
		}
	}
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

// carriesPayment takes a header's name in any case, since a payer may write to the map directly.
func carriesPayment(request *http.Request) bool {
	for name, values := range request.Header {
		if (strings.EqualFold(name, "Payment-Signature") || strings.EqualFold(name, "X-Payment")) && strings.Join(values, "") != "" {
			return true
		}
	}
	return false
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

func (t *transport) guard(request *http.Request, response *http.Response) error {
	copies, err := readTerms(response)
	if err != nil {
		return err
	}
	answers, err := t.advise(request, copies)
	if err != nil {
		return err
	}
	if t.visit == nil && !t.o.hasAdvice(answers) {
		return nil
	}
	for _, found := range copies {
		if found.fault != "" {
			return cmp.Or(t.o.judgeSeller(answers[""]), refuse(answers[""], BadTerms, "%s", found.fault))
		}
		if err := t.vet(hostOf(request.URL), answers, found); err != nil {
			return err
		}
	}
	if len(copies) > 0 {
		return nil
	}
	if err := t.o.judgeSeller(answers[""]); err != nil || carriesPayment(request) {
		return err
	}
	return refuse(answers[""], BadTerms, "The 402 has no x402 terms to compare with what Teppi observed.")
}

// advise asks about the request once with no network, and once for each network on offer. It
// returns no answers if Teppi is unreachable and the options let that pass.
func (t *transport) advise(request *http.Request, copies []terms) (advice, error) {
	// The question comes from our own request, never from what the seller calls itself.
	asked := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path, RawPath: request.URL.RawPath}
	if t.o.SendQuery {
		asked.RawQuery = request.URL.RawQuery
	}
	q := scorecard.Question{URL: asked.String(), Method: cmp.Or(request.Method, http.MethodGet)}
	questions := []scorecard.Question{q}
	for _, found := range copies {
		for _, o := range found.offers {
			q.Network = string(o.Network)
			if networkName.MatchString(q.Network) && !slices.Contains(questions, q) {
				questions = append(questions, q)
			}
			if len(questions) > maxNetworks+1 {
				return nil, refuse(nil, BadTerms, "Its offers are on over %d networks.", maxNetworks)
			}
		}
	}
	list, err := t.checkAll(request.Context(), questions)
	switch {
	case errors.Is(err, ErrUntrusted):
		return nil, refuse(nil, Untrusted, "%v", err)
	case errors.Is(err, ErrUnreachable) && t.o.RefuseUnreachable:
		return nil, refuse(nil, Unreachable, "%v", err)
	case errors.Is(err, ErrUnreachable):
		t.o.Log.Warn("letting a 402 through unchecked", "host", asked.Host, "error", err)
	case err != nil:
		return nil, err
	}
	answers := advice{}
	for i := range list {
		answers[questions[i].Network] = &list[i]
	}
	return answers, nil
}

// vet leaves in the terms only the offers that may be paid, since a payer may choose any. If none is left, the error is the first
// offer's refusal.
func (t *transport) vet(host string, answers advice, found terms) error {
	var kept []offer
	var first error
	for _, o := range found.offers {
		err := t.o.judge(answers, o)
		if err == nil && t.visit != nil {
			err = t.visit.admit(host, o)
		}
		if err == nil {
			kept = append(kept, o)
		}
		first = cmp.Or(first, err)
	}
	if len(kept) == 0 {
		return first
	}
	return found.keep(kept)
}
