package proofs

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/bits"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// root is RFC 6962's definition, on the leaf format of the manual.
func root(leaves []logdoc.Leaf) tlog.Hash {
	if l := leaves[0]; len(leaves) == 1 {
		return sha256.Sum256([]byte("\x00" + string(l.Kind) + "\n" + l.CapabilityID + "\n" + string(l.Tier) + "\n" + l.Hash + "\n"))
	}
	split := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
	left, right := root(leaves[:split]), root(leaves[split:])
	return sha256.Sum256(slices.Concat([]byte{1}, left[:], right[:]))
}

func TestTheLogProvesItself(t *testing.T) {
	r := recordtest.New(t)
	router := rest.New(config.Default().API, &huma.OpenAPI{}, slog.New(slog.NewTextHandler(t.Output(), nil)))
	Mount(router, r.DB)
	get := func(status int, format string, args ...any) []byte {
		t.Helper()
		w, path := httptest.NewRecorder(), "/v1/log/"+fmt.Sprintf(format, args...)
		if router.Echo.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil)); w.Code != status {
			t.Fatalf("%s: %d, want %d: %s", path, w.Code, status, w.Body)
		}
		return w.Body.Bytes()
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	appendOne := func(n int) (hash string, err error) {
		err = pgx.BeginFunc(t.Context(), r.DB, func(tx pgx.Tx) (err error) {
			if hash, err = evidence.PutPublic(t.Context(), tx, n); err != nil {
				return err
			}
			return ledger.Append(t.Context(), tx, logdoc.Leaf{Kind: logdoc.KindWithholding, Hash: hash})
		})
		return hash, err
	}

	get(http.StatusServiceUnavailable, "checkpoint")
	r.Review()
	empty := string(get(200, "checkpoint"))
	if !strings.HasPrefix(empty, "teppi.example/v1/log\n0\n47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=\n\n") {
		t.Errorf("the empty log's checkpoint is %q", empty)
	}
	c := r.Add("https://seller.example/", "")
	r.Days(3, recordtest.Call{Paid: true}, c)
	var writers errgroup.Group
	for n := range 13 {
		writers.Go(func() error { _, err := appendOne(n); return err })
	}
	r.Review()
	must(writers.Wait())
	r.Review()
	unsealed, err := appendOne(-1)
	must(err)

	var leaves []logdoc.Leaf
	for next := new(int64(0)); next != nil; {
		var page logdoc.Leaves
		must(json.Unmarshal(get(200, "leaves?limit=4&start=%d", *next), &page))
		leaves, next = append(leaves, page.Items...), page.Next
	}
	var own logdoc.Leaves
	must(json.Unmarshal(get(200, "leaves?capability_id=%s", c.ID), &own))
	if len(leaves) != 21 || len(own.Items) != 8 {
		t.Fatalf("%d leaves, of which %d are the capability's six entries and two cards", len(leaves), len(own.Items))
	}

	// The format of c2sp.org/signed-note, read with no library.
	keys, err := r.Signer.CheckpointKeys(t.Context(), r.DB)
	must(err)
	const name = "teppi.example/v1/log"
	text := fmt.Sprintf("%s\n21\n%s\n", name, root(leaves))
	want := text + "\n"
	for _, key := range []ed25519.PrivateKey{keys.Card, keys.Log} {
		id := sha256.Sum256(slices.Concat([]byte(name+"\n\x01"), key[ed25519.SeedSize:]))
		want += "— " + name + " " + base64.StdEncoding.EncodeToString(slices.Concat(id[:4], ed25519.Sign(key, []byte(text)))) + "\n"
	}
	if got := string(get(200, "checkpoint")); got != want {
		t.Errorf("the checkpoint is %q, want %q", got, want)
	}

	for size := int64(1); size <= 21; size++ {
		for i, leaf := range leaves[:size] {
			var in logdoc.Inclusion
			var grown logdoc.Consistency
			must(json.Unmarshal(get(200, "inclusion?hash=%s&size=%d", leaf.Hash, size), &in))
			must(tlog.CheckRecord(in.Proof.Hashes(), size, root(leaves[:size]), int64(i), root([]logdoc.Leaf{in.Leaf})))
			must(json.Unmarshal(get(200, "consistency?from=%d&to=%d", i+1, size), &grown))
			must(tlog.CheckTree(grown.Proof.Hashes(), size, root(leaves[:size]), int64(i+1), root(leaves[:i+1])))
		}
	}
	get(404, "inclusion?hash=%s", unsealed)
	get(404, "inclusion?hash=%s&size=5", leaves[5].Hash)
	for _, bad := range []string{
		"inclusion?hash=zz", "leaves?size=22", "leaves?start=-1", "leaves?limit=5001", "consistency", "consistency?from=9&to=8",
		"consistency?from=1&to=22",
	} {
		get(400, "%s", bad)
	}
}
