// Package receipt is the format assay-receipt/0, and its verification.
//
// A receipt is a host's signed statement that it gave one output for one
// request. It holds salted commitments to both, so it shows neither to anyone
// who lacks the salt. It proves who served the bytes, not which weights ran.
//
// Nothing here reads a clock, a file or a network.
package receipt

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-jose/go-jose/v4"

	"github.com/teppi/teppi/internal/base/digest"
)

// Version is the format's name, and Algorithm the only one that signs it.
const (
	Version   = "assay-receipt/0"
	Algorithm = "ES256"
)

// The HTTP headers of a chat: two from the requester, then two from the host.
const (
	SaltHeader     = "X-Assay-Salt"
	CosignerHeader = "X-Assay-Cosigner"
	ReceiptHeader  = "X-Assay-Receipt"
	HashHeader     = "X-Assay-Receipt-Hash"
)

// Body is what a host signs.
type Body struct {
	V     string   `json:"v"`
	Model string   `json:"model"`
	Host  Host     `json:"host"`
	Req   Request  `json:"req"`
	Res   Response `json:"res"`
	Price *Price   `json:"price,omitempty"`
	T     int64    `json:"t"` // Unix milliseconds
	Nonce string   `json:"nonce"`
}

// Host names the signer.
type Host struct {
	AgentID string `json:"agentId"` // erc8004:<chainId>:<agentId>
	KeyID   string `json:"keyId"`
	Alg     string `json:"alg"`
}

// Request is what was asked. Params, which include any tools, are in clear.
type Request struct {
	Commit   common.Hash     `json:"commit"`
	Params   json.RawMessage `json:"params"`
	Cosigner *common.Hash    `json:"cosigner,omitempty"`
}

// Response is what was answered.
type Response struct {
	Commit    common.Hash `json:"commit"`
	TokensIn  uint64      `json:"tokensIn"`
	TokensOut uint64      `json:"tokensOut"`
	Finish    string      `json:"finish"`
}

// Price is what a host says that it charged.
type Price struct {
	Asset  string `json:"asset"`
	Amount string `json:"amount"`
}

// AgentID names a host by its ERC-8004 identity.
func AgentID(chainID, agent uint64) string { return fmt.Sprintf("erc8004:%d:%d", chainID, agent) }

// Agent undoes AgentID.
func (h Host) Agent() (chainID, agent uint64, err error) {
	if _, err := fmt.Sscanf(h.AgentID, "erc8004:%d:%d", &chainID, &agent); err != nil || chainID == 0 || AgentID(chainID, agent) != h.AgentID {
		return 0, 0, fmt.Errorf("the host %q is not erc8004:<chainId>:<agentId>", h.AgentID)
	}
	return chainID, agent, nil
}

// Receipt is a compact JWS with what it says. Only Verify checks its signature.
type Receipt struct {
	JWS     string
	Payload json.RawMessage // the RFC 8785 form of the body
	Hash    common.Hash     // of Payload
	Body    Body
}

// Sign signs a body with the P-256 key that it names.
func Sign(body Body, key *ecdsa.PrivateKey) (Receipt, error) {
	payload, err := digest.Canonical(body)
	if err != nil {
		return Receipt{}, err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: Algorithm, Key: jose.JSONWebKey{Key: key, KeyID: body.Host.KeyID}}, nil)
	if err != nil {
		return Receipt{}, err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return Receipt{}, err
	}
	jws, err := signed.CompactSerialize()
	return Receipt{jws, payload, sha256.Sum256(payload), body}, err
}

// Decode reads a compact JWS. It refuses a payload that is not canonical, since
// one body would then have many hashes.
func Decode(jws string) (Receipt, error) {
	signed, err := parseJWS(jws)
	if err != nil {
		return Receipt{}, err
	}
	r := Receipt{JWS: jws, Payload: signed.UnsafePayloadWithoutVerification()}
	if !r.HasBody(r.Payload) {
		return Receipt{}, errors.New("the signed payload is not JSON in its RFC 8785 form")
	}
	if err := json.Unmarshal(r.Payload, &r.Body); err != nil {
		return Receipt{}, fmt.Errorf("the signed payload is not a receipt: %w", err)
	}
	if r.Body.V != Version || r.Body.Host.Alg != Algorithm {
		return Receipt{}, fmt.Errorf("the receipt is %q with %q, not %s with %s", r.Body.V, r.Body.Host.Alg, Version, Algorithm)
	}
	r.Hash = sha256.Sum256(r.Payload)
	return r, nil
}

func parseJWS(jws string) (*jose.JSONWebSignature, error) {
	// Lax base64 would let a changed last character pass unnoticed.
	for part := range strings.SplitSeq(jws, ".") {
		if _, err := base64.RawURLEncoding.Strict().DecodeString(part); err != nil {
			return nil, fmt.Errorf("the JWS is not base64url: %w", err)
		}
	}
	signed, err := jose.ParseSignedCompact(jws, []jose.SignatureAlgorithm{Algorithm})
	if err != nil {
		return nil, fmt.Errorf("not a compact %s JWS: %w", Algorithm, err)
	}
	return signed, nil
}

// HasBody reports whether body, in any layout, is the JSON that was signed.
func (r Receipt) HasBody(body json.RawMessage) bool {
	canonical, err := digest.Canonical(body)
	return err == nil && bytes.Equal(canonical, r.Payload)
}

// Header is the value of ReceiptHeader.
func (r Receipt) Header() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"body":%s,"jws":"%s"}`, r.Payload, r.JWS))
}

// ParseHeader reads the value of ReceiptHeader.
func ParseHeader(value string) (Receipt, error) {
	var envelope struct {
		Body json.RawMessage `json:"body"`
		JWS  string          `json:"jws"`
	}
	data, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil || json.Unmarshal(data, &envelope) != nil {
		return Receipt{}, fmt.Errorf("%s is not base64url of {body, jws}", ReceiptHeader)
	}
	r, err := Decode(envelope.JWS)
	if err == nil && !r.HasBody(envelope.Body) {
		return Receipt{}, fmt.Errorf("the body in %s is not the one that was signed", ReceiptHeader)
	}
	return r, err
}
