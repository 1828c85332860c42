// Package wire holds the x402 messages that the sandbox's sellers and
// facilitator exchange, for the exact scheme with EIP-3009, in versions 1 and 2.
//
// It shares no code with the prober, so that a mistake in one shows against the other.
package wire

import (
	"encoding/json"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/sandbox/evm"
)

// Exact is the one scheme that the sandbox speaks.
const Exact = "exact"

// Network is the sandbox chain's name in this version of the protocol.
func Network(version int) string {
	if version == 1 {
		return evm.Rail.Name
	}
	return evm.Rail.Network
}

// Offer is one way to pay.
type Offer struct {
	Scheme            string `json:"scheme"`
	Network           string `json:"network"`
	Amount            string `json:"amount,omitempty"`            // v2
	MaxAmountRequired string `json:"maxAmountRequired,omitempty"` // v1
	Asset             string `json:"asset"`
	PayTo             string `json:"payTo"`
	MaxTimeoutSeconds int    `json:"maxTimeoutSeconds"`
	Extra             Domain `json:"extra"`

	// In v1 the offer also describes what is sold.
	Resource     string          `json:"resource,omitempty"`
	Description  string          `json:"description,omitempty"`
	MimeType     string          `json:"mimeType,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// Domain names the token for EIP-712.
type Domain struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// NewOffer asks for price atomic units of the sandbox's token.
func NewOffer(version int, price int64, payTo common.Address, timeoutSeconds int) Offer {
	o := Offer{
		Scheme:            Exact,
		Network:           Network(version),
		Asset:             evm.Rail.Token.Hex(),
		PayTo:             payTo.Hex(),
		MaxTimeoutSeconds: timeoutSeconds,
		Extra:             Domain{evm.Rail.TokenName, evm.Rail.TokenVersion},
	}
	if version == 1 {
		o.MaxAmountRequired = fmt.Sprint(price)
	} else {
		o.Amount = fmt.Sprint(price)
	}
	return o
}

// Price is the amount asked, from the field that this version uses.
func (o Offer) Price(version int) string {
	if version == 1 {
		return o.MaxAmountRequired
	}
	return o.Amount
}

// Terms is the content of a 402.
type Terms struct {
	Version    int             `json:"x402Version"`
	Error      string          `json:"error"`
	Resource   *Resource       `json:"resource,omitempty"` // v2
	Accepts    []Offer         `json:"accepts"`
	Extensions json.RawMessage `json:"extensions,omitempty"` // v2
}

// Resource says what is sold, in v2.
type Resource struct {
	URL         string `json:"url"`
	Description string `json:"description"`
	MimeType    string `json:"mimeType"`
}

// Payment is what a buyer sends with the repeated request.
type Payment struct {
	Version  int     `json:"x402Version"`
	Scheme   string  `json:"scheme,omitempty"`   // v1
	Network  string  `json:"network,omitempty"`  // v1
	Accepted *Offer  `json:"accepted,omitempty"` // v2
	Payload  Payload `json:"payload"`
}

// Payload is an authorization as it travels.
type Payload struct {
	Signature     hexutil.Bytes `json:"signature"`
	Authorization struct {
		From        common.Address `json:"from"`
		To          common.Address `json:"to"`
		Value       string         `json:"value"`
		ValidAfter  string         `json:"validAfter"`
		ValidBefore string         `json:"validBefore"`
		Nonce       common.Hash    `json:"nonce"`
	} `json:"authorization"`
}

// NewPayment takes up an offer with a signed authorization.
func NewPayment(version int, offer Offer, auth evm.Authorization) Payment {
	p := Payment{Version: version, Payload: Payload{Signature: auth.Signature}}
	if version == 1 {
		p.Scheme, p.Network = offer.Scheme, offer.Network
	} else {
		p.Accepted = &offer
	}
	a := &p.Payload.Authorization
	a.From, a.To, a.Nonce = auth.From, auth.To, auth.Nonce
	a.Value = auth.Value.String()
	a.ValidAfter = auth.ValidAfter.String()
	a.ValidBefore = auth.ValidBefore.String()
	return p
}

// Authorization reads the payload. It is false if a number is not a uint256.
func (p Payment) Authorization() (evm.Authorization, bool) {
	a := p.Payload.Authorization
	auth := evm.Authorization{
		From: a.From, To: a.To, Nonce: a.Nonce, Signature: p.Payload.Signature,
		Value: uint256(a.Value), ValidAfter: uint256(a.ValidAfter), ValidBefore: uint256(a.ValidBefore),
	}
	return auth, auth.Value != nil && auth.ValidAfter != nil && auth.ValidBefore != nil
}

func uint256(digits string) *big.Int {
	n, ok := new(big.Int).SetString(digits, 10)
	if !ok || n.Sign() < 0 || n.BitLen() > 256 {
		return nil
	}
	return n
}

// Order is the body of a request to /verify or /settle.
type Order struct {
	Version int     `json:"x402Version"`
	Payment Payment `json:"paymentPayload"`
	Offer   Offer   `json:"paymentRequirements"`
}

// Verdict is the answer of /verify.
type Verdict struct {
	IsValid       bool   `json:"isValid"`
	InvalidReason string `json:"invalidReason,omitempty"`
	Payer         string `json:"payer"`
}

// Settlement is the answer of /settle, which a seller passes on in a header.
type Settlement struct {
	Success     bool   `json:"success"`
	ErrorReason string `json:"errorReason,omitempty"`
	Transaction string `json:"transaction"`
	Network     string `json:"network"`
	Payer       string `json:"payer"`
}
