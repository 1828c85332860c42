package verify_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard/verify"
	"github.com/teppi/teppi/scoring"
)

var freeze = flag.Bool("freeze", false, "add a frozen record for the current versions")

// frozen is every answer that verifying one capability's cards asked for.
type frozen struct {
	CapabilityID string
	Answers      map[string]string
}

var frozenTiers = []scoring.Tier{scoring.Liveness, scoring.Outcome}

// A change to judging or scoring that breaks this test needs a new version, with
// the old rules kept in internal/rules.
func TestOldCardsVerifyUnderTheVersionsTheyName(t *testing.T) {
	current := fmt.Sprintf("testdata/verifier-%s-weights-%s.json.gz", judge.Version, scoring.WeightsVersion)
	if _, err := os.Stat(current); err != nil && *freeze {
		freezeRecord(t, current)
	}
	paths, _ := filepath.Glob("testdata/*.json.gz")
	if !slices.Contains(paths, filepath.FromSlash(current)) {
		t.Errorf("%s is missing: run this test with -freeze", current)
	}
	for _, path := range paths {
		server, capabilityID, err := serveFrozen(path)
		if err != nil {
			t.Fatalf("%s cannot be read: %v", path, err)
		}
		for _, tier := range frozenTiers {
			report, err := verify.Card(t.Context(), capabilityID, verify.Options{Origin: server.URL, Tier: tier, All: true})
			if err != nil || report.Result != verify.Same {
				t.Errorf("%s, %s: %v %+v", path, tier, err, report)
			}
		}
		server.Close()
	}
}

// serveFrozen answers as the recorded instance did.
func serveFrozen(path string) (server *httptest.Server, capabilityID string, err error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, "", err
	}
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, "", err
	}
	var record frozen
	if err := json.NewDecoder(plain).Decode(&record); err != nil {
		return nil, "", err
	}
	answer := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, record.Answers[r.RequestURI]) }
	return httptest.NewServer(http.HandlerFunc(answer)), record.CapabilityID, nil
}

func freezeRecord(t *testing.T, path string) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	calls := []recordtest.Call{
		good, junk, {Paid: true, Status: 500}, {Paid: true, Status: 500, NotCharged: true}, {Paid: true, Status: 429}, {Paid: true, Status: 202},
		{Paid: true, Status: 400, Query: "q=1"}, {Paid: true, Body: " "}, {Paid: true, Body: "{"}, {Paid: true, Body: `{"error":"no"}`},
		{Paid: true, Quote: 800}, {Down: true}, {Handshake: "HTTP/1.1 402 X\r\n\r\n{}"}, {Handshake: "HTTP/1.1 422 X\r\n\r\n"},
	}
	for day := range 3 * len(calls) {
		call := calls[day%len(calls)]
		call.MS = float64(80 + day*day%97)
		in.Days(1, call, c)
		if day >= 3*len(calls)-2 {
			in.Review()
		}
	}
	record, mu := frozen{c.ID, map[string]string{}}, new(sync.Mutex)
	in.before.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		answer := httptest.NewRecorder()
		in.routes.ServeHTTP(answer, r)
		mu.Lock()
		defer mu.Unlock()
		record.Answers[r.RequestURI] = answer.Body.String()
		return false
	}))
	for _, tier := range frozenTiers {
		in.expect(c, verify.Options{Tier: tier, All: true}, verify.Same)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	in.must(json.NewEncoder(packer).Encode(record))
	in.must(packer.Close())
	in.must(os.WriteFile(path, packed.Bytes(), 0o644))
}

func TestACardOfOldAndNewEntriesVerifies(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	ticket := recordtest.Call{Paid: true, Status: 202}
	for _, version := range []string{"2026.12.1", judge.Version} {
		for _, call := range []recordtest.Call{good, junk, ticket} {
			call.Version = version
			in.Days(6, call, c)
		}
		in.Review()
	}
	in.expect(c, verify.Options{All: true}, verify.Same)
	// The old rules call a ticket a failure, and the new ones unseen.
	if card := in.Card(c, scoring.Outcome); card.SampleCount != 30 || card.UnseenCount != 6 {
		t.Errorf("the card has %d samples and %d unseen calls", card.SampleCount, card.UnseenCount)
	}
}
