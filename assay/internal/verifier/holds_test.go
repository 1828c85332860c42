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

	open := func(host, folder string) error { return r.gate(host, folder, gate.Pass, gate.Warn) }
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

func TestAHostThatTimesOutOnAKindIsNotAccusedAndDoesNotPass(t *testing.T) {
	r := newRig(t)
	flawless := scripted.NewHost(scripted.Character{}, "s")
	const host = "direct:127.0.0.1"
	r.plan.Repeats = 4
	r.plan.Hosts = []string{host + ",url=" + r.serve(func(w http.ResponseWriter, request *http.Request) {
		body := string(must(io.ReadAll(request.Body)))
		if strings.Contains(body, `"stop":`) {
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		request.Body = io.NopCloser(strings.NewReader(body))
		flawless.ServeHTTP(w, request)
	})}
	r.post(r.seal(), "posted posted")

	page := r.fetch(r.URL("/"), 200)
	if !strings.Contains(page, `<li class="warn">`) || !strings.Contains(page, "stop (0 of 4)") || !strings.Contains(page, "so reads pass") {
		t.Error(page)
	}
	refused, ok := errors.AsType[*gate.RefusedError](r.gate(host, r.URL("/evidence")))
	if !ok || refused.Status != gate.Warn || !strings.Contains(refused.Error(), "stop (0 of 4)") {
		t.Errorf("given the evidence, the gate said %v", refused)
	}
}

// gate asks a new gate about a host, with the evidence in a folder.
func (r *rig) gate(host, folder string, allow ...gate.Status) error {
	g := must(gate.New(r.t.Context(), gate.Config{
		RPC: r.rpc, Registry: r.Chain.Verifiers.Hex(), Verifiers: []string{r.Wallet.Address.Hex()}, Now: r.clock.Now,
		Model: scripted.Model, Host: host, Evidence: folder, Allow: allow,
	}))
	defer g.Close()
	return g.Check(r.t.Context())
}
