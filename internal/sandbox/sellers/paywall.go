package sellers

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/sandbox/wire"
)

const maxRequestBytes = 1 << 20

// Header names, by version of x402.
var (
	paymentHeader    = map[int]string{1: "X-Payment", 2: "Payment-Signature"}
	settlementHeader = map[int]string{1: "X-Payment-Response", 2: "Payment-Response"}
)

// stall is a seller at work in a market.
type stall struct {
	Seller
	market *Market
	ledger *ledger
	usual  Quote
}

func newStall(m *Market, s Seller, book *ledger) *stall {
	usual := Quote{Price: s.Price, PayTo: s.Payee(), Schema: !s.NoSchema && s.Schema != nil}
	return &stall{Seller: s, market: m, ledger: book, usual: usual}
}

func (s *stall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	s.ledger.noteRequest(r, body)
	time.Sleep(s.Delay)

	c := &Call{Request: r, Seller: s.Seller, Quote: s.usual, w: w, stall: s}
	input, onRoute := s.readInput(r, body)
	c.Input = input
	switch link, payment := s.ledger.findLink(r.URL.Path), r.Header.Get(paymentHeader[s.Version]); {
	case err != nil:
		c.Fail(http.StatusBadRequest, err.Error())
	case link != nil:
		c.Input, c.N = link.input, s.ledger.count(&link.visits)
		link.serve(c)
	case !onRoute:
		c.Fail(http.StatusNotFound, "no such route")
	case r.Method != s.Method:
		c.Header().Set("Allow", s.Method)
		c.Fail(http.StatusMethodNotAllowed, "use "+s.Method)
	case payment == "":
		s.unpaid(c)
	default:
		s.paid(c, payment)
	}
}

// readInput gathers the parameters, and reports whether the path is the product's.
func (s *stall) readInput(r *http.Request, body []byte) (Input, bool) {
	in := Input{}
	if s.Method == http.MethodGet {
		for name, values := range r.URL.Query() {
			in[name] = values[0]
		}
	} else if json.Unmarshal(body, &in) != nil || in == nil {
		in = Input{} // as in real middleware, the terms come before any complaint
	}
	want := strings.Split(s.Path, "/")
	got := strings.Split(r.URL.Path, "/")
	if len(want) != len(got) {
		return nil, false
	}
	for i, segment := range want {
		if name, ok := strings.CutPrefix(segment, ":"); ok {
			in[name] = got[i]
		} else if segment != got[i] {
			return nil, false
		}
	}
	return in, true
}

func (s *stall) unpaid(c *Call) {
	c.N = s.ledger.count(&s.ledger.seen.Unpaid)
	if s.Unpaid != nil {
		s.Unpaid(c)
	}
	if !c.answered {
		c.Demand("payment required")
	}
}

func (s *stall) paid(c *Call, header string) {
	began := time.Now()
	if !s.readPayment(c, header) || !s.verify(c) {
		return
	}
	c.verifying = time.Since(began)
	for _, p := range s.Params {
		if p.Required && c.Input[p.Name] == "" {
			c.Fail(http.StatusBadRequest, p.Name+" is required")
			return
		}
	}
	c.N = s.ledger.count(&s.ledger.verified)
	if s.Paid == nil {
		c.Sell()
		return
	}
	s.Paid(c)
}

// readPayment matches the payment with a quote, or answers 402 and is false.
func (s *stall) readPayment(c *Call, header string) bool {
	var payment wire.Payment
	text, err := base64.StdEncoding.DecodeString(header)
	if err == nil {
		err = json.Unmarshal(text, &payment)
	}
	auth, readable := payment.Authorization()
	if err != nil || !readable || payment.Version != s.Version {
		c.Demand("invalid_payload")
		return false
	}
	s.ledger.notePayer(auth.From)
	if quote, ok := s.ledger.quoteFor(auth); ok {
		c.Quote = quote
	}
	c.Payment, c.order = auth, wire.Order{Version: s.Version, Payment: payment, Offer: c.offer()}
	if s.Version == 2 && string(encode(payment.Accepted)) != string(encode(c.order.Offer)) {
		c.Demand("no matching payment requirements")
		return false
	}
	return true
}

// verify asks the facilitator, and answers if the payment is not good.
func (s *stall) verify(c *Call) bool {
	verdict, err := s.market.facilitator.verify(c.order)
	switch {
	case err != nil:
		c.Fail(http.StatusBadGateway, err.Error())
	case !verdict.IsValid:
		c.Demand(verdict.InvalidReason)
	}
	return !c.answered
}
