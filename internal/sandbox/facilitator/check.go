package facilitator

import (
	"math/big"
	"strings"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
)

// spareSeconds is how much validity must be left, as in the reference facilitator.
const spareSeconds = 6

// check gives the reason why a payment would not settle, or none if it would.
func (f facilitator) check(o wire.Order) (auth evm.Authorization, reason string, err error) {
	auth, readable := o.Payment.Authorization()
	if !readable {
		return auth, "invalid_payload", nil
	}
	if reason := checkKind(o); reason != "" {
		return auth, reason, nil
	}
	if reason := checkAuthorization(auth, o, f.chain.NextTime().Unix()); reason != "" {
		return auth, reason, nil
	}
	reason, err = f.checkState(auth)
	return auth, reason, err
}

func checkKind(o wire.Order) string {
	p := o.Payment
	scheme, network := p.Scheme, p.Network
	switch {
	case p.Version == 2 && p.Accepted != nil:
		scheme, network = p.Accepted.Scheme, p.Accepted.Network
	case p.Version == 2:
		return "invalid_payload"
	case p.Version != 1:
		return "invalid_x402_version"
	}
	switch {
	case scheme != wire.Exact || o.Offer.Scheme != scheme:
		return "unsupported_scheme"
	case network != wire.Network(p.Version) || o.Offer.Network != network:
		return "invalid_network"
	case !strings.EqualFold(o.Offer.Asset, evm.Rail.Token.Hex()),
		o.Offer.Extra != wire.Domain{Name: evm.Rail.TokenName, Version: evm.Rail.TokenVersion}:
		return "invalid_payment_requirements"
	}
	return ""
}

func checkAuthorization(auth evm.Authorization, o wire.Order, blockTime int64) string {
	switch {
	case !auth.Genuine():
		return "invalid_exact_evm_payload_signature"
	case !strings.EqualFold(o.Offer.PayTo, auth.To.Hex()):
		return "invalid_exact_evm_payload_recipient_mismatch"
	case auth.Value.String() != o.Offer.Price(o.Payment.Version):
		return "invalid_exact_evm_payload_authorization_value_mismatch"
	case auth.ValidAfter.Cmp(big.NewInt(blockTime)) >= 0:
		return "invalid_exact_evm_payload_authorization_valid_after"
	case auth.ValidBefore.Cmp(big.NewInt(blockTime+spareSeconds)) < 0:
		return "invalid_exact_evm_payload_authorization_valid_before"
	}
	return ""
}

func (f facilitator) checkState(auth evm.Authorization) (string, error) {
	if spent, err := f.chain.Spent(auth.From, auth.Nonce); err != nil || spent {
		return "invalid_exact_evm_nonce_already_used", err
	}
	if balance, err := f.chain.Balance(auth.From); err != nil || balance.Cmp(auth.Value) < 0 {
		return "insufficient_funds", err
	}
	return "", nil
}
