package verify_test

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard/verify"
	"github.com/teppi/teppi/scoring"
)

// appendLeaves logs made-up documents as probe results of an endpoint.
func (in *instance) appendLeaves(capabilityID string, n int) {
	ctx, documents := in.t.Context(), make([][]byte, n)
	for i := range documents {
		documents[i] = fmt.Appendf(nil, `{"capability_id":%q,"id":"%d"}`, capabilityID, i)
	}
	in.must(pgx.BeginFunc(ctx, in.DB, func(tx pgx.Tx) error {
		hashes, err := evidence.PutAll(ctx, tx, documents)
		in.must(err)
		in.must(evidence.Publish(ctx, tx, hashes...))
		leaves := make([]logdoc.Leaf, n)
		for i, hash := range hashes {
			leaves[i] = logdoc.Leaf{Kind: logdoc.KindEntry, CapabilityID: capabilityID, Tier: scoring.Liveness, Hash: hash}
		}
		return ledger.Append(ctx, tx, leaves...)
	}))
	in.Review()
}

// asked returns the requests that the instance gets while something is done.
func (in *instance) asked(during func()) (requests []string) {
	var mu sync.Mutex
	in.before.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.URL.RequestURI())
		return false
	}))
	defer in.before.Store(nil)
	during()
	return requests
}

// forge replaces a cached page with a well-formed other one.
func (in *instance) forge(path string, change func([]logdoc.Leaf) []logdoc.Leaf) {
	packed, err := os.ReadFile(path)
	in.must(err)
	plain, err := zstd.DecodeTo(nil, packed)
	in.must(err)
	var page []logdoc.Leaf
	in.must(gob.NewDecoder(bytes.NewReader(plain)).Decode(&page))
	var forged bytes.Buffer
	in.must(gob.NewEncoder(&forged).Encode(change(page)))
	in.must(os.WriteFile(path, zstd.EncodeTo(nil, forged.Bytes()), 0o600))
}

// twoSellers returns one whose scorecard has the other's among its peers.
func (in *instance) twoSellers(call recordtest.Call) (c, peer catalog.Capability) {
	c, peer = in.Add("https://seller.example/price", ""), in.Add("https://peer.example/price", "")
	in.Days(1, call, c, peer)
	in.Review()
	in.Days(1, call, c)
	in.Review()
	return c, peer
}

func TestAllDownloadsOnlyWhatIsNew(t *testing.T) {
	in := newInstance(t)
	c, peer := in.twoSellers(good)
	in.appendLeaves("cap_ffffffffffffffff", 5000)
	size := func() int { return pgtest.Value[int](t, in.DB, `SELECT size FROM checkpoint`) }
	var shown []string
	o := verify.Options{All: true, CacheDir: t.TempDir(), Progress: func(what string, done, total int64) {
		shown = append(shown, fmt.Sprint(done, "/", total, " ", what))
	}}
	run := func(says ...string) (starts string, peerCard bool) {
		card := pgtest.Value[string](t, in.DB, `SELECT card_hash FROM standings WHERE capability_id = $1 AND leads`, peer.ID)
		for _, request := range in.asked(func() { in.expect(c, o, verify.Same, says...) }) {
			if rest, found := strings.CutPrefix(request, "/v1/log/leaves?start="); found {
				starts += " " + strings.Split(rest, "&")[0]
			}
			peerCard = peerCard || strings.HasSuffix(request, card)
		}
		return strings.TrimSpace(starts), peerCard
	}
	want := func(when, starts string, peerCard bool, says ...string) {
		t.Helper()
		if gotStarts, gotCard := run(says...); gotStarts != starts || gotCard != peerCard {
			t.Errorf("%s: it asked for leaves from %q, and for the peer's card: %t", when, gotStarts, gotCard)
		}
	}

	first := size()
	want("at first", "0 5000", true, fmt.Sprintf("all %d; %[1]d downloaded", first), "evidence; 2 downloaded")
	if got, want := strings.Join(shown, ", "),
		fmt.Sprintf("5000/%d leaves of the log, %[1]d/%[1]d leaves of the log, 1/2 scorecards, 2/2 scorecards", first); got != want {
		t.Errorf("progress: %s", got)
	}
	want("with nothing new", "", false, fmt.Sprintf("all %d; 0 downloaded", first), "evidence; 0 downloaded")
	in.Probe(c, junk)
	in.Review()
	want("after a probe", strconv.Itoa(first), false, fmt.Sprintf("; %d downloaded", size()-first), "3 probe results cited")

	files, err := filepath.Glob(filepath.Join(o.CacheDir, "cards", "*"))
	in.must(err)
	for _, file := range files {
		in.must(os.WriteFile(file, zstd.EncodeTo(nil, []byte(`{}`)), 0o600))
	}
	in.must(os.Truncate(filepath.Join(o.CacheDir, "leaves", "0"), 1000))
	want("with damaged files", "0", true)
	want("once they are mended", "", false)

	o.CacheDir = files[0]
	want("with a file in place of the folder", "0 5000", true, "but not saved for the next run")
}

func TestACacheCannotHideALeaf(t *testing.T) {
	in := newInstance(t)
	c, _ := in.twoSellers(recordtest.Call{})
	// No scorecard follows this result, which only the log shows.
	in.appendLeaves(c.ID, 1)
	o := verify.Options{All: true, CacheDir: t.TempDir()}
	const finding = "no scorecard in LIVENESS_VERIFIED follows it"
	in.expect(c, o, verify.Different, finding)
	for name, change := range map[string]func([]logdoc.Leaf) []logdoc.Leaf{
		"nothing":          func(page []logdoc.Leaf) []logdoc.Leaf { return page },
		"its endpoint":     func(page []logdoc.Leaf) []logdoc.Leaf { page[len(page)-1].CapabilityID = "cap_other"; return page },
		"its position":     func(page []logdoc.Leaf) []logdoc.Leaf { page[len(page)-1].Position = 0; return page },
		"the order":        func(page []logdoc.Leaf) []logdoc.Leaf { slices.Reverse(page); return page },
		"the page's end":   func(page []logdoc.Leaf) []logdoc.Leaf { return page[:len(page)-1] },
		"a leaf before it": func(page []logdoc.Leaf) []logdoc.Leaf { return append(page[:1:1], page...) },
	} {
		in.forge(filepath.Join(o.CacheDir, "leaves", "0"), change)
		if report := in.expect(c, o, verify.Different, finding); strings.Contains(fmt.Sprint(report.Checks), "do not hash") {
			t.Errorf("changing %s in the cache was blamed on the instance: %v", name, report.Checks)
		}
	}
}

func TestACacheOfAnotherHistoryExcusesNothing(t *testing.T) {
	// The two have the same keys and the same name.
	before, after := newInstance(t), newInstance(t)
	c, _ := before.twoSellers(junk)
	after.twoSellers(good)
	o := verify.Options{All: true, CacheDir: t.TempDir()}
	o.Remembered = before.expect(c, o, verify.Same).Checkpoint

	// It signs a new history, and serves the old leaves.
	after.before.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/v1/log/leaves" {
			before.routes.ServeHTTP(w, r)
		}
		return r.URL.Path == "/v1/log/leaves"
	}))
	after.expect(c, verify.Options{All: true, CacheDir: o.CacheDir}, verify.Different, "do not hash to the checkpoint")
	after.before.Store(nil)
	after.expect(c, o, verify.Different, "history was rewritten")
	o.Remembered = ""
	after.expect(c, o, verify.Same)
}
