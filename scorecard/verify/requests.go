package verify

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// request is a stored request. Its header is nil if the bytes are not at hand.
type request struct {
	method, target string
	header         textproto.MIMEHeader
}

func readRequest(stored []byte) (q request) {
	if stored == nil {
		return q
	}
	message := textproto.NewReader(bufio.NewReader(bytes.NewReader(stored)))
	line, _ := message.ReadLine()
	q.method, q.target, _ = strings.Cut(strings.TrimSuffix(line, " HTTP/1.1"), " ")
	q.header, _ = message.ReadMIMEHeader()
	if q.header == nil {
		q.header = textproto.MIMEHeader{}
	}
	return q
}

func (q request) String() string {
	return fmt.Sprintf("%.100q on %.100q", q.method+" "+q.target, q.header.Get("Host"))
}

// isTo is also true of a request that is not at hand, since nothing shows otherwise.
func (q request) isTo(u *url.URL) bool {
	return q.header == nil || u != nil && q.header.Get("Host") == u.Host && q.target == strings.ReplaceAll(u.RequestURI(), " ", "%20")
}

// isFor reports whether the request is for this capability, with any values for its path parameters.
func (q request) isFor(a capability.Address) bool {
	path, query, _ := strings.Cut(q.target, "?")
	_, fixed, _ := strings.Cut(a.URL, "?")
	pairs := strings.Split(query, "&")
	lacksPair := slices.ContainsFunc(strings.Split(fixed, "&"), func(pair string) bool { return pair != "" && !slices.Contains(pairs, pair) })
	scheme, _, _ := strings.Cut(a.URL, "://")
	return q.method == a.Method && !lacksPair && a.Covers(capability.Address{URL: scheme + "://" + q.header.Get("Host") + path})
}

// checkRequests checks what judging takes for granted: that the requests went to this
// capability, or where its answers pointed, and that the settlement pays its offer.
func (r *run) checkRequests(e *entry, transcripts map[string][]byte) error {
	s, o := e.Settlement, e.Offer
	if s != nil && (o == nil || s.Network != o.Network ||
		rails.Fold(s.PayTo) != rails.Fold(o.PayTo) || rails.Fold(s.Asset) != rails.Fold(o.Asset)) {
		return errors.New("its settlement is not in the network, asset and payee of the seller's offer")
	}
	quotedAt, err := r.checkHandshake(e.Observed.Handshake, transcripts)
	a := attempt(e)
	if err != nil || a == nil || len(a.Exchanges) == 0 {
		return err
	}
	paid := readRequest(transcripts[a.Exchanges[0].RequestHash])
	if paid.header == nil {
		return nil
	}
	if paid.method != r.card.Method || quotedAt != nil && !paid.isTo(quotedAt) {
		return fmt.Errorf("its paid request is not to this endpoint, but %s", paid)
	}
	rules, known := judge.Under(e.VerifierVersion)
	if e.payment, err = readPayment(paid.header, e); err != nil || !known || !rules.HasTrails() || len(a.Exchanges) == 1 {
		return err
	}
	if home, _ := url.Parse(a.URL); !paid.isTo(home) {
		return fmt.Errorf("it names %.100q, but its paid request is %s", a.URL, paid)
	}
	return checkFollowed(rules, e.Observed, transcripts)
}

// checkHandshake returns where the unpaid request ended after its redirects, or nil if a transcript is not at hand.
func (r *run) checkHandshake(exchanges []judge.Exchange, transcripts map[string][]byte) (at *url.URL, err error) {
	address := capability.Address{Method: r.card.Method, URL: r.card.URL}
	for i, x := range exchanges {
		q := readRequest(transcripts[x.RequestHash])
		if q.header == nil || i > 0 && transcripts[exchanges[i-1].ResponseHash] == nil {
			return nil, nil
		}
		if i == 0 {
			if at, err = url.Parse(address.Origin() + q.target); err != nil || !q.isFor(address) {
				return nil, fmt.Errorf("its request is not to this endpoint, but %s", q)
			}
			continue
		}
		redirect, _ := transcript.ParseResponse(transcripts[exchanges[i-1].ResponseHash])
		host := at.Host
		if at, err = at.Parse(strings.TrimSpace(redirect.Header.Get("Location"))); err == nil {
			at.Host = host // only a redirect within the origin is followed
		}
		if !q.isTo(at) {
			return nil, fmt.Errorf("no redirect leads to its request %s", q)
		}
	}
	return at, nil
}

// checkFollowed checks that each poll and download went where the answer before it pointed.
func checkFollowed(rules *judge.Rules, o judge.Observation, transcripts map[string][]byte) error {
	if slices.ContainsFunc(o.Evidence(), func(hash string) bool { return transcripts[hash] == nil }) {
		return nil
	}
	purchase, paidOnly := *o.Purchase, *o.Purchase.Attempt
	later := paidOnly.Exchanges[1:]
	paidOnly.Exchanges, purchase.Attempt, o.Purchase = paidOnly.Exchanges[:1], &paidOnly, &purchase
	trail, err := rules.NewTrail(o, func(hash string) ([]byte, error) { return transcripts[hash], nil })
	if err != nil {
		return err
	}
	for _, x := range later {
		q := readRequest(transcripts[x.RequestHash])
		if next, more := trail.Next(); !more || !q.isTo(next.URL) {
			return fmt.Errorf("no answer of the seller's points to its request %s", q)
		}
		reply, _ := transcript.ParseResponse(transcripts[x.ResponseHash])
		trail.Add(x, reply)
	}
	return nil
}
