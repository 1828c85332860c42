package scorecard

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"

	"github.com/teppi/teppi/internal/base/digest"
)

var (
	// ErrUnverified means that the keys document does not list the signing key
	// for this kind of document.
	ErrUnverified = errors.New("unverified: the signing key is not listed")
	// ErrBadSignature means that the document is not what was signed.
	ErrBadSignature = errors.New("the signature does not match the document")
)

// Signed ends every signed document. The signature is "ed25519:" and standard
// base64, over the document's RFC 8785 form without that field.
type Signed struct {
	SigningKeyID string `json:"signing_key_id"`
	Signature    string `json:"signature,omitempty"`
}

// Purpose is what a key may sign.
type Purpose string

// The purposes of keys.
const (
	ForCards  Purpose = "" // and withdrawals and notices
	ForChecks Purpose = "check"
)

// Keys is the document at /.well-known/teppi-keys.json.
type Keys struct {
	Keys []Key `json:"keys"`
}

// Key is one public key. A retired one stays listed for what it once signed.
type Key struct {
	ID        string  `json:"id"`
	PublicKey []byte  `json:"public_key"`
	Purpose   Purpose `json:"purpose,omitempty"`
	// Status is "active" or "retired".
	Status string `json:"status"`
}

// Verify checks a document's signature as it was received, fields that this
// version does not know included. It returns the bytes that were signed; read
// the document from those.
func (k Keys) Verify(document []byte, purpose Purpose) (signed []byte, err error) {
	// This refuses a repeated name, which two readers could take in two ways.
	canonical, err := jcs.Transform(document)
	var fields map[string]json.RawMessage
	var s Signed
	if err == nil {
		err = errors.Join(json.Unmarshal(canonical, &fields), json.Unmarshal(canonical, &s))
	}
	if err != nil {
		return nil, fmt.Errorf("not a signed document: %w", err)
	}
	i := slices.IndexFunc(k.Keys, func(key Key) bool {
		return key.ID == s.SigningKeyID && key.Purpose == purpose && len(key.PublicKey) == ed25519.PublicKeySize
	})
	if i < 0 {
		return nil, fmt.Errorf("%w (%.40q)", ErrUnverified, s.SigningKeyID)
	}
	delete(fields, "signature")
	if signed, err = digest.Canonical(fields); err != nil {
		return nil, err
	}
	encoded, named := strings.CutPrefix(s.Signature, "ed25519:")
	signature, err := base64.StdEncoding.DecodeString(encoded)
	if !named || err != nil || !ed25519.Verify(k.Keys[i].PublicKey, signed, signature) {
		return nil, ErrBadSignature
	}
	return signed, nil
}
