package counterprobe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/scoring"
)

const (
	fetchTime     = 10 * time.Second
	maxProofBytes = 1 << 20
	maxRedirects  = 5
)

// fetchProofs returns the hashes that an origin vouches for, or catalog.ErrNoTurn if its seller can't be asked now.
func (o Options) fetchProofs(ctx context.Context, origin string) (hashes map[string]bool, err error) {
	err = catalog.InTurn(ctx, o.DB, o.Clock, sellerAt(origin), func() {
		var unread error
		if hashes, unread = o.readProofs(ctx, origin); unread != nil {
			o.Log.Info("no proofs of counter-probes could be read", "origin", origin, "error", unread)
		}
	})
	return hashes, err
}

func sellerAt(origin string) string { return capability.Address{URL: origin}.Seller() }

// readProofs reads an origin's hashes. Each must stand on a
// line of its own, so that a page that echoes its visitors vouches for nothing.
func (o Options) readProofs(ctx context.Context, origin string) (map[string]bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+logdoc.ProofPath, nil)
	if err != nil {
		return nil, err
	}
	client := o.Dial.Client(fetchTime)
	client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if there, _ := capability.NormalizeURL(next.URL.Scheme + "://" + next.URL.Host); there != origin+"/" {
			return errors.New("it redirects to another origin")
		}
		if len(earlier) > maxRedirects {
			return errors.New("it redirects too often")
		}
		return nil
	}
	response, err := fetch.Do(client, request, maxProofBytes)
	if response.Status != 0 && response.Status != http.StatusOK {
		return nil, fmt.Errorf("it answers %d", response.Status)
	}
	// Windows saves text with a byte order mark, and its shell as UTF-16. What was read counts even after an error.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), response.Body)
	hashes := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if hash, ok := digest.Parse(strings.TrimSpace(line)); ok {
			hashes[hash] = true
		}
	}
	return hashes, err
}

type unproven struct {
	Hash, CapabilityID string
	Tier               scoring.Tier
}

// prove records a proof, and returns the leaf to log.
func prove(ctx context.Context, tx pgx.Tx, filing unproven, origin string, now time.Time) (logdoc.Leaf, error) {
	hash, err := evidence.PutPublic(ctx, tx, logdoc.OriginProof{
		Schema: logdoc.OriginProofSchema, CounterProbe: filing.Hash, URL: origin + logdoc.ProofPath, SeenAt: now,
	})
	if err == nil {
		_, err = tx.Exec(ctx, `INSERT INTO origin_proofs (hash, counter_probe, seen_at) VALUES ($1, $2, $3)`, hash, filing.Hash, now)
	}
	return logdoc.Leaf{Kind: logdoc.KindOriginProof, CapabilityID: filing.CapabilityID, Tier: filing.Tier, Hash: hash}, err
}
