package sellers

import (
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox/evm"
)

// Request is one request as it reached a seller.
type Request struct {
	Method string
	Target string // path and query
	Header http.Header
	Body   []byte
}

// Record is what has reached one seller.
type Record struct {
	Requests []Request        // all of them, on any path, oldest first
	Unpaid   int              // requests for its route with no payment
	Paid     int              // requests, on any path, with a payment header, valid or not
	Payers   []common.Address // one for each readable payment for its route
	Charges  []common.Hash    // the transactions in which it took a buyer's money
}

// ledger is all that a seller remembers.
type ledger struct {
	mu       sync.Mutex
	seen     Record
	verified int
	quotes   map[quoteKey]Quote // the newest for each payee and price
	links    map[string]*link   // by path
}

type quoteKey struct {
	payTo common.Address
	price string
}

// link is a free route that a seller has handed to a buyer.
type link struct {
	serve  func(*Call)
	input  Input
	visits int
}

func newLedger() *ledger {
	return &ledger{quotes: map[quoteKey]Quote{}, links: map[string]*link{}}
}

func (l *ledger) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// count adds one to a counter of this ledger, and returns it.
func (l *ledger) count(counter *int) (n int) {
	l.locked(func() { *counter++; n = *counter })
	return n
}

func (l *ledger) record() (r Record) {
	l.locked(func() { r = l.seen })
	r.Requests = slices.Clone(r.Requests)
	r.Payers = slices.Clone(r.Payers)
	r.Charges = slices.Clone(r.Charges)
	return r
}

func (l *ledger) noteRequest(r *http.Request, body []byte) {
	l.locked(func() {
		l.seen.Requests = append(l.seen.Requests, Request{r.Method, r.RequestURI, r.Header.Clone(), body})
		if r.Header.Get(paymentHeader[1]) != "" || r.Header.Get(paymentHeader[2]) != "" {
			l.seen.Paid++
		}
	})
}

func (l *ledger) notePayer(payer common.Address) {
	l.locked(func() { l.seen.Payers = append(l.seen.Payers, payer) })
}

func (l *ledger) noteCharge(tx common.Hash) {
	l.locked(func() { l.seen.Charges = append(l.seen.Charges, tx) })
}

func (l *ledger) noteQuote(q Quote) {
	l.locked(func() { l.quotes[quoteKey{q.PayTo, strconv.FormatInt(q.Price, 10)}] = q })
}

// quoteFor finds the quote that a payment takes up, if one was given.
func (l *ledger) quoteFor(auth evm.Authorization) (q Quote, ok bool) {
	l.locked(func() { q, ok = l.quotes[quoteKey{auth.To, auth.Value.String()}] })
	return q, ok
}

func (l *ledger) addLink(to *link) (path string) {
	l.locked(func() {
		path = "/jobs/" + strconv.Itoa(len(l.links)+1)
		l.links[path] = to
	})
	return path
}

func (l *ledger) findLink(path string) (found *link) {
	l.locked(func() { found = l.links[path] })
	return found
}
