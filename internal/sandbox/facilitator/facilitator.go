// Package facilitator verifies and settles x402 payments on the sandbox chain,
// over HTTP, in versions 1 and 2.
//
// A settlement is a real transaction, sealed before /settle answers; it is
// not yet final. Only the exact scheme, signed by a plain key, is supported.
package facilitator

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
)

const maxOrderBytes = 1 << 20

type facilitator struct{ chain *evm.Chain }

// Handler serves /verify, /settle and /supported.
func Handler(chain *evm.Chain) http.Handler {
	f := facilitator{chain}
	mux := http.NewServeMux()
	mux.Handle("POST /verify", orders(f.verify))
	mux.Handle("POST /settle", orders(f.settle))
	mux.HandleFunc("GET /supported", supported)
	return mux
}

func (f facilitator) verify(o wire.Order) (wire.Verdict, error) {
	auth, reason, err := f.check(o)
	return wire.Verdict{IsValid: reason == "", InvalidReason: reason, Payer: auth.From.Hex()}, err
}

func (f facilitator) settle(o wire.Order) (wire.Settlement, error) {
	auth, reason, err := f.check(o)
	s := wire.Settlement{ErrorReason: reason, Network: o.Offer.Network, Payer: auth.From.Hex()}
	if err != nil || reason != "" {
		return s, err
	}
	hash, err := f.chain.Settle(auth)
	s.Success, s.Transaction = err == nil, hash.Hex()
	if errors.Is(err, evm.ErrReverted) {
		s.ErrorReason, err = "invalid_transaction_state", nil
	}
	return s, err
}

func supported(w http.ResponseWriter, _ *http.Request) {
	type kind struct {
		Version int    `json:"x402Version"`
		Scheme  string `json:"scheme"`
		Network string `json:"network"`
	}
	reply(w, struct {
		Kinds      []kind                      `json:"kinds"`
		Extensions []string                    `json:"extensions"`
		Signers    map[string][]common.Address `json:"signers"`
	}{
		[]kind{{1, wire.Exact, wire.Network(1)}, {2, wire.Exact, wire.Network(2)}},
		[]string{},
		map[string][]common.Address{"eip155:*": {evm.Settler.Address}},
	})
}

func orders[T wire.Verdict | wire.Settlement](answer func(wire.Order) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var o wire.Order
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrderBytes)).Decode(&o); err != nil {
			http.Error(w, "unreadable request: "+err.Error(), http.StatusBadRequest)
			return
		}
		result, err := answer(o)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		reply(w, result)
	}
}

func reply[T any](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
