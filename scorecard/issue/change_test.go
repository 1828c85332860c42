package issue

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
)

func TestASignedDraftIsTheCanonicalSignedDocument(t *testing.T) {
	key := signing.Key{ID: "key_1", Private: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	const lookalike = `\,"log_size":0,"signing_key_id":,`
	card, ending := scorecard.Card{Class: lookalike, Name: lookalike}, scorecard.Withdrawal{CapabilityID: lookalike, Reason: lookalike}
	changes := []change{&grade{card: card}, withdrawal{Withdrawal: ending}}

	card.LogSize, card.SigningKeyID, ending.LogSize, ending.SigningKeyID = 1<<40, key.ID, 1<<40, key.ID
	card.Signature, _ = signing.Sign(key, card)
	ending.Signature, _ = signing.Sign(key, ending)
	wantCard, _ := digest.Canonical(card)
	wantEnding, _ := digest.Canonical(ending)
	for i, want := range [][]byte{wantCard, wantEnding} {
		d, err := changes[i].draft(key)
		if got := d.sign(key, 1<<40); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%v\n got: %s\nwant: %s", err, got, want)
		}
	}
}
