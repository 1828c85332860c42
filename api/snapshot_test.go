package api_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/api"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

// opened wants a file that the key in force has signed.
func (s *site) opened(file []byte) scorecard.Snapshot {
	s.t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(file))
	s.must(err)
	content, err := io.ReadAll(unzipped)
	s.must(err)
	line, body, _ := bytes.Cut(content, []byte("\n"))
	signed := decode[scorecard.Signed](s.t, line)
	signature, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(signed.Signature, "ed25519:"))
	s.must(err)
	if !slices.ContainsFunc(s.keys().Keys, func(k scorecard.Key) bool {
		inForce := k.Purpose == scorecard.ForChecks && k.Status == "active"
		return inForce && k.ID == signed.SigningKeyID && ed25519.Verify(k.PublicKey, body, signature)
	}) {
		s.t.Fatalf("the check key has not signed the snapshot: %s", line)
	}
	return decode[scorecard.Snapshot](s.t, body)
}

func (s *site) snapshot() scorecard.Snapshot {
	s.t.Helper()
	return s.opened(s.get("/v1/snapshot").is(http.StatusOK).body)
}

func TestSnapshot(t *testing.T) {
	s := newSite(t)
	equal(t, "an empty catalog", encode(s.snapshot().Capabilities), "[]")
	thief, hidden := s.Add("https://thief.example/a", ""), s.Add("https://hidden.example/a", "")
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET asked = true, undeclared = true, pay = false WHERE id = $1`, hidden.ID)
	s.playEach(thief, good, junk, junk, junk)

	first := s.get("/v1/snapshot")
	held := s.opened(first.body)
	equal(t, "its life", held.ExpiresAt.Sub(s.Clock.Now()), 6*time.Hour)
	equal(t, "a short name", held.Networks["base"], "eip155:8453")
	equal(t, "a sentence", strings.HasPrefix(held.Says["kept_money"], "It kept the money"), true)
	both := []string{"not_delivering", "kept_money"}
	equal(t, "the capabilities", encode(held.Capabilities), encode([]scorecard.SnapshotCapability{{
		ID: thief.ID, Method: "GET", URL: thief.URL, Band: "UNRATED", Tier: *s.check(thief.URL).Tier, Passed: true,
		Defects: both, DefectsElsewhere: both[1:], Warnings: []string{"charged_for_failure"}, PaidPayees: []string{recordtest.Payee},
		Rails: []scorecard.SnapshotRail{{RailOffer: s.check(thief.URL).Rails[0].RailOffer, Defects: both}},
	}}))

	unchanged := "If-None-Match: " + first.header.Get("ETag")
	s.Clock.Advance(59 * time.Minute)
	s.get("/v1/snapshot", unchanged).is(http.StatusNotModified)
	s.Clock.Advance(time.Minute)
	renewed := s.opened(s.get("/v1/snapshot", unchanged).is(http.StatusOK).body)
	equal(t, "its date after an hour", renewed.IssuedAt.Sub(held.IssuedAt), time.Hour)

	s.Add("https://new.example/a", "")
	equal(t, "the date of other content in the same second", s.snapshot().IssuedAt.Sub(renewed.IssuedAt), time.Second)
}

func TestProcessesServeOneSnapshot(t *testing.T) {
	s := newSite(t, cached)
	second, err := api.New(s.options)
	s.must(err)
	fromSecond := func() []byte {
		w := httptest.NewRecorder()
		second.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/snapshot", nil))
		return w.Body.Bytes()
	}
	first := s.get("/v1/snapshot").body
	s.Clock.Advance(time.Minute)
	equal(t, "the file when nothing has changed", bytes.Equal(s.get("/v1/snapshot").body, first), true)
	s.Add("https://new.example/a", "")
	s.Clock.Advance(30 * time.Second)
	equal(t, "the file within the minute", bytes.Equal(s.get("/v1/snapshot").body, first), true)

	later := fromSecond()
	equal(t, "capabilities from a process that has just begun", len(s.opened(later).Capabilities), 1)
	equal(t, "the first process follows, byte for byte", bytes.Equal(s.get("/v1/snapshot").body, later), true)

	date := s.opened(later).IssuedAt
	s.Add("https://newer.example/a", "")
	s.rotate(signing.Checks, "3")
	s.Clock.Advance(time.Second)
	equal(t, "capabilities under the new key", len(s.snapshot().Capabilities), 2)
	equal(t, "their date, which outdates no other file of that minute", s.snapshot().IssuedAt, date)
}

func TestALargeSnapshotIsMadeAhead(t *testing.T) {
	var prepare func(context.Context) error
	s := newSite(t, cached, func(s *site) { s.options.EachMinute = func(work func(context.Context) error) { prepare = work } })
	added := 0
	grow := func(after time.Duration) {
		added++
		s.Add(fmt.Sprint("https://seller.example/", added), "")
		s.Clock.Advance(after)
	}
	size := func() int { return len(s.snapshot().Capabilities) }
	s.must(prepare(t.Context()))
	grow(0)
	equal(t, "a small catalog, which is read when asked for", size(), 1)

	const many = 5000
	s.multiply(many)
	s.must(prepare(t.Context()))
	grow(time.Minute)
	equal(t, "a large one, before the next is made", size(), many+1)
	s.must(prepare(t.Context()))
	equal(t, "once it is made", size(), many+2)

	s.Clock.Advance(time.Hour)
	s.must(prepare(t.Context()))
	grow(9 * time.Minute)
	s.must(prepare(t.Context()))
	equal(t, "when nobody has asked for an hour", size(), many+2)
	s.must(prepare(t.Context()))
	equal(t, "the minute after somebody has", size(), many+3)
	grow(12 * time.Minute)
	equal(t, "when none has been made for too long", size(), many+4)
}

// The clients are held to the same file.
func TestMatchingCases(t *testing.T) {
	s := newSite(t)
	data, err := os.ReadFile("../scorecard/testdata/matching.json")
	s.must(err)
	file := decode[struct {
		scorecard.Snapshot
		Cases []struct {
			scorecard.Question
			Why           string
			Matched       scorecard.Match
			CapabilityID  *string `json:"capability_id"`
			Defects       []string
			InheritedFrom *string `json:"inherited_from"`
		}
	}](t, data)
	for _, c := range file.Capabilities {
		s.advise(c)
	}
	equal(t, "the snapshot's capabilities", encode(s.snapshot().Capabilities), encode(file.Capabilities))
	for _, tt := range file.Cases {
		a := s.ask(tt.Question)
		equal(t, tt.Why+": matched", a.Matched, tt.Matched)
		equal(t, tt.Why+": id", text(a.CapabilityID), text(tt.CapabilityID))
		equal(t, tt.Why+": defects", codes(a.Defects), strings.Join(tt.Defects, " "))
		equal(t, tt.Why+": inherited from", text(a.InheritedFrom), text(tt.InheritedFrom))
	}
}

// advise lists an endpoint, and stores its advice as the issuer would.
func (s *site) advise(c scorecard.SnapshotCapability) {
	_, err := catalog.Add(s.t.Context(), s.DB, catalog.Addition{Address: capability.Address{Method: c.Method, URL: c.URL}}, s.Clock.Now())
	s.must(err)
	pgtest.Exec(s.t, s.DB, `UPDATE capabilities SET status = $2 WHERE id = $1`, c.ID, cmp.Or(c.Status, "active"))
	worded := func(codes []string) []scorecard.Finding {
		all := []scorecard.Finding{}
		for _, code := range codes {
			all = append(all, scorecard.Finding{Defect: code, Says: "It is faulty."})
		}
		return all
	}
	rails, accused := []scorecard.Rail{}, false
	for _, r := range c.Rails {
		rails = append(rails, scorecard.Rail{RailOffer: r.RailOffer, Defects: worded(r.Defects)})
		accused = accused || slices.Contains(r.Defects, "kept_money") || slices.Contains(r.Defects, "not_delivering")
	}
	pgtest.Exec(s.t, s.DB, `
		INSERT INTO advice (capability_id, defects, defects_elsewhere, warnings, rails, passed, accused_at)
		SELECT id, $2, $3, '[]', $4, $5, CASE WHEN $6 THEN spelling_key(origin, path, templated) END FROM capabilities WHERE id = $1`,
		c.ID, worded(c.Defects), worded(c.DefectsElsewhere), rails, c.Passed, accused)
}
