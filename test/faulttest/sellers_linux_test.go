package faulttest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/sandbox/wire"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

// A seller's character.
const (
	honest  = "honest"
	thief   = "thief"
	tooDear = "too-dear"
	// flaky fails every other paid call and refunds it, which keeps follow-ups coming.
	flaky = "flaky"
	// slow answers first, and charges half a minute later.
	slow = "slow"
)

const (
	validity = 300 // seconds
	// saleHeader ties an answer to its sale.
	saleHeader = "X-Sale"
)

type seller struct {
	name, character string
	rails           []rail
	version         int
	price           int64
	evmPayee        evm.Account
	solanaPayee     solanatest.Account
	calls           atomic.Int64
}

// newSeller makes the first four special, and then one of each character for each rail.
func (w *world) newSeller(i int) *seller {
	// Prices differ by single units, so that a payment booked to the wrong probe shows.
	s := &seller{character: honest, rails: allRails[i%4 : i%4+1], version: 2, price: price - int64(i)}
	switch i / 4 {
	case 0:
		s.rails, s.character = allRails, []string{thief, tooDear, honest, honest}[i]
		// The third one's second call in a day is over its budget.
		s.price = []int64{price, perCall + 1, perCall, s.price}[i]
	case 1:
		s.character = flaky
	case 2:
		s.character = slow
	case 3:
		if r := s.rails[0]; r == eip3009Rail || r == solanaRail {
			s.version = 1
		}
	}
	s.name = fmt.Sprint(s.character, "-", i)
	s.evmPayee, s.solanaPayee = evm.NamedAccount(s.name), w.solana.Account(s.name)
	return s
}

func (s *seller) payee(network string) string {
	if network == solanaNetwork {
		return s.solanaPayee.Address
	}
	return lower(s.evmPayee.Address)
}

// sale is a payment as a seller saw it.
type sale struct {
	cheque
	id     string
	seller *seller
	buyer  *process
	// drawnAt is when the buyer asked for the terms.
	drawnAt time.Time
	// prompt is set if it came before the clock moved on, and survived if its
	// buyer was still alive when the clock did.
	prompt, survived bool
	// paused is set if the buyer was stopped while it waited for this answer.
	paused bool
	// failed is set if the seller chose not to deliver, and refused if the chain would not take the payment.
	failed, refused bool
	// charge and refund are transactions, which a reorganisation may drop.
	charge, refund string
}

// note changes what is known of the sales.
func (w *world) note(change func()) {
	w.salesMu.Lock()
	defer w.salesMu.Unlock()
	change()
}

// openShop serves every seller, each at a host name of its own, and returns the port.
func (w *world) openShop() (port int) {
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.serving.Add(1)
		defer w.serving.Add(-1)
		name, _, _ := strings.Cut(r.Host, ".")
		s := w.sellers[slices.IndexFunc(w.sellers, func(s *seller) bool { return s.name == name })]
		source, _, _ := net.SplitHostPort(r.RemoteAddr)
		caller, _ := w.processes.Load(source)
		p := caller.(*process)
		if header := r.Header.Get("Payment-Signature") + r.Header.Get("X-Payment"); header != "" {
			w.sell(rw, r, w.noteSale(s, p, header))
			return
		}
		p.asked.Store(s, w.clock.Now())
		w.killAt(p, atHandshake, "")
		w.pauseAt(p, atHandshake, "")
		w.demand(rw, r, s, "payment required")
	}))
	w.t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func (w *world) noteSale(s *seller, buyer *process, header string) *sale {
	var p payment
	text, _ := base64.StdEncoding.DecodeString(header)
	jsonErr := json.Unmarshal(text, &p)
	c, err := w.read(p)
	asked, found := buyer.asked.Load(s)
	if err = errors.Join(jsonErr, err); err != nil || !found {
		w.t.Errorf("%s got a payment that it did not ask for, or can't read: %v", s.name, err)
		panic(http.ErrAbortHandler)
	}
	sold := &sale{cheque: c, seller: s, buyer: buyer, drawnAt: asked.(time.Time)}
	w.note(func() {
		sold.id, sold.prompt = fmt.Sprint(c.rail.name, " ", len(w.sales)), sold.drawnAt.Equal(w.clock.Now())
		w.sales = append(w.sales, sold)
	})
	return sold
}

// sell is a sale during which the buyer may die.
func (w *world) sell(rw http.ResponseWriter, r *http.Request, s *sale) {
	p, on, n := s.buyer, s.rail.name, s.seller.calls.Add(1)
	rw.Header().Set(saleHeader, s.id)
	if w.killAt(p, atUncharged, on) {
		return
	}
	status, goods, take := http.StatusOK, sellers.Weather.Answer(nil, w.clock.Now()), s.amount
	switch character := s.seller.character; {
	case character == thief:
		goods = []byte(`{"result":"thank you"}`)
		w.note(func() { s.failed = true })
	case character == flaky && n%2 == 1:
		status, goods = http.StatusInternalServerError, []byte(`{"error":"the database is down"}`)
		w.note(func() { s.failed = true })
	case s.rail == uptoRail:
		take = take * []int64{0, 37, 100, 37}[n%4] / 100
	}
	if w.killAt(p, atLateCharge, on) || s.seller.character == slow {
		w.note(func() { w.late = append(w.late, func() { _ = w.charge(s, take) }) }) // one that has expired is the seller's loss
	} else {
		w.killAt(p, atPaid, on)
		if err := w.charge(s, take); err != nil {
			w.note(func() { s.refused = true })
			w.demand(rw, r, s.seller, err.Error())
			return
		}
		rw.Header().Set([]string{1: "X-Payment-Response", 2: "Payment-Response"}[s.seller.version], encoded(struct {
			wire.Settlement
			Amount int64 `json:"amount,string"`
		}{wire.Settlement{Success: true, Transaction: s.charge, Network: s.rail.network, Payer: s.payer}, take}))
		if status != http.StatusOK {
			// One unit more, since no reader could see a payment and an equal refund through a node that hides both.
			refund := w.sendBack(s, take+1)
			w.note(func() { s.refund = refund })
		}
		w.killAt(p, atCharged, on)
		if w.pauseAt(p, atCharged, s.rail.network) {
			w.note(func() { s.paused = true })
		}
		w.harmDatabaseAt(atCharged)
	}
	rw.Header().Set("Content-Type", "application/json")
	rw.WriteHeader(status)
	_, _ = rw.Write(goods[:len(goods)/2])
	_ = http.NewResponseController(rw).Flush()
	w.killAt(p, atHalfAnswer, on)
	_, _ = rw.Write(goods[len(goods)/2:])
}

func (w *world) charge(s *sale, amount int64) error {
	if amount == 0 {
		return nil
	}
	transaction, err := s.cash(amount)
	if err == nil {
		w.note(func() { s.charge = transaction })
	}
	return err
}

func (w *world) chargeLate() {
	var due []func()
	w.note(func() { due, w.late = w.late, nil })
	for _, charge := range due {
		charge()
	}
}

// offer is one way to pay, with the extra fields of every rail.
type offer struct {
	wire.Offer
	Extra struct {
		Name        string `json:"name,omitempty"`
		Version     string `json:"version,omitempty"`
		Method      string `json:"assetTransferMethod,omitempty"`
		Facilitator string `json:"facilitatorAddress,omitempty"`
		FeePayer    string `json:"feePayer,omitempty"`
	} `json:"extra"`
}

func (w *world) offer(s *seller, r rail) offer {
	o := offer{Offer: wire.NewOffer(s.version, s.price, s.evmPayee.Address, validity)}
	if r == solanaRail {
		o.Network = []string{1: w.solana.V1Network, 2: solanaNetwork}[s.version]
		o.Asset, o.PayTo, o.Extra.FeePayer = w.solana.USDC, s.solanaPayee.Address, w.feePayer.Address
		return o
	}
	o.Extra.Name, o.Extra.Version = evm.Rail.TokenName, evm.Rail.TokenVersion
	if r != eip3009Rail {
		o.Extra.Method = "permit2"
	}
	if r == uptoRail {
		o.Scheme, o.Extra.Facilitator = "upto", evm.Settler.Address.Hex()
	}
	return o
}

// demand answers 402 with the seller's terms.
func (w *world) demand(rw http.ResponseWriter, r *http.Request, s *seller, reason string) {
	const input = `{"type":"http","method":"GET"}`
	var terms struct {
		wire.Terms
		Accepts []offer `json:"accepts"`
	}
	terms.Version, terms.Error = s.version, reason
	for _, on := range s.rails {
		terms.Accepts = append(terms.Accepts, w.offer(s, on))
	}
	resource, body := wire.Resource{URL: "http://" + r.Host + r.URL.Path, Description: s.name, MimeType: "application/json"}, []byte("{}")
	if o := &terms.Accepts[0]; s.version == 1 {
		o.Resource, o.Description, o.MimeType = resource.URL, resource.Description, resource.MimeType
		o.OutputSchema = fmt.Appendf(nil, `{"input":%s,"output":%s}`, input, sellers.Weather.Schema)
		body, _ = json.Marshal(terms)
	} else {
		terms.Resource, terms.Extensions = &resource, fmt.Appendf(nil, `{
			"eip2612GasSponsoring": {"info": {"version": "1"}, "schema": {"type": "object"}},
			"bazaar": {"info": {"input": %s, "output": {"type": "json", "example": %s}},
			           "schema": {"type": "object", "properties": {"output": {"type": "object", "properties": {"example": %s}}}}}}`,
			input, sellers.Weather.Example, sellers.Weather.Schema)
		rw.Header().Set("Payment-Required", encoded(terms))
	}
	rw.Header().Set("Content-Type", "application/json")
	rw.WriteHeader(http.StatusPaymentRequired)
	_, _ = rw.Write(body)
}

func encoded[T any](header T) string {
	text, _ := json.Marshal(header)
	return base64.StdEncoding.EncodeToString(text)
}
