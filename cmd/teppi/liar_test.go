package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// liar stands in front of a real instance and holds its key. It signs whatever it
// has altered, and builds and signs a log to match.
type liar struct {
	r   *rig.Rig
	key signing.Key
	// card is served as the leading card. Unless it is replaced, it takes that card's leaf.
	card     scorecard.Card
	document []byte
	leaves   []logdoc.Leaf
	forged   map[string][]byte
	// unlisted is left out of the capability's leaves, and not out of the tree.
	unlisted string
	// gone answers 410.
	gone  string
	nodes []tlog.Hash
	// cited are the entries of the true card.
	cited []string
}

func newLiar(t *testing.T, r *rig.Rig, c catalog.Capability) *liar {
	key := must(must(r.Signer(t.Context(), signing.Cards)).Key(t.Context(), r.DB))
	return &liar{
		r: r, key: key, card: r.Card(c), leaves: rig.GetJSON[logdoc.Leaves](r, "/v1/log/leaves?limit=5000").Items, forged: map[string][]byte{},
	}
}

func (l *liar) bytes(hash string) ([]byte, error) {
	if data, ok := l.forged[hash]; ok {
		return data, nil
	}
	_, data := l.r.Get("/v1/evidence/" + hash)
	return data, nil
}

func (l *liar) forge(data []byte) string {
	l.forged[digest.Of(data)] = data
	return digest.Of(data)
}

func (l *liar) entry(hash string) (e judge.Entry) {
	_ = must(0, json.Unmarshal(must(l.bytes(hash)), &e))
	return e
}

// first returns the card's first entry with these reasons.
func (l *liar) first(reasons ...string) (string, judge.Entry) {
	i := slices.IndexFunc(l.card.EvidenceHashes, func(h string) bool { return slices.Equal(l.entry(h).Reasons, reasons) })
	hash := l.card.EvidenceHashes[i]
	return hash, l.entry(hash)
}

func (l *liar) bad() (string, judge.Entry) { return l.first(judge.BreaksSchema, judge.Charged) }

// swap puts another entry in one's place, in the card and in the log.
func (l *liar) swap(hash string, e judge.Entry) {
	forged := l.forge(must(digest.Canonical(e)))
	l.card.EvidenceHashes[slices.Index(l.card.EvidenceHashes, hash)] = forged
	l.leaves[slices.IndexFunc(l.leaves, func(leaf logdoc.Leaf) bool { return leaf.Hash == hash })].Hash = forged
	l.rescore()
}

// rejudge swaps in the entry that an altered observation earns.
func (l *liar) rejudge(hash string, o judge.Observation) {
	l.swap(hash, *must(judge.Judge(o, l.bytes)).Paid)
}

func (l *liar) append(kind logdoc.Kind, hash string) {
	l.leaves = append(l.leaves,
		logdoc.Leaf{Position: int64(len(l.leaves)), Kind: kind, CapabilityID: l.card.CapabilityID, Tier: l.card.Tier, Hash: hash})
}

func (l *liar) drop(hash string) {
	l.card.EvidenceHashes = slices.DeleteFunc(l.card.EvidenceHashes, func(h string) bool { return h == hash })
	l.rescore()
}

func (l *liar) rescore() {
	in := scoring.Input{CapabilityID: l.card.CapabilityID, Tier: l.card.Tier, AsOf: l.card.AsOf, ClassMedianMS: l.card.ClassMedianMS}
	for _, hash := range l.card.EvidenceHashes {
		in.Samples = append(in.Samples, l.entry(hash).Sample)
	}
	p95, _ := scoring.TrimmedP95(in.AsOf, in.Samples)
	l.card.Figures, l.card.P95MS = must(scoring.Score(in)), &p95
}

func (l *liar) sign(key signing.Key) []byte {
	l.card.Signed = scorecard.Signed{SigningKeyID: key.ID}
	l.card.Signature = must(signing.Sign(key, l.card))
	return must(digest.Canonical(l.card))
}

// tell makes one alteration, and returns the liar ready to serve.
func (l *liar) tell(lie func(*liar)) *liar {
	position := l.card.LogSize
	l.cited = slices.Clone(l.card.EvidenceHashes)
	if lie(l); l.document == nil {
		l.document = l.sign(l.key)
		l.leaves[position].Hash = l.forge(l.document)
	}
	for i, leaf := range l.leaves {
		l.nodes = append(l.nodes, must(tlog.StoredHashesForRecordHash(int64(i), leaf.TreeHash(), l))...)
	}
	return l
}

func (l *liar) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, l.nodes[i])
	}
	return hashes, nil
}

// answer returns nil for what the real instance is left to answer.
func (l *liar) answer(path string, query url.Values) []byte {
	size := int64(len(l.leaves))
	switch path {
	case "/v1/trust/" + l.card.CapabilityID:
		return l.document
	case "/v1/check":
		return l.check(query)
	case "/v1/log/checkpoint":
		return must(logdoc.Sign(logdoc.Name(l.r.Daemon.Origin), tlog.Tree{N: size, Hash: must(tlog.TreeHash(size, l))}, l.key.Private))
	case "/v1/log/leaves":
		id := query.Get("capability_id")
		return must(json.Marshal(logdoc.Leaves{Items: slices.DeleteFunc(slices.Clone(l.leaves), func(leaf logdoc.Leaf) bool {
			return id != "" && (leaf.CapabilityID != id || leaf.Hash == l.unlisted)
		})}))
	case "/v1/log/inclusion":
		if i := slices.IndexFunc(l.leaves, func(leaf logdoc.Leaf) bool { return leaf.Hash == query.Get("hash") }); i >= 0 {
			proof := logdoc.NewProof(must(tlog.ProveRecord(size, int64(i), l)))
			return must(json.Marshal(logdoc.Inclusion{Leaf: l.leaves[i], Size: size, Proof: proof}))
		}
	case "/v1/log/consistency":
		from := must(strconv.ParseInt(query.Get("from"), 10, 64))
		return must(json.Marshal(logdoc.Consistency{From: from, To: size, Proof: logdoc.NewProof(must(tlog.ProveTree(size, from, l)))}))
	}
	return l.forged[strings.TrimPrefix(path, "/v1/evidence/")]
}

// check makes the counts of the true answer agree with the entries that the liar cites.
func (l *liar) check(query url.Values) []byte {
	a := rig.GetJSON[scorecard.Answer](l.r, "/v1/check?"+query.Encode())
	for step, hashes := range map[int][]string{-1: l.cited, 1: l.card.EvidenceHashes} {
		for _, hash := range hashes {
			if delivered := l.entry(hash).Delivered; delivered != nil {
				a.Rails[0].Calls += step
				if *delivered {
					a.Rails[0].Passed += step
				}
			}
		}
	}
	return must(json.Marshal(a))
}

// stage is one origin, at which liars take turns.
type stage struct {
	atomic.Pointer[liar]
	origin string
}

func newStage(t *testing.T, r *rig.Rig) *stage {
	s := new(stage)
	honest := httputil.NewSingleHostReverseProxy(must(url.Parse(r.Daemon.Origin)))
	honest.Transport = &http.Transport{MaxIdleConnsPerHost: 8}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v1/evidence/"+s.Load().gone {
			w.WriteHeader(http.StatusGone)
			return
		}
		if data := s.Load().answer(request.URL.Path, request.URL.Query()); data != nil {
			_, _ = w.Write(data)
			return
		}
		honest.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	s.origin = server.URL
	return s
}
