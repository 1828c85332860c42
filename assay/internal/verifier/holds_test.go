package verifier_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/gate"
	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/internal/record/evidence"
)

// download recounts the run served at an address, and returns all its text.
func (r *rig) download(address string, responses int) string {
	r.t.Helper()
	grades, packed := r.fetch(address+".json", 200), r.fetch(address+".tar.gz", 200)
	served := &bundle.Sealed{Grades: must(bundle.ParseGrades([]byte(grades))), Bundle: []byte(packed)}
	if count := served.Recount(nil); len(count.Findings) > 0 || count.Rejudged != responses {
		r.t.Errorf("%s: %+v", address, count)
	}
	return grades + string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(packed))))))
}

func TestAHeldHostIsInNothingPublic(t *testing.T) {
	r := newRig(t)
	r.broken.Store(true)
	sealed := r.seal()
	r.post(sealed, "posted held posted")

	twin, _, err := standing.Newest(t.Context(), r.Chain, grade.ID(scripted.Model), grade.ID("openrouter:twin"), r.Wallet.Address)
	check(err)
	packed := must(bundle.Download(t.Context(), http.DefaultClient, r.URL("/evidence"), twin.Evidence))
	if findings := bundle.RecountPosted(*twin, packed).Findings; len(findings) > 0 {
		t.Error(findings)
	}
	if public := r.download(r.URL(fmt.Sprintf("/evidence/%x", twin.Evidence)), 60); strings.Contains(public, "shaky") {
		t.Error("the posted grades' evidence names the held host")
	}
	own := r.download(must(r.Notices(t.Context()))[0].Link+"/evidence", 60)
	if !strings.Contains(own, "shaky") || strings.Contains(own, "twin") {
		t.Error("a notice's evidence should be of its host and the reference alone")
	}
	// Teppi's API serves whatever the shared store has published.
	_, err = evidence.GetPublic(t.Context(), r.DB, fmt.Sprintf("sha256:%x", sealed.Grades.Evidence))
	if !errors.Is(err, evidence.ErrUnknown) {
		t.Errorf("the store gave %v for the whole run", err)
	}

	whole := r.URL(fmt.Sprintf("/evidence/%x", sealed.Grades.Evidence))
	r.at(7*day - time.Second)
	for _, extension := range []string{"", ".json", ".tar.gz", ".tar.gz.sha256"} {
		r.fetch(whole+extension, 404)
	}
	r.at(7 * day)
	r.download(whole, 90)
}

func TestARefusalGetsANoticeAndThenFails(t *testing.T) {
	r := newRig(t)
	r.dodging.Store(true)
	r.post(r.seal(), "posted held posted")
	says := func(page string, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if !strings.Contains(page, text) {
				t.Errorf("%q is not in\n%s", text, page)
			}
		}
	}
	says(r.fetch(must(r.Notices(t.Context()))[0].Link, 200), "refused cases that were answered by", "HTTP 400 to 3 of 3")

	r.at(7 * day)
	r.post(r.seal(), "posted posted posted")
	// The chain has its 27 answers, and no sign of the three refusals.
	r.wantStatus("shaky", grade.Warn)
	says(r.fetch(r.URL("/"), 200), `<li class="fail">`, "end the answer at a stop sequence", "and so reads warn")

	open := func(host, folder string) error {
		g := must(gate.New(t.Context(), gate.Config{
			RPC: r.rpc, Registry: r.Chain.Verifiers.Hex(), Verifiers: []string{r.Wallet.Address.Hex()}, Now: r.clock.Now,
			Model: scripted.Model, Host: host, Evidence: folder, Allow: []gate.Status{gate.Pass, gate.Warn},
		}))
		defer g.Close()
		return g.Check(t.Context())
	}
	refused, ok := errors.AsType[*gate.RefusedError](open("openrouter:shaky", r.URL("/evidence")))
	if !ok || refused.Status != gate.Fail || !strings.Contains(refused.Error(), "it refuses stop") {
		t.Errorf("given the evidence, the gate said %v", refused)
	}
	if err := errors.Join(open("openrouter:shaky", ""), open("openrouter:twin", r.URL("/evidence"))); err != nil {
		t.Error(err)
	}
	if err := open("openrouter:twin", r.URL("/elsewhere")); !errors.Is(err, bundle.ErrAbsent) {
		t.Errorf("with the evidence missing, the gate said %v", err)
	}
}
