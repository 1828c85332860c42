package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// foreign has what JSON encoders disagree on: HTML, a line separator and a surrogate pair.
const foreign = "Météo <東京> & 😀\u2028"

func TestNodeVerifiesWhatIsServed(t *testing.T) {
	node := tools.Find(t, "node")
	s := newSite(t)
	c := s.Add("https://météo.example/prévision", "weather")
	_, err := catalog.Add(t.Context(), s.DB, catalog.Addition{Address: c.Address, Name: foreign}, s.Clock.Now())
	s.must(err)
	s.Days(31, good, c)
	s.Review()
	card := string(s.get("/v1/trust/" + c.ID).is(http.StatusOK).body)
	answer := string(s.get(checkPath(scorecard.Question{URL: "https://météo.example/prévision?q=" + foreign})).is(http.StatusOK).body)
	if !strings.Contains(card, "<東京> & 😀") || !strings.Contains(answer, foreign) ||
		decode[scorecard.Answer](t, []byte(answer)).Composite == nil {
		t.Fatalf("the text or the figures are missing:\n%s\n%s", card, answer)
	}
	checkKey, cardKey := decode[scorecard.Signed](t, []byte(answer)).SigningKeyID, decode[scorecard.Signed](t, []byte(card)).SigningKeyID
	s.rotate(signing.Cards, "3")

	for _, tt := range []struct{ name, document, want string }{
		{"a card under a retired key", card, "verified"},
		{"an answer", answer, "verified"},
		{"a card with other escapes and order", encode(decode[scorecard.Card](t, []byte(card))), "verified"},
		{"a card with another name", strings.Replace(card, "東京", "京都", 1), "altered"},
		{"an answer with another count", strings.Replace(answer, `"sample_count":31`, `"sample_count":310`, 1), "altered"},
		{"a card that names the check key", strings.Replace(card, cardKey, checkKey, 1), "unverified"},
	} {
		cmd := exec.CommandContext(t.Context(), node, "../test/interop/verify.mjs", s.url)
		cmd.Stdin, cmd.Stderr = strings.NewReader(tt.document), t.Output()
		out, err := cmd.Output()
		if string(out) != tt.want+"\n" || (err == nil) != (tt.want == "verified") {
			t.Errorf("%s: %q (%v), want %s", tt.name, out, err, tt.want)
		}
	}
}

type page[T any] struct {
	Items []T
	Next  *string
}

// walk follows a list's cursor to its end.
func walk[T any](s *site, path string) (all []T) {
	s.t.Helper()
	for cursor := new(""); cursor != nil; {
		p := read[page[T]](s.get(path + "&cursor=" + *cursor))
		all, cursor = append(all, p.Items...), p.Next
	}
	return all
}

func TestCapabilities(t *testing.T) {
	s := newSite(t)
	equal(t, "an empty list", string(s.get("/v1/capabilities").body), `{"items":[],"next":null}`+"\n")
	honest := s.Add("https://honest.example/a", "weather")
	thief := s.Add("https://thief.example/a", "weather")
	young := s.Add("https://young.example/a", "rates")
	free, unprobed := s.Add("https://honest.example/free", "rates"), s.Add("https://unprobed.example/a", "rates")
	for range 30 {
		s.Days(1, good, honest)
		s.Probe(thief, junk)
	}
	s.Probe(young, good)
	s.Probe(free, recordtest.Call{})
	s.Review()

	list := has(t, s.get("/v1/capabilities?band=F").body, "items next")
	item := has(t, decode[[]json.RawMessage](t, list["items"])[0], "id name url method class tier band composite sample_count components")
	card := decode[object](t, s.get("/v1/trust/"+thief.ID).body)
	for _, name := range strings.Fields("name url method class tier band composite sample_count") {
		equal(t, name, string(item[name]), string(card[name]))
	}

	ids := func(all ...catalog.Capability) (ids []string) {
		for _, c := range all {
			ids = append(ids, c.ID)
		}
		return ids
	}
	byID := func(all ...catalog.Capability) []string { return slices.Sorted(slices.Values(ids(all...))) }
	for query, want := range map[string][]string{
		"":                                    byID(honest, thief, young, free, unprobed),
		"tier=OUTCOME_VERIFIED":               ids(honest, thief, young),
		"tier=OUTCOME_VERIFIED&sort=id":       byID(honest, thief, young),
		"tier=OUTCOME_VERIFIED&class=weather": ids(honest, thief),
		"tier=DELIVERY_VERIFIED":              nil,
		"class=Rates":                         byID(young, free, unprobed),
		"origin=https://HONEST.example/":      byID(honest, free),
		"band=F":                              ids(thief),
		"band=UNRATED":                        byID(young, free, unprobed),
	} {
		for _, limit := range []string{"1", "100"} {
			var got []string
			for _, item := range walk[struct{ ID string }](s, "/v1/capabilities?limit="+limit+"&"+query) {
				got = append(got, item.ID)
			}
			equal(t, query+" by "+limit, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	cursor := *read[page[object]](s.get("/v1/capabilities?limit=1")).Next
	for query, cause := range map[string]string{
		"sort=composite": "ranking needs tier=", "tier=gold": "query.tier", "limit=0": "query.limit", "limit=501": "query.limit",
		"cursor=zz":                              "cursor",
		"tier=OUTCOME_VERIFIED&cursor=" + cursor: "another order", "origin=honest.example": "origin",
	} {
		s.get("/v1/capabilities?"+query).refuses(400, "bad_request", cause)
	}
}

func TestCardsAndEvidence(t *testing.T) {
	s := newSite(t)
	c, unprobed := s.Add("https://honest.example/a", "weather"), s.Add("https://unprobed.example/a", "")
	for range 3 {
		s.Days(1, good, c)
		s.Review()
	}
	served := s.get("/v1/trust/" + c.ID).is(http.StatusOK)
	has(t, served.body, `
		schema capability_id url method class tier as_of class_median_ms class_hash draws_per_day log_size band composite ceiling
		sample_count window bootstrap_seed diversity flags components evidence_hashes settlement_tx request_hash response_hash weights_version
		verifier_version method_url previous signing_key_id signature`)
	signed, err := s.keys().Verify(served.body, scorecard.ForCards)
	s.must(err)
	card := decode[scorecard.Card](t, signed)
	equal(t, "the main scorecard's schema", card.Schema, "teppi.scorecard.v1")
	equal(t, "its tier", card.Tier, "OUTCOME_VERIFIED")
	equal(t, "its evidence", len(card.EvidenceHashes), 3)
	equal(t, "the free card's transaction", string(read[object](s.get("/v1/trust/" + c.ID + "?tier=LIVENESS_VERIFIED"))["settlement_tx"]),
		"null")
	s.get("/v1/trust/"+c.ID+"?tier=DELIVERY_VERIFIED").refuses(404, "not_found", "no scorecard for tier=")
	s.get("/v1/trust/"+unprobed.ID).refuses(404, "not_found", "no scorecard yet")
	s.get("/v1/trust/cap_0").refuses(404, "not_found", "no endpoint")
	s.get("/v1/trust/cap_%00").refuses(400, "bad_request", "NUL")
	s.get("/v1/trust/cap_0/history").refuses(404, "not_found", "no endpoint")

	equal(t, "cards of both tiers", len(walk[object](s, "/v1/trust/"+c.ID+"/history?limit=4")), 6)
	equal(t, "cards before a probe", len(walk[object](s, "/v1/trust/"+unprobed.ID+"/history?")), 0)
	link := digest.Of(served.body)
	for _, document := range walk[json.RawMessage](s, "/v1/trust/"+c.ID+"/history?limit=2&tier=OUTCOME_VERIFIED") {
		equal(t, "the next card in the chain", digest.Of(document), link)
		link = text(decode[scorecard.Card](t, document).Previous)
	}
	equal(t, "the first card's previous", link, "null")

	for _, hash := range append([]string{card.ClassHash, *card.Previous, *card.RequestHash, *card.ResponseHash}, card.EvidenceHashes...) {
		digits := strings.TrimPrefix(hash, "sha256:")
		for _, spelling := range []string{hash, digits, "sha256%3A" + digits} {
			r := s.get("/v1/evidence/" + spelling).is(http.StatusOK)
			equal(t, spelling, digest.Of(r.body), hash)
			equal(t, "its type", r.header.Get("Content-Type"), "application/octet-stream")
			equal(t, "sniffing", r.header.Get("X-Content-Type-Options"), "nosniff")
			equal(t, "its disposition", r.header.Get("Content-Disposition"), "attachment")
		}
	}
	entry := s.get("/v1/evidence/" + card.EvidenceHashes[2]).body
	fields := has(t, entry, `schema capability_id tier request_hash response_hash handshake_request_hash handshake_response_hash
		input_source reasons listed quote settlement`)
	equal(t, "a settlement", decode[object](t, fields["settlement"]).names(), "amount asset network pay_to transaction")
	equal(t, "the newest response", *decode[judge.Entry](t, entry).ResponseHash, *card.ResponseHash)

	s.get("/v1/evidence/"+strings.Repeat("0", 64)).refuses(404, "not_found", "no published evidence")
	s.get("/v1/evidence/sha256:12").refuses(400, "bad_request", "64 hex digits")
	s.withhold(*card.ResponseHash)
	s.get("/v1/evidence/"+*card.ResponseHash, `If-None-Match: "`+*card.ResponseHash+`"`).refuses(410, "gone", "personal data")
}

func (s *site) withhold(hash string) {
	s.must(pgx.BeginFunc(s.t.Context(), s.DB, func(tx pgx.Tx) error {
		_, err := amend.Withhold(s.t.Context(), tx, amend.Gone{Hash: hash, Reason: "It holds personal data."}, s.Clock.Now())
		return err
	}))
}

func TestKeysRotate(t *testing.T) {
	s := newSite(t, cached)
	c := s.Add("https://honest.example/a", "")
	s.Days(1, good, c)
	s.Review()
	oldCard, oldAnswer := s.get("/v1/trust/"+c.ID).body, s.check(c.URL)
	s.rotate(signing.Cards, "3")
	s.rotate(signing.Checks, "4")
	s.Clock.Advance(1e9)
	newAnswer := s.check(c.URL)
	s.Days(1, good, c)
	s.Review()
	newCard := s.get("/v1/trust/" + c.ID).body

	listed := map[string]string{}
	for _, key := range read[struct{ Keys []object }](s.get("/.well-known/teppi-keys.json")).Keys {
		listed[decode[string](t, key["id"])] = fmt.Sprintf("%s: %d %s%s", key.names(), len(decode[[]byte](t, key["public_key"])),
			key["purpose"], key["status"])
	}
	equal(t, "keys", len(listed), 4)
	equal(t, "the old check key", listed[oldAnswer.SigningKeyID], `id public_key purpose status: 32 "check""retired"`)
	equal(t, "the new check key", listed[newAnswer.SigningKeyID], `id public_key purpose status: 32 "check""active"`)
	for status, card := range map[string][]byte{"retired": oldCard, "active": newCard} {
		_, err := s.keys().Verify(card, scorecard.ForCards)
		s.must(err)
		equal(t, "a card key", listed[decode[scorecard.Signed](t, card).SigningKeyID], `id public_key status: 32 "`+status+`"`)
	}
	equal(t, "the new card follows the old", text(s.Card(c, scoring.Outcome).Previous), digest.Of(oldCard))
}

func TestHealth(t *testing.T) {
	s := newSite(t)
	equal(t, "ready", string(bytes.TrimSpace(s.get("/readyz").is(http.StatusOK).body)), `{"status":"ok"}`)
	s.ready.Store(false)
	s.get("/readyz").refuses(503, "not_ready", "starting")
	s.get("/healthz").is(http.StatusOK)
}
