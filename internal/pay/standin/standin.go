// Package standin is a facilitator for rehearsals. It checks payments as a real one does, and settles nothing.
//
// A seller that believed it would give its goods away, so it listens only on
// loopback, and takes payments from one throwaway address alone.
package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
)

const (
	maxRequestBytes = 1 << 20
	readTimeout     = 30 * time.Second
)

// ErrAddress means that the stand-in was asked to listen where it must not.
var ErrAddress = errors.New("the stand-in facilitator needs a loopback address and a port, such as 127.0.0.1:4020")

// Facilitator is a running stand-in.
type Facilitator struct {
	// URL is what a seller takes as its facilitator's.
	URL string

	payer  common.Address
	clock  clock.Clock
	server *http.Server

	mu       sync.Mutex
	payments map[common.Hash]Payment
}

// Payment is what the seller has done with one authorization.
type Payment struct {
	// Accepted means that the stand-in found it good, in /verify or /settle.
	Accepted bool
	// Refusal is the x402 error code of the stand-in's last refusal, if there was one.
	Refusal string
	// Transaction is the made-up hash that /settle gave. It is empty until then.
	Transaction string
}

// Start serves at an address such as 127.0.0.1:4020, localhost:4020 or http://[::1]:4020.
func Start(address string, payer common.Address, clk clock.Clock) (*Facilitator, error) {
	at, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return nil, fmt.Errorf("the stand-in facilitator can't start: %w", err)
	}
	f := &Facilitator{URL: "http://" + at.String(), payer: payer, clock: clk, payments: map[common.Hash]Payment{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /supported", supported)
	routes.HandleFunc("POST /verify", f.verify)
	routes.HandleFunc("POST /settle", f.settle)
	f.server = &http.Server{Handler: http.MaxBytesHandler(routes, maxRequestBytes), ReadTimeout: readTimeout}
	go func() { _ = f.server.Serve(listener) }() // Close ends it
	return f, nil
}

// parseAddress looks no name up, since a resolver could give any address for it.
func parseAddress(address string) (netip.AddrPort, error) {
	bare := strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/")
	if port, found := strings.CutPrefix(bare, "localhost:"); found {
		bare = "127.0.0.1:" + port
	}
	at, err := netip.ParseAddrPort(bare)
	if err != nil || !at.Addr().IsLoopback() || at.Port() == 0 {
		return at, fmt.Errorf("%w, not %q", ErrAddress, address)
	}
	return at, nil
}

// Close stops serving.
func (f *Facilitator) Close() error { return f.server.Close() }

// Payment returns what has become of the payer's authorization with this nonce.
func (f *Facilitator) Payment(nonce common.Hash) Payment {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.payments[nonce]
}

func supported(w http.ResponseWriter, _ *http.Request) {
	type kind struct {
		Version int    `json:"x402Version"`
		Scheme  string `json:"scheme"`
		Network string `json:"network"`
	}
	var kinds []kind
	for _, r := range rails.All() {
		if r.Family() == rails.EVMFamily {
			kinds = append(kinds, kind{Version: 1, Scheme: exact, Network: r.Name}, kind{Version: 2, Scheme: exact, Network: r.Network})
		}
	}
	reply(w, http.StatusOK, struct {
		Kinds      []kind   `json:"kinds"`
		Extensions []string `json:"extensions"`
		Signers    struct{} `json:"signers"`
	}{Kinds: kinds, Extensions: []string{}})
}

type verifyResponse struct {
	Valid  bool   `json:"isValid"`
	Reason string `json:"invalidReason,omitempty"`
	Payer  string `json:"payer,omitempty"`
}

type settleResponse struct {
	Success     bool   `json:"success"`
	Reason      string `json:"errorReason,omitempty"`
	Payer       string `json:"payer,omitempty"`
	Transaction string `json:"transaction"`
	Network     string `json:"network"`
}

func (f *Facilitator) verify(w http.ResponseWriter, r *http.Request) {
	var o order
	if json.NewDecoder(r.Body).Decode(&o) != nil {
		reply(w, http.StatusBadRequest, verifyResponse{Reason: invalidPayload})
		return
	}
	refusal := f.take(o, "")
	reply(w, http.StatusOK, verifyResponse{Valid: refusal == "", Reason: refusal, Payer: o.signed().From.Hex()})
}

func (f *Facilitator) settle(w http.ResponseWriter, r *http.Request) {
	var o order
	if json.NewDecoder(r.Body).Decode(&o) != nil {
		reply(w, http.StatusBadRequest, settleResponse{Reason: invalidPayload})
		return
	}
	var transaction common.Hash
	rand.Read(transaction[:]) // it never fails
	response := settleResponse{Reason: f.take(o, transaction.Hex()), Payer: o.signed().From.Hex(), Network: o.Requirements.Network}
	if response.Reason == "" {
		response.Success = true
		response.Transaction = transaction.Hex()
	}
	reply(w, http.StatusOK, response)
}

// take checks an order and returns why it is refused, or "". With a transaction, a good payment is used up.
func (f *Facilitator) take(o order, transaction string) (refusal string) {
	refusal = o.refusal(f.clock.Now())
	signed := o.signed()
	if signed.From != f.payer {
		return cmp.Or(refusal, insufficientBalance)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.payments[signed.Nonce]
	if refusal == "" && p.Transaction != "" {
		refusal = nonceUsed
	}
	if refusal == "" {
		p.Accepted = true
		p.Transaction = transaction
	} else {
		p.Refusal = refusal
	}
	f.payments[signed.Nonce] = p
	return refusal
}

func reply[T any](w http.ResponseWriter, status int, document T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document) // it fails only if the seller has hung up
}
