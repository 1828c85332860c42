package logdoc

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// ErrUnlistedKey means that none of the given keys signed a checkpoint.
var ErrUnlistedKey = errors.New("no listed key signed the checkpoint")

// Name is the log's first name on an instance with this public address.
func Name(origin string) string {
	u, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return u.Host + "/v1/log"
}

type signer struct {
	note.Verifier
	key ed25519.PrivateKey
}

func (s signer) Sign(message []byte) ([]byte, error) { return ed25519.Sign(s.key, message), nil }

func verifier(name string, key ed25519.PublicKey) (note.Verifier, error) {
	encoded, err := note.NewEd25519VerifierKey(name, key)
	if err != nil {
		return nil, err
	}
	return note.NewVerifier(encoded)
}

// Keys sign a checkpoint. Readers check the card key's signature, and witnesses that of the log's own key.
type Keys struct{ Card, Log ed25519.PrivateKey }

// Sign returns a checkpoint in the format of c2sp.org/tlog-checkpoint.
func Sign(name string, tree tlog.Tree, keys ...ed25519.PrivateKey) ([]byte, error) {
	var signers []note.Signer
	for _, key := range keys {
		v, err := verifier(name, ed25519.PublicKey(key[ed25519.SeedSize:]))
		if err != nil {
			return nil, fmt.Errorf("%q cannot name the log: %w", name, err)
		}
		signers = append(signers, signer{v, key})
	}
	return note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", name, tree.N, tree.Hash)}, signers...)
}

// Parse reads a checkpoint without checking its signature.
func Parse(checkpoint []byte) (name string, tree tlog.Tree, err error) {
	text, _, _ := strings.Cut(string(checkpoint), "\n\n")
	lines := strings.Split(text, "\n")
	if len(lines) < 3 {
		return "", tree, errors.New("not a checkpoint: it has fewer than three lines")
	}
	if tree.N, err = strconv.ParseInt(lines[1], 10, 62); err != nil || tree.N < 0 || strconv.FormatInt(tree.N, 10) != lines[1] {
		return "", tree, errors.New("not a checkpoint: its second line is not a size")
	}
	if tree.Hash, err = tlog.ParseHash(lines[2]); err != nil {
		return "", tree, errors.New("not a checkpoint: its third line is not a hash")
	}
	return lines[0], tree, nil
}

// CheckSignature checks that one of the keys signed a checkpoint.
func CheckSignature(checkpoint []byte, keys []ed25519.PublicKey) error {
	name, _, err := Parse(checkpoint)
	if err != nil {
		return err
	}
	for _, key := range keys {
		v, err := verifier(name, key)
		if err != nil {
			continue
		}
		_, err = note.Open(checkpoint, note.VerifierList(v))
		if _, other := errors.AsType[*note.UnverifiedNoteError](err); !other {
			return err
		}
	}
	return ErrUnlistedKey
}
