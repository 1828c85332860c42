package clients

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func private(id string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", id))
}

func key(id string, purpose scorecard.Purpose, status string) scorecard.Key {
	return scorecard.Key{ID: id, PublicKey: private(id)[ed25519.SeedSize:], Purpose: purpose, Status: status}
}

func signature(id string, signed []byte) string {
	return "ed25519:" + base64.StdEncoding.EncodeToString(ed25519.Sign(private(id), signed))
}

// lies change a document's text before it is signed, and forgeries after.
var (
	lies = map[string]*strings.Replacer{
		"other_url":     strings.NewReplacer(`"url":"http://a.`, `"url":"http://b.`),
		"other_method":  strings.NewReplacer(`"method":"GET"`, `"method":"POST"`),
		"other_payee":   strings.NewReplacer(`"pay_to":null`, `"pay_to":"0xbb"`),
		"other_network": strings.NewReplacer(`"network":"eip155:8453",`, `"network":"eip155:137",`),
		"other_words":   strings.NewReplacer(`"q":"`, `"q":"not `),
		"other_schema":  strings.NewReplacer(`.v1"`, `.v0"`),
		"expired":       strings.NewReplacer(`"expires_at":"2026-01-01T01:`, `"expires_at":"2026-01-01T00:`),
	}
	forgeries = map[string]*strings.Replacer{
		"altered":       strings.NewReplacer(`"band":"`, `"band":"A`),
		"unsigned_name": strings.NewReplacer(`"band":`, `"BAND":"A","band":`),
	}
)

func (w *world) distort(by map[string]*strings.Replacer, document []byte) []byte {
	return []byte(cmp.Or(by[w.fault], strings.NewReplacer()).Replace(string(document)))
}

// sign takes a document that names its key.
func (w *world) sign(document []byte) json.RawMessage {
	signed, _ := digest.Canonical(json.RawMessage(w.distort(lies, document)))
	return w.distort(forgeries, fmt.Appendf(nil, `{"signature":%q,%s`, signature(w.signer, signed), signed[1:]))
}

func (w *world) serveTeppi(out http.ResponseWriter, r *http.Request) {
	w.served = append(w.served, r.URL.Path)
	if status, err := strconv.Atoi(w.fault); err == nil {
		out.WriteHeader(status)
		return
	}
	if w.fault == "down" || w.fault == "down_after_find" && r.Method == http.MethodPost {
		panic(http.ErrAbortHandler)
	}
	var reply []byte
	switch r.URL.Path {
	case "/.well-known/teppi-keys.json":
		reply = encode(scorecard.Keys{Keys: w.keys})
	case "/v1/check":
		var batch struct{ Items []scorecard.Question }
		_ = json.NewDecoder(r.Body).Decode(&batch)
		var items [][]byte
		for _, q := range batch.Items {
			items = append(items, w.sign(encode(w.answer(q))))
		}
		reply = fmt.Appendf(nil, `{"items":[%s]}`, bytes.Join(items, []byte(",")))
	case "/v1/find":
		reply = w.sign(encode(w.find(r)))
	case "/v1/recheck":
		reply = encode(scorecard.Recheck{Handshake: true})
	case "/v1/snapshot":
		out.Header().Set("ETag", strconv.Quote(digest.Of(w.snapshot)))
		if r.Header.Get("If-None-Match") == out.Header().Get("ETag") {
			w.served[len(w.served)-1] += " 304"
			out.WriteHeader(http.StatusNotModified)
		}
		reply = w.snapshot
	}
	_, _ = out.Write(reply)
}

func findings(codes []string) []scorecard.Finding {
	all := []scorecard.Finding{}
	for _, code := range codes {
		all = append(all, scorecard.Finding{Defect: code, Says: code})
	}
	return all
}

// byNetwork puts advice in the server's form, so that the server's own code picks a network's part.
func byNetwork(advice *scorecard.SnapshotCapability) standings.ByNetwork {
	b := standings.ByNetwork{Defects: findings(advice.Defects), DefectsElsewhere: findings(advice.DefectsElsewhere), Rails: []scorecard.Rail{}}
	for _, r := range advice.Rails {
		b.Rails = append(b.Rails, scorecard.Rail{RailOffer: r.RailOffer, Defects: findings(r.Defects)})
	}
	return b
}

func (w *world) answer(q scorecard.Question) scorecard.Answer {
	_, path, _ := strings.Cut(strings.TrimPrefix(q.URL, "http://"), "/")
	w.asked = append(w.asked, strings.TrimSpace(fmt.Sprintf("%s /%s %s", q.Method, path, q.Network)))
	advice := &scorecard.SnapshotCapability{Band: scoring.Unrated}
	if i := slices.IndexFunc(w.sellers, func(s seller) bool { return w.url(s) == strings.Split(q.URL, "?")[0] }); i >= 0 {
		advice = cmp.Or(w.sellers[i].Advice, advice)
	}
	builtIn, _ := rails.Find(q.Network)
	network, b := cmp.Or(builtIn.Network, q.Network), byNetwork(advice)
	a := scorecard.Answer{
		Schema: scorecard.CheckSchema, URL: q.URL, Method: cmp.Or(q.Method, http.MethodGet), Band: advice.Band, Stale: advice.Stale,
		Unseen: advice.Unseen, Defects: b.DefectsOn(network), Warnings: findings(advice.Warnings), Rails: b.Rails,
		PaidPayees: append([]string{}, advice.PaidPayees...), ExpiresAt: w.now.Add(time.Hour), Signed: scorecard.Signed{SigningKeyID: w.signer},
		// These are hard to write in canonical form.
		Composite: new(1e-7), Ceiling: new(0.1 + 0.7), Why: "<é\u2028😀\"\x01\x7f>",
	}
	if advice.Tier != "" {
		a.Tier = &advice.Tier
	}
	if q.Network != "" {
		a.Network = &q.Network
	}
	if offer, offered := b.OfferOn(network); offered {
		a.Observed = scorecard.Observed{Advertised: &scorecard.Price{Atomic: offer.Atomic, Asset: offer.Asset}, PayTo: &offer.PayTo}
		a.PayeeRotates = offer.PayeeRotates
	}
	return a
}

// find lists every seller that has advice, in order, and filters only by network.
func (w *world) find(r *http.Request) scorecard.FindAnswer {
	asked := r.URL.Query().Get
	limit, _ := strconv.Atoi(asked("limit"))
	a := scorecard.FindAnswer{
		Schema: scorecard.FindSchema, Items: []scorecard.FindItem{}, ExpiresAt: w.now.Add(time.Hour),
		Question: scorecard.FindQuestion{Query: asked("q"), MaxPrice: asked("max_price"), Network: asked("network"), Class: asked("class")},
		Signed:   scorecard.Signed{SigningKeyID: w.signer},
	}
	a.Question.Limit = limit
	for _, s := range w.sellers {
		if s.Advice == nil {
			continue
		}
		item := scorecard.FindItem{URL: w.url(s), Method: http.MethodGet, Band: s.Advice.Band, Offers: []scorecard.FindOffer{}}
		for _, r := range s.Advice.Rails {
			if price, err := money.ParseAtomic(r.Atomic, r.Decimals); err == nil && cmp.Or(asked("network"), r.Network) == r.Network {
				item.Offers = append(item.Offers,
					scorecard.FindOffer{Network: r.Network, Asset: r.Asset, PayTo: r.PayTo, Atomic: r.Atomic, PriceUSD: price.Dollars()[1:]})
			}
		}
		a.Items = append(a.Items, item)
	}
	return a
}

// issue makes a snapshot of the sellers, and of more, that is good for an hour.
func (w *world) issue(at time.Time, more ...scorecard.SnapshotCapability) []byte {
	s := scorecard.Snapshot{
		Schema: scorecard.SnapshotSchema, IssuedAt: at, ExpiresAt: at.Add(time.Hour), Networks: map[string]string{}, Capabilities: more,
	}
	for _, r := range rails.All() {
		s.Networks[r.Name] = r.Network
	}
	for _, known := range w.sellers {
		if known.Advice != nil {
			c := *known.Advice
			c.ID, c.Method, c.URL = "cap_"+known.Host+known.Path, http.MethodGet, w.url(known)
			s.Capabilities = append(s.Capabilities, c)
		}
	}
	body := w.distort(lies, encode(s))
	seal := encode(scorecard.Signed{SigningKeyID: w.signer, Signature: signature(w.signer, body)})
	return zipped(slices.Concat(seal, []byte("\n"), w.distort(forgeries, body)))
}
