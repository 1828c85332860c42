package explorer_test

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
)

func TestAProbesPage(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://shop.example/data", "")
	probe := func(how call) recordtest.Entries {
		s.Clock.Advance(time.Hour)
		return s.Probe(c, how)
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(`{"n":7,"long":"` + strings.Repeat("x", 100_000) + `"}`))
	_ = zip.Close()
	good, junk := probe(call{Paid: true}), probe(call{Paid: true, Body: `{"n":"junk"}`})
	spared, down := probe(call{Paid: true, Status: 503, NotCharged: true}), probe(call{Down: true})
	ours, dearer := probe(call{Paid: true, Status: 400, Query: "city=x"}), probe(call{Quote: 1500})
	zipped := probe(call{Paid: true, Header: "Content-Encoding: gzip", Body: packed.String()})
	s.Review()

	t.Run("says what happened and who was at fault", func(t *testing.T) {
		for hash, texts := range map[string][]string{
			good.Paid: {"Passed.", "At fault: Nobody", "Paid request", "X-PAYMENT:", `{"n":1}`, "Taken $0.001 on Base Sepolia",
				"402 Payment Required"},
			good.Free: {"Passed.", "Unpaid request", "rests on no payment"},
			junk.Paid: {"Failed, money kept.", "breaks the schema", "At fault: The seller", `{"n":"junk"}`,
				recordtest.Read[judge.Entry](s.Record, junk.Paid).Settlement.Transaction},
			spared.Paid: {"Failed, nothing charged.", "server error", "HTTP/1.1 503", "signature went unused"},
			down.Free:   {"gave no answer", "At fault: The seller", "There was none", "was dropped"},
			ours.Paid:   {"We chose the input", "Keeping the money for it is", "city=x"},
			dearer.Free: {"Not the listed price", "Listed $0.001 Quoted $0.0015"},
			zipped.Paid: {`{"n":7,`, "shown decompressed", "Only the first 16,384 of the body's 100,017 bytes"},
		} {
			s.get(t, probePath(hash), 200).shows(texts...)
		}
		s.get(t, pathOf(c), 200).section("verdict").shows("it failed 3 of 5 paid calls, and kept the money for 2 of those", "server error")
		s.get(t, probePath(good.Free), 200).lacks("X-PAYMENT", "Transaction")
	})

	t.Run("gives the paid counter-probe for a paid call", func(t *testing.T) {
		for _, hash := range []string{junk.Paid, spared.Paid} {
			s.get(t, probePath(hash), 200).section("file").shows(hash, `--pay --max-price 0.001 --rpc "$RPC_URL" --key-file payer.key`)
		}
		s.get(t, probePath(junk.Free), 200).section("file").shows("teppi counter-probe " + junk.Free).lacks("--pay")
	})

	t.Run("links to its neighbours and to the exact bytes", func(t *testing.T) {
		p, e := s.get(t, probePath(junk.Paid), 200), recordtest.Read[judge.Entry](s.Record, junk.Paid)
		if got := p.all(`rel="(?:prev|next)" href="([^"]+)"`); !slices.Equal(got, []string{probePath(good.Paid), probePath(spared.Paid)}) {
			t.Errorf("neighbours: %v", got)
		}
		want := []string{*e.RequestHash, *e.ResponseHash, *e.HandshakeRequestHash, *e.HandshakeResponseHash}
		if got := p.all(`/v1/evidence/([^"]+)">exact bytes`); !slices.Equal(got, want) {
			t.Errorf("links to %v, want %v", got, want)
		}
	})

	t.Run("is not there before its entry is published", func(t *testing.T) {
		paths := []string{"/", "/sellers/shop.example", pathOf(c), pathOf(c) + "?tier=liveness", probePath(zipped.Paid)}
		read := func() (all []string) {
			for _, path := range paths {
				all = append(all, s.get(t, path, 200).source)
			}
			return all
		}
		before, waiting := read(), probe(call{Paid: true, Body: "{}"})
		pgtest.Exec(t, s.DB, `UPDATE capabilities SET next_draw_at = next_draw_at + interval '400 days 5 minutes'`)
		if !slices.Equal(before, read()) {
			t.Error("a page tells of an unpublished probe, or of the next draw")
		}
		s.get(t, probePath(waiting.Paid), 404)
		s.Review()
		s.get(t, probePath(waiting.Paid), 200)
	})

	t.Run("outlives a correction, and bytes that are withheld", func(t *testing.T) {
		s.amend(t, func(tx pgx.Tx) error {
			_, err := amend.Correct(t.Context(), tx, amend.Faulty{Entry: ours.Paid}, "our input was wrong", s.Clock.Now())
			return err
		})
		s.get(t, probePath(ours.Paid), 200).shows("Set aside.", "At fault: Teppi", "our input was wrong")
		for _, hash := range []string{*recordtest.Read[judge.Entry](s.Record, good.Paid).ResponseHash, spared.Paid} {
			s.amend(t, func(tx pgx.Tx) error {
				_, err := amend.Withhold(t.Context(), tx, amend.Gone{Hash: hash, Reason: "personal data"}, s.Clock.Now())
				return err
			})
		}
		s.get(t, probePath(good.Paid), 200).shows("not served: personal data").lacks(`{"n":1}`)
		s.get(t, probePath(spared.Paid), 200).shows("Its result is withheld", "personal data").lacks("503 X")
		s.get(t, pathOf(c), 200).section("probes").shows("Set aside", "Its result is withheld")
	})

	t.Run("has its counter-probes beside it", func(t *testing.T) {
		first := s.file(t, junk.Paid, judge.Passed, "HTTP/1.1 200 OK\r\n\r\nfirst answer")
		p := s.get(t, probePath(junk.Paid), 200)
		p.section("ours").shows(`{"n":"junk"}`)
		p.section("answers").shows("unproven", "The filer's verdict: It delivered", "first answer").lacks("does not name")
		s.get(t, pathOf(c), 200).section("probes").shows("Has a counter-probe")
		s.get(t, probePath(good.Paid), 200).lacks("first answer")

		for _, body := range []string{"a", "b", "c"} {
			s.file(t, junk.Paid, "Teppi admits its mistake.", "HTTP/1.1 200 OK\r\n\r\n"+body)
		}
		newest := s.get(t, probePath(junk.Paid), 200).section("answers").lacks("admits", "first answer")
		s.get(t, newest.all(`rel="next" href="([^"]+)"`)[0], 200).shows("first answer")

		pgtest.Exec(t, s.DB, `INSERT INTO origin_proofs (hash, counter_probe, seen_at) VALUES ($1, $1, now())`, first)
		s.get(t, probePath(junk.Paid), 200).shows("proven to be the seller's", "first answer")
	})
}
