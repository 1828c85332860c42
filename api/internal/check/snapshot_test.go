package check

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/btcsuite/btcd/btcutil/base58"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

type listing struct {
	Resource string
	Accepts  []struct{ Network, PayTo, Amount string }
}

// BenchmarkSnapshot packs 50,000 endpoints. They are copies of the real listings that LISTINGS names, each
// copy with host names and payees of its own. The grades are drawn at random, and one endpoint in ten has defects.
func BenchmarkSnapshot(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("LISTINGS"))
	if err != nil {
		b.Skip("LISTINGS must name a file of discovery listings: ", err)
	}
	var file struct{ Items []listing }
	if err := json.Unmarshal(data, &file); err != nil {
		b.Fatal(err)
	}
	b.Run("as listed", func(b *testing.B) { packCopies(b, file.Items, len(file.Items)) })
	b.Run("a host and payees for each endpoint", func(b *testing.B) { packCopies(b, file.Items, 1) })
}

// packCopies draws new names after every so many listings.
func packCopies(b *testing.B, listings []listing, every int) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var all []scorecard.SnapshotCapability
	for len(all) < 50_000 {
		names := map[string][]byte{}
		rename := func(name string) []byte {
			if names[name] == nil {
				names[name] = make([]byte, 32)
				_, _ = source.Read(names[name]) // it never fails
			}
			return names[name]
		}
		for i, l := range listings {
			if i%every == 0 {
				clear(names)
			}
			all = append(all, copyOf(l, rename, random))
		}
	}
	all = all[:50_000]
	slices.SortFunc(all, func(x, y scorecard.SnapshotCapability) int { return strings.Compare(x.URL, y.URL) })
	key := signing.Key{ID: "key_1", Private: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	for b.Loop() {
		packed, err := pack(key, newSnapshot(all))
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(packed.Data))/1e6, "MB")
	}
}

func copyOf(l listing, rename func(string) []byte, random *rand.Rand) scorecard.SnapshotCapability {
	listed := capability.Address{URL: l.Resource}
	address := capability.Address{Method: "GET", URL: fmt.Sprintf("https://%x.example%s", rename(listed.Origin())[:8], listed.Path())}
	c := scorecard.SnapshotCapability{
		ID: address.ID(), Method: address.Method, URL: address.URL, Band: scoring.Band("ABCDF"[random.IntN(5):][:1]),
		Tier: []scoring.Tier{scoring.Liveness, scoring.Delivery, scoring.Outcome}[random.IntN(3)], Passed: true,
	}
	if random.IntN(10) == 0 {
		c.Defects, c.DefectsElsewhere = []string{"not_delivering", "kept_money"}, []string{"kept_money"}
		c.Warnings = []string{"charged_for_failure"}
	}
	for _, o := range l.Accepts {
		on, builtIn := rails.Find(o.Network)
		offer := scorecard.RailOffer{
			Network: on.Network, Method: "eip3009", Asset: on.Asset, Decimals: on.Decimals,
			PayTo: "0x" + hex.EncodeToString(rename(o.PayTo)[:20]), Atomic: o.Amount,
		}
		if on.Family() == rails.SolanaFamily {
			offer.Method, offer.PayTo = rails.Solana, base58.Encode(rename(o.PayTo))
		}
		if builtIn {
			c.Rails = append(c.Rails, scorecard.SnapshotRail{RailOffer: offer, Defects: c.Defects})
		}
		if builtIn && !slices.Contains(c.PaidPayees, offer.PayTo) {
			c.PaidPayees = append(c.PaidPayees, offer.PayTo)
		}
	}
	return c
}
