package standin

import (
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay/eip3009"
)

const (
	exact = "exact"
	// settleSeconds is how long the official facilitator wants a payment to stay valid, so that it can reach a block.
	settleSeconds = 6
)

// These are x402's own error codes, which a seller's middleware passes on to the buyer.
const (
	invalidPayload      = "invalid_payload"
	invalidVersion      = "invalid_x402_version"
	invalidRequirements = "invalid_payment_requirements"
	invalidNetwork      = "invalid_network"
	invalidScheme       = "invalid_exact_evm_scheme"
	networkMismatch     = "invalid_exact_evm_network_mismatch"
	invalidSignature    = "invalid_exact_evm_signature"
	recipientMismatch   = "invalid_exact_evm_recipient_mismatch"
	valueMismatch       = "invalid_exact_evm_payload_authorization_value_mismatch"
	expired             = "invalid_exact_evm_payload_authorization_valid_before"
	notYetValid         = "invalid_exact_evm_payload_authorization_valid_after"
	insufficientBalance = "invalid_exact_evm_insufficient_balance"
	nonceUsed           = "invalid_exact_evm_nonce_already_used"
)

// order is the body of /verify and /settle: what the buyer sent, and what the seller asks for.
type order struct {
	Payment struct {
		Version int `json:"x402Version"`
		// Version 1 names the method at the top, and version 2 in the offer that the buyer accepted.
		method
		Accepted method `json:"accepted"`
		Payload  struct {
			Signature     hexutil.Bytes `json:"signature"`
			Authorization struct {
				From        common.Address `json:"from"`
				To          common.Address `json:"to"`
				Value       money.Amount   `json:"value"`
				ValidAfter  int64          `json:"validAfter,string"`
				ValidBefore int64          `json:"validBefore,string"`
				Nonce       common.Hash    `json:"nonce"`
			} `json:"authorization"`
		} `json:"payload"`
	} `json:"paymentPayload"`
	Requirements struct {
		method
		Asset    string `json:"asset"`
		PayTo    string `json:"payTo"`
		AmountV1 string `json:"maxAmountRequired"`
		AmountV2 string `json:"amount"`
		Domain   struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"extra"`
	} `json:"paymentRequirements"`
}

type method struct {
	Scheme  string `json:"scheme"`
	Network string `json:"network"`
}

func (o order) signed() eip3009.Signed {
	a := o.Payment.Payload.Authorization
	return eip3009.Signed{
		From: a.From, To: a.To, Amount: a.Value, ValidAfter: a.ValidAfter, ValidBefore: a.ValidBefore, Nonce: a.Nonce,
		Signature: o.Payment.Payload.Signature,
	}
}

// refusal returns why the payment does not meet the seller's requirements, or "".
func (o order) refusal(now time.Time) string {
	asked, signed := o.Requirements, o.signed()
	rail, known := rails.Find(asked.Network)
	chosen, amount, network := o.Payment.Accepted, asked.AmountV2, rail.Network
	if o.Payment.Version == 1 {
		chosen, amount, network = o.Payment.method, asked.AmountV1, rail.Name
	}
	price, badPrice := money.Parse(amount)
	switch {
	case o.Payment.Version != 1 && o.Payment.Version != 2:
		return invalidVersion
	case chosen.Scheme != exact || asked.Scheme != exact:
		return invalidScheme
	case !known || rail.Family() != rails.EVMFamily || asked.Network != network:
		return invalidNetwork
	case chosen.Network != asked.Network:
		return networkMismatch
	case badPrice != nil, !strings.EqualFold(asked.Asset, rail.Token.Hex()),
		asked.Domain.Name != rail.TokenName, asked.Domain.Version != rail.TokenVersion:
		return invalidRequirements
	case !signed.Genuine(rail):
		return invalidSignature
	case !strings.EqualFold(asked.PayTo, signed.To.Hex()):
		return recipientMismatch
	case signed.ValidBefore < now.Unix()+settleSeconds:
		return expired
	case signed.ValidAfter > now.Unix():
		return notYetValid
	case signed.Amount.Cmp(price) != 0:
		return valueMismatch
	}
	return ""
}
