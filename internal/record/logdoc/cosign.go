package logdoc

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

const (
	// cosignatureV1 is the signature type of c2sp.org/tlog-cosignature.
	cosignatureV1 = 0x04
	keyIDSize     = 4
	timeSize      = 8
)

// Witness is the public key of a witness: a third party that cosigns a checkpoint only if it extends the last one that it saw.
// It is a note.Verifier.
type Witness struct {
	name string
	// typed is the signature type, and then the Ed25519 key.
	typed [1 + ed25519.PublicKeySize]byte
}

// ParseWitness reads a witness's verifier key, which has the form NAME+ID+BASE64.
func ParseWitness(key string) (Witness, error) {
	name, rest, _ := strings.Cut(strings.TrimSpace(key), "+")
	id, encoded, _ := strings.Cut(rest, "+")
	typed, err := base64.StdEncoding.DecodeString(encoded)
	w := Witness{name: name}
	if err != nil || name == "" || len(typed) != len(w.typed) || typed[0] != cosignatureV1 {
		return Witness{}, fmt.Errorf("%.200q is not a witness's key: it must be an Ed25519 cosignature key, written NAME+ID+BASE64", key)
	}
	copy(w.typed[:], typed)
	if !strings.EqualFold(id, fmt.Sprintf("%08x", w.KeyHash())) {
		return Witness{}, fmt.Errorf("the id in the witness's key %.200q does not match the rest: copy it again", key)
	}
	return w, nil
}

// String is the verifier key.
func (w Witness) String() string {
	return fmt.Sprintf("%s+%08x+%s", w.name, w.KeyHash(), base64.StdEncoding.EncodeToString(w.typed[:]))
}

// SameKey reports whether two witnesses sign with one key, whatever their names.
func (w Witness) SameKey(other Witness) bool { return w.typed == other.typed }

// Name implements note.Verifier.
func (w Witness) Name() string { return w.name }

// KeyHash implements note.Verifier.
func (w Witness) KeyHash() uint32 {
	sum := sha256.Sum256(append([]byte(w.name+"\n"), w.typed[:]...))
	return binary.BigEndian.Uint32(sum[:])
}

// Verify implements note.Verifier.
func (w Witness) Verify(text, signature []byte) bool {
	if len(signature) != timeSize+ed25519.SignatureSize {
		return false
	}
	message := fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature), text)
	return ed25519.Verify(w.typed[1:], message, signature[timeSize:])
}

// Cosignature returns this witness's signature line in a checkpoint, and the time that the line states.
func (w Witness) Cosignature(checkpoint []byte) (line string, at time.Time, err error) {
	opened, err := note.Open(checkpoint, note.VerifierList(w))
	if err != nil {
		return "", at, fmt.Errorf("no valid cosignature by %s: %w", w.name, err)
	}
	encoded := opened.Sigs[0].Base64
	signature, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", at, err
	}
	return "— " + w.name + " " + encoded + "\n", time.Unix(int64(binary.BigEndian.Uint64(signature[keyIDSize:])), 0).UTC(), nil
}
