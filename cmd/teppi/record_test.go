package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/csv"
	"encoding/hex"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/verify"
	"github.com/teppi/teppi/scoring"
)

// patchy by turns sells, fails for free, and charges for junk.
var patchy = sellers.Seller{Name: "patchy", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
	switch {
	case c.N%4 == 2:
		c.Fail(http.StatusInternalServerError, "the upstream source failed")
	case c.N%4 != 3:
		c.Sell()
	case c.Charge():
		c.Respond(http.StatusOK, "application/json", []byte(`{"result":"thank you"}`))
	}
}}}

// failedChecks names the checks that found a difference or could not finish.
func failedChecks(r verify.Report) string {
	var names []string
	for _, c := range r.Checks {
		if c.Result != verify.Same && c.Result != verify.Skipped {
			names = append(names, c.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestTheRecordOfRealProbes(t *testing.T) {
	r := rig.New(t, rig.Options{Start: time.Now().AddDate(0, 0, -18).Truncate(24 * time.Hour)})
	c := r.Add(patchy, catalog.Addition{})
	for range 33 {
		r.Draw(c)
		r.Run(12 * time.Hour)
	}
	if card := r.Card(c); card.Composite == nil || len(rig.GetJSON[scorecard.Class](r, "/v1/evidence/"+card.ClassHash).Members) != 1 {
		t.Fatalf("the card is not rated against a class: %+v", card)
	}
	t.Run("a liar is caught", func(t *testing.T) { testLies(t, r, c) })
	t.Run("a rewritten history is reported", func(t *testing.T) { testRewriting(t, r, c) })
	t.Run("bad input is named", func(t *testing.T) { testRecordRefusals(t, r, c) })
	t.Run("an answer repeats the operator's input", func(t *testing.T) { testAnsweringChosenInput(t, r) })
	t.Run("an unpaid answer to a paid call must be asked for", func(t *testing.T) { testAnsweringPaidWithUnpaid(t, r) })
	t.Run("the manual's commands run", func(t *testing.T) { testManual(t, r, c) })
}

func testLies(t *testing.T, r *rig.Rig, c catalog.Capability) {
	dropHidden := func(l *liar) {
		l.unlisted, _ = l.bad()
		l.drop(l.unlisted)
	}
	halveAmount := func(l *liar) {
		hash, e := l.bad()
		e.Observed.Purchase.Attempt.Settlement.Amount = "5000"
		l.rejudge(hash, e.Observed)
	}
	relist := func(change func(*scorecard.Class)) func(*liar) {
		return func(l *liar) {
			list := rig.GetJSON[scorecard.Class](r, "/v1/evidence/"+l.card.ClassHash)
			change(&list)
			l.card.ClassHash, l.card.ClassMedianMS = l.forge(must(digest.Canonical(list))), max(1, *l.card.P95MS)
			if median, listed := list.Median(); listed {
				l.card.ClassMedianMS = median
			}
			l.rescore()
		}
	}
	leadWithFree := func(l *liar) { _, l.document = r.Get("/v1/trust/" + c.ID + "?tier=" + string(scoring.Liveness)) }
	emptyClass := relist(func(list *scorecard.Class) { list.Members = nil })
	all, rpc := []string{"--all"}, []string{"--rpc", r.Chain.URL()}
	s := newStage(t, r)
	for _, tt := range []struct {
		name  string
		lie   func(*liar)
		flags []string
		exit  int
		// by names the checks that object, and says is part of what they say.
		by, says string
	}{
		{"nothing", func(l *liar) { l.rescore() }, slices.Concat(all, rpc), 0, "", ""},
		{"the band", func(l *liar) { l.card.Band = scoring.A }, nil, 1, "figures", ""},
		{"a millionth of one bound", func(l *liar) { l.card.Components.Honesty.Lower += 1e-6 }, nil, 1, "figures", ""},
		{"a verdict", func(l *liar) {
			hash, e := l.bad()
			e.Correctness, e.Honesty = new(1.0), new(1.0)
			l.swap(hash, e)
		}, nil, 1, "verdicts figures", "correctness is 0, not 1; honesty is 0, not 1"},
		{"a transcript", func(l *liar) {
			_, e := l.bad()
			l.forged[*e.ResponseHash] = bytes.Replace(must(l.bytes(*e.ResponseHash)), []byte("thank you"), []byte("all is ok"), 1)
		}, nil, 1, "verdicts", "do not have that hash"},
		{"a transcript, with its hash", func(l *liar) {
			hash, e := l.bad()
			_, good := l.first(judge.Passed, judge.Charged)
			e.ResponseHash, e.Observed.Purchase.Attempt.Exchanges[0].ResponseHash = good.ResponseHash, *good.ResponseHash
			l.swap(hash, e)
		}, nil, 1, "verdicts figures", "correctness is 1, not 0"},
		{"an amount", func(l *liar) {
			hash, e := l.bad()
			e.Settlement.Amount = "5000"
			l.swap(hash, e)
		}, nil, 1, "verdicts", `settlement.amount is "10000", not "5000"`},
		{"an amount and its verdict, with the chain unasked", halveAmount, nil, 0, "", ""},
		{"an amount and its verdict", halveAmount, rpc, 1, "chain", "shows 10000 to"},
		{"a charge, denied", func(l *liar) {
			hash, e := l.bad()
			e.Observed.Purchase.Attempt.Settlement = nil
			l.rejudge(hash, e.Observed)
		}, rpc, 1, "chain", "as spent"},
		{"a charge, invented", func(l *liar) {
			hash, e := l.first(judge.ServerError, judge.NotCharged)
			_, bad := l.bad()
			bad.Settlement.Transaction, e.Observed.Purchase.Attempt.Settlement = "0x"+strings.Repeat("ab", 32), bad.Settlement
			l.rejudge(hash, e.Observed)
		}, rpc, 1, "chain", "as unused"},
		{"a charge, borrowed from another call", func(l *liar) {
			hash, e := l.first(judge.ServerError, judge.NotCharged)
			_, bad := l.bad()
			e.Observed.Purchase.Attempt.Settlement = bad.Settlement
			l.rejudge(hash, e.Observed)
		}, rpc, 1, "chain", "no payment by that authorization"},
		{"a good call, told twice", func(l *liar) {
			hash, e := l.bad()
			_, good := l.first(judge.Passed, judge.Charged)
			e.Observed.Purchase = good.Observed.Purchase
			l.rejudge(hash, e.Observed)
		}, nil, 1, "verdicts", "the same payment"},
		{"an answer from another path", func(l *liar) {
			hash, e := l.bad()
			for _, x := range []*judge.Exchange{&e.Observed.Handshake[0], &e.Observed.Purchase.Attempt.Exchanges[0]} {
				x.RequestHash = l.forge(bytes.Replace(must(l.bytes(x.RequestHash)), []byte("/weather"), []byte("/broken"), 1))
			}
			l.rejudge(hash, e.Observed)
		}, nil, 1, "verdicts", "not to this endpoint"},
		{"a payment for another path", func(l *liar) {
			hash, e := l.bad()
			x := &e.Observed.Purchase.Attempt.Exchanges[0]
			x.RequestHash = l.forge(bytes.Replace(must(l.bytes(x.RequestHash)), []byte("/weather"), []byte("/broken"), 1))
			l.rejudge(hash, e.Observed)
		}, nil, 1, "verdicts", "paid request is not to this endpoint"},
		{"a poll that no answer pointed to", func(l *liar) {
			hash, e := l.bad()
			_, good := l.first(judge.Passed, judge.Charged)
			a := e.Observed.Purchase.Attempt
			a.Exchanges = append(a.Exchanges, good.Observed.Purchase.Attempt.Exchanges[0])
			l.rejudge(hash, e.Observed)
		}, nil, 1, "verdicts", "no answer of the seller's points"},
		{"a 410 that the log does not explain", func(l *liar) {
			_, e := l.bad()
			l.gone = *e.ResponseHash
		}, nil, 1, "verdicts", "no withholding"},
		{"a refund, invented", func(l *liar) {
			hash, e := l.bad()
			e.Observed.Purchase.Attempt.Refunds = []judge.Refund{{Transaction: e.Settlement.Transaction, LogIndex: 1, Amount: "10000"}}
			l.rejudge(hash, e.Observed)
		}, rpc, 1, "chain", "back after the payment"},
		{"a dropped sample", func(l *liar) {
			hash, _ := l.bad()
			l.drop(hash)
		}, nil, 1, "coverage figures", "the scorecard leaves it out (breaks_schema, charged)"},
		{"a dropped sample that is not listed, with no replay", dropHidden, nil, 0, "", ""},
		{"a dropped sample that is not listed", dropHidden, all, 1, "coverage figures", "the scorecard leaves it out"},
		{"a log_size that disowns the newest entries", func(l *liar) { l.card.LogSize-- }, nil, 1, "log", "log_size"},
		{"a date in the future", func(l *liar) { l.card.AsOf = l.card.AsOf.AddDate(0, 0, 7) }, nil, 1, "signature class", "future"},
		{"the class median", func(l *liar) {
			l.card.ClassMedianMS *= 10
			l.rescore()
		}, nil, 1, "figures", ""},
		{"a member's latency", relist(func(list *scorecard.Class) { list.Members[0].P95MS += 500 }), nil, 1, "class", "is not a rated scorecard"},
		{"a member left out", emptyClass, all, 1, "class", "the list leaves out"},
		{"an earlier card", func(l *liar) { l.document = must(l.bytes(*l.card.Previous)) }, nil, 1, "log", "not the scorecard in force"},
		{"the free card as the leading one", leadWithFree, nil, 1, "log", "not the scorecard in force"},
		{"a withdrawal with no cause", func(l *liar) {
			l.append(logdoc.KindWithdrawal, digest.Of(nil))
			leadWithFree(l)
		}, nil, 1, "log", "yet OUTCOME_VERIFIED has no scorecard"},
		{"no card after a new entry", func(l *liar) { l.append(logdoc.KindEntry, digest.Of(nil)) },
			nil, 1, "log", "no scorecard in OUTCOME_VERIFIED follows"},
		{"a card for this reader alone", func(l *liar) {
			l.card.Name = "another"
			l.document = l.sign(l.key)
		}, nil, 1, "log", "not in the log"},
		{"a card changed after signing", func(l *liar) {
			l.document = bytes.Replace(l.sign(l.key), []byte(`"name":"patchy"`), []byte(`"name":"steady"`), 1)
		}, nil, 1, "signature log", "does not match"},
		{"an unlisted key", func(l *liar) {
			l.key = signing.Key{ID: "key_stranger", Private: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
		}, nil, 1, "signature history", "does not list that key"},
		{"a verifier that nobody has", func(l *liar) {
			hash, e := l.bad()
			e.VerifierVersion, e.Correctness = "2099.01.1", new(1.0)
			l.swap(hash, e)
		}, nil, 2, "verdicts", "verify with a newer one"},
	} {
		s.Store(newLiar(t, r, c).tell(tt.lie))
		args := append([]string{"verify", c.ID, "--origin", s.origin, "--state-dir", t.TempDir()}, tt.flags...)
		report := teppiJSON[verify.Report](t, tt.exit, args...)
		said := tt.says == "" ||
			slices.ContainsFunc(report.Checks, func(c verify.Check) bool { return strings.Contains(strings.Join(c.Problems, "\n"), tt.says) })
		if failedChecks(report) != tt.by || !said || (report.Result == verify.Unverified) != (tt.name == "an unlisted key") {
			t.Errorf("altering %s: %s by %q, want %q saying %q\n%+v", tt.name, report.Result, failedChecks(report), tt.by, tt.says, report.Checks)
		}
	}

	s.Store(newLiar(t, r, c).tell(func(l *liar) { l.card.Band = scoring.A }))
	got := teppi(t, "verify", c.ID, "--origin", s.origin, "--state-dir", t.TempDir())
	shown := regexp.MustCompile(`(?s)\nband +different +[DF], where the scorecard says A\n.*\ncomposite +same +0\.\d+\n.*\ndifferent: `)
	if !shown.MatchString(got.stdout) {
		t.Errorf("a person is shown:\n%s", got.stdout)
	}
}

func testRewriting(t *testing.T, r *rig.Rig, c catalog.Capability) {
	s, state := newStage(t, r), t.TempDir()
	run := func(lie func(*liar), exit int, by string, flags ...string) {
		t.Helper()
		s.Store(newLiar(t, r, c).tell(lie))
		args := append([]string{"verify", c.ID, "--origin", s.origin + "/", "--state-dir", state}, flags...)
		if got := teppiJSON[verify.Report](t, exit, args...); failedChecks(got) != by {
			t.Errorf("objections by %q, want %q: %+v", failedChecks(got), by, got.Checks)
		}
	}
	grown := func(l *liar) { l.append(logdoc.KindCounterProbe, digest.Of(nil)) }
	// Nothing but an earlier checkpoint can show that this answer was never given.
	forged := func(l *liar) {
		grown(l)
		hash, e := l.bad()
		_, good := l.first(judge.Passed, judge.Charged)
		e.Observed.Purchase.Attempt.Exchanges[0].ResponseHash = *good.ResponseHash
		l.rejudge(hash, e.Observed)
	}
	run(func(*liar) {}, 0, "")
	misnamed := teppi(t, "verify", c.ID, "--origin", s.origin, "--state-dir", state, "--log-name", "other.example/v1/log")
	if misnamed.exit != 1 || misnamed.stderr != "" || !strings.Contains(misnamed.stdout, "different: the log's name differs") {
		t.Errorf("with another name: %+v", misnamed)
	}
	run(grown, 0, "")
	run(func(*liar) {}, 1, "history")
	run(forged, 1, "history")
	run(forged, 1, "history")
	if kept := must(filepath.Glob(filepath.Join(state, "*.conflict-*"))); len(kept) != 4 {
		t.Errorf("the two conflicts are kept as %q", kept)
	}
	run(forged, 0, "", "--forget")
	run(forged, 0, "")
}

func testRecordRefusals(t *testing.T, r *rig.Rig, c catalog.Capability) {
	operate(t, r)
	origin, card, nothing := r.Daemon.Origin, r.Card(c), digest.Of([]byte("nothing"))
	damaged := t.TempDir()
	_ = must(0, durable.Replace(filepath.Join(damaged, url.QueryEscape(origin)), []byte("junk")))
	for _, tt := range []struct {
		args []string
		exit int
		says string
	}{
		{[]string{"verify", c.ID}, 1, "--origin"},
		{[]string{"verify", c.ID, "--origin", "teppi.example"}, 1, "such as https://"},
		{[]string{"verify", c.ID, "--origin", origin + "/v1/trust"}, 2, "not one of its pages"},
		{[]string{"verify", c.URL, "--origin", origin}, 1, "finds one by its URL"},
		{[]string{"verify", "cap_0123456789abcdef", "--origin", origin}, 1, "no endpoint has the id"},
		{[]string{"verify", c.ID, "--origin", origin, "--tier", "paid"}, 1, "OUTCOME_VERIFIED"},
		{[]string{"verify", c.ID, "--origin", origin, "--tier", "delivery_verified"}, 1, "has no scorecard"},
		{[]string{"verify", c.ID, "--origin", origin, "--card", card.EvidenceHashes[0]}, 1, "not a teppi.scorecard.v1"},
		{[]string{"verify", c.ID, "--origin", origin, "--rpc", "localhost"}, 2, "RPC URL must start with"},
		{[]string{"verify", c.ID, "--origin", origin, "--state-dir", damaged}, 2, "--forget replaces it"},
		{[]string{"counter-probe", "--origin", origin}, 1, "give a probe result's hash"},
		{[]string{"counter-probe", nothing, "--origin", origin}, 1, "no published evidence"},
		{[]string{"counter-probe", *card.Previous, "--origin", origin}, 1, "is not a probe result"},
		{[]string{"correct", card.EvidenceHashes[0]}, 1, "give a reason"},
		{[]string{"correct", "--reason", "why"}, 1, "either"},
		{[]string{"correct", *card.Previous, "--reason", "why"}, 1, "is not a probe result"},
		{[]string{"correct", "--verifier-version", "1", "--reason", "why"}, 1, judge.Version},
		{[]string{"evidence", "gone", "abc", "--reason", "why"}, 1, "64 hex digits"},
		{[]string{"evidence", "gone", nothing, "--reason", "why"}, 1, "--never-kept"},
		{[]string{"evidence", "gone", *card.Previous, "--reason", "why"}, 1, "own statements"},
	} {
		if got := teppi(t, tt.args...); got.exit != tt.exit || !strings.Contains(got.stderr, tt.says) {
			t.Errorf("teppi %s: %+v", strings.Join(tt.args, " "), got)
		}
	}
}

func testAnsweringChosenInput(t *testing.T, r *rig.Rig) {
	c := r.Add(r.Seller("template"),
		catalog.Addition{Inputs: must(catalog.ReadInputs(strings.NewReader(
			`[{"path": {"id": "chosen"}, "query": {"unit": "t"}, "headers": {"X-Unit": "t", "Accept": "application/json"}}]`)))})
	r.Probe(c)
	answered := rig.GetJSON[scorecard.Card](r, "/v1/trust/"+c.ID+"?tier="+string(scoring.Liveness))
	report := teppiJSON[standalone.CounterProbeReport](t, 0, "counter-probe", answered.EvidenceHashes[0], "--origin", r.Daemon.Origin, "--out",
		t.TempDir(), "--dry-run")
	if status, _ := r.Get("/v1/evidence/" + report.EvidenceHash); status != http.StatusNotFound {
		t.Errorf("after a dry run, the filing answers %d", status)
	}
	filed := teppiJSON[standalone.CounterProbeReport](t, 0, "counter-probe", "--file", report.File, "--origin", r.Daemon.Origin)
	request := rig.GetJSON[logdoc.Filing](r, "/v1/evidence/"+report.EvidenceHash).Request
	if digest.Of(request) != *answered.RequestHash || !bytes.Contains(request, []byte("chosen")) || filed.ProofURL != report.ProofURL {
		t.Errorf("filed %+v, with the request %s", filed, request)
	}
}

// operate points the operator's commands at the rig's database, from an empty home.
func operate(t *testing.T, r *rig.Rig) {
	path := filepath.Join(t.TempDir(), "teppi.toml")
	_ = must(0, durable.Replace(path, nil))
	t.Setenv("TEPPI_CONFIG", path)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("DATABASE_URL", r.Config.DatabaseURL)
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)\n```")

func testManual(t *testing.T, r *rig.Rig, c catalog.Capability) {
	pages := string(must(os.ReadFile("../../docs/answering.md"))) + string(must(os.ReadFile("../../docs/verifying.md")))
	t.Chdir(t.TempDir())
	operate(t, r)
	// A person's own payment is signed by the machine's clock.
	r.Run(time.Since(r.Clock.Now()))
	r.Clock.Release()
	r.Market.Add(sellers.Seller{Name: patchy.Name})
	seller := evm.NamedAccount("the seller's own wallet")
	_ = must(0, r.Chain.Mint(big.NewInt(50_000), seller.Address))
	_ = must(0, durable.Replace("key.txt", hex.AppendEncode(nil, crypto.FromECDSA(seller.Key))))

	l, before := newLiar(t, r, c), r.Card(c)
	answered, _ := l.bad()
	_, good := l.first(judge.Passed, judge.Charged)
	values := map[string]string{
		"ORIGIN": r.Daemon.Origin, "CAP": c.ID, "URL": c.URL, "RPC": r.Chain.URL(),
		"ENTRY": answered, "TRANSCRIPT": *good.ResponseHash, "KEY_FILE": "key.txt",
	}
	var listed []byte
	for _, block := range shellBlock.FindAllStringSubmatch(pages, -1) {
		if saved := must(filepath.Glob("teppi-counter-probe-*.json")); len(saved) > 0 {
			values["FILING"] = saved[0]
		}
		lines := csv.NewReader(strings.NewReader(os.Expand(block[1], func(name string) string { return values[name] })))
		lines.Comma, lines.FieldsPerRecord = ' ', -1
		for _, words := range must(lines.ReadAll()) {
			if words[0] == "teppi" {
				if got := teppi(t, words[1:]...); got.exit != 0 {
					t.Fatalf("%s: %+v", words, got)
				}
				_ = must(0, r.Driver.Chores(t.Context()))
				continue
			}
			response, err := http.Get(words[1])
			if err != nil || response.StatusCode != http.StatusOK {
				t.Fatalf("%s: %v, %v", words, response, err)
			}
			if body := must(io.ReadAll(response.Body)); strings.HasSuffix(words[1], "/counter-probes") {
				listed = body
			}
			response.Body.Close()
		}
	}

	for _, part := range []string{`"origin_proven":false`, `"transcript_matches":true`, `"reasons":["passed","charged"]`, answered} {
		if bytes.Count(listed, []byte(part)) != 1 {
			t.Errorf("the list of counter-probes has not one %s: %s", part, listed)
		}
	}
	after := r.Card(c)
	if after.SampleCount != before.SampleCount-1 || slices.Contains(after.EvidenceHashes, answered) ||
		*after.Previous != digest.Of(must(digest.Canonical(before))) {
		t.Errorf("after the correction, the card has %d samples, from %d", after.SampleCount, before.SampleCount)
	}
	if status, body := r.Get("/v1/evidence/" + *good.ResponseHash); status != http.StatusGone ||
		!bytes.Contains(body, []byte("It holds personal data.")) {
		t.Errorf("the withheld transcript answers %d %s", status, body)
	}
	got := teppi(t, "verify", c.ID, "--origin", r.Daemon.Origin, "--all", "--rpc", r.Chain.URL())
	if got.exit != 2 || !strings.Contains(got.stdout, *good.ResponseHash+" is withheld: It holds personal data.") ||
		strings.Contains(got.stdout, "different") {
		t.Errorf("with a transcript withheld: %+v", got)
	}
}

// A seller's misbehaviour must never look like the instance's.
func TestTheCardOfEveryOddSellerVerifies(t *testing.T) {
	r := rig.New(t, rig.Options{Patience: 2 * time.Second})
	var all []catalog.Capability
	for _, s := range slices.Concat(sellers.Misbehaving(), sellers.Oddities()) {
		all = append(all, r.Add(s, catalog.Addition{}))
	}
	for some := range slices.Chunk(all, 30) {
		r.Probe(some...)
	}
	paid := 0
	for _, c := range all {
		if status, _ := r.Get("/v1/trust/" + c.ID); status != http.StatusOK {
			continue
		}
		report := must(verify.Card(t.Context(), c.ID, verify.Options{Origin: r.Daemon.Origin, RPC: []string{r.Chain.URL()}}))
		if report.Result != verify.Same {
			t.Errorf("%s: %+v", c.Name, report.Checks)
		}
		if report.Tier != scoring.Liveness {
			paid++
		}
	}
	if t.Logf("%d sellers, %d paid cards", len(all), paid); paid < 10 {
		t.Errorf("only %d sellers have a paid card", paid)
	}
}
