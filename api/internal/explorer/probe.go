package explorer

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

var (
	probePage = newPage[probeView]("probe")

	// blockExplorers has no test network, whose id the sandbox's own chain shares.
	blockExplorers = map[string]string{
		"eip155:8453":  "https://basescan.org/tx/",
		"eip155:137":   "https://polygonscan.com/tx/",
		"eip155:43114": "https://snowtrace.io/tx/",
		"eip155:42161": "https://arbiscan.io/tx/",
	}
)

// placed is a published entry and where it lies in the record.
type placed struct {
	mark
	CapabilityID string
	Tier         scoring.Tier
	// Earlier and Later are its neighbours in the strip. Each of these may be empty.
	Earlier, Later           string
	Correction, WhyCorrected string
}

type probeView struct {
	placed
	Subject subject
	Origin  string
	// Entry is nil if it is withheld, and Gone then says why.
	Entry *judge.Entry
	Gone  string
	// Judged is what the result rests on. Handshake is set if a payment followed it.
	Judged, Handshake []exchange
	Answers           answers
	Refunds           []refund
}

func (x *explorer) probe(ctx context.Context, c echo.Context) (err error) {
	v := probeView{Origin: x.Origin}
	if v.placed, err = x.place(ctx, c.Param("hash")); err != nil {
		return err
	}
	if v.Subject, err = x.readSubject(ctx, v.CapabilityID); err != nil {
		return err
	}
	if v.Entry, v.Gone, err = x.readEntry(ctx, v.Hash); err != nil {
		return err
	}
	if v.Refunds, err = x.readRefunds(ctx, v.Entry); err != nil {
		return err
	}
	select {
	case x.unpacking <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err = func() (err error) {
		defer func() { <-x.unpacking }()
		if v.Answers, err = x.readAnswers(ctx, v.Hash, c.Request().URL); err != nil || v.Entry == nil {
			return err
		}
		v.Judged, v.Handshake, err = x.readExchanges(ctx, v.Entry.Observed)
		return err
	}()
	if err != nil {
		return err
	}
	return probePage.Write(c.Response(), http.StatusOK, v)
}

func (x *explorer) place(ctx context.Context, given string) (placed, error) {
	hash, ok := digest.Parse(given)
	if !ok {
		return placed{}, rest.BadRequest("a probe is named by its entry's hash, which is 64 hex digits")
	}
	const neighbour = `SELECT n.hash FROM published n WHERE n.capability_id = e.capability_id AND n.tier = e.tier AND `
	p, err := postgres.OneByPosition[placed](ctx, x.DB, `
		SELECT `+markColumns+`, e.capability_id, e.tier,
		       coalesce((`+neighbour+`n.at <= e.at AND (n.at, n.hash) < (e.at, e.hash) ORDER BY n.at DESC, n.hash DESC LIMIT 1), ''),
		       coalesce((`+neighbour+`n.at >= e.at AND (n.at, n.hash) > (e.at, e.hash) ORDER BY n.at, n.hash LIMIT 1), ''),
		       coalesce(s.hash, ''), coalesce(s.reason, '')
		FROM published e LEFT JOIN set_aside s ON s.entry = e.hash WHERE e.hash = $1`, hash)
	if errors.Is(err, pgx.ErrNoRows) {
		err = rest.NotFound("no published entry has the hash %s: other evidence is served under /v1/evidence/", hash)
	}
	return p, err
}

// readEntry returns an entry, or why it is withheld.
func (x *explorer) readEntry(ctx context.Context, hash string) (e *judge.Entry, gone string, err error) {
	e, err = readDocument[*judge.Entry](ctx, x.DB, hash)
	if withheld, ok := errors.AsType[*evidence.GoneError](err); ok {
		return nil, withheld.Reason, nil
	}
	return e, "", err
}

// refund is money that the payee sent back. It counts only if it came before the entry was published.
type refund struct {
	Transaction string
	LogIndex    uint64 `db:"log_index"`
	Amount      money.Amount
	Counted     bool `db:"-"`
}

func (x *explorer) readRefunds(ctx context.Context, e *judge.Entry) ([]refund, error) {
	if e == nil || e.Settlement == nil {
		return nil, nil
	}
	rows, _ := x.DB.Query(ctx, `
		SELECT transaction, log_index, amount FROM refunds WHERE probe_id = $1 ORDER BY block_number, log_index`, e.Observed.ProbeID)
	refunds, err := pgx.CollectRows(rows, pgx.RowToStructByName[refund])
	for i, r := range refunds {
		refunds[i].Counted = slices.ContainsFunc(e.Observed.Purchase.Attempt.Refunds, func(counted judge.Refund) bool {
			return counted.Transaction == r.Transaction && counted.LogIndex == r.LogIndex
		})
	}
	return refunds, err
}

// Happened and Blame are the page's first two sentences.
func (v probeView) Happened() string { return happened(v.Entry) }
func (v probeView) Blame() string    { return blame(v.Result(), v.Entry) }

// Check is the command that sends the handshake again.
func (v probeView) Check() string { return checkCommand(v.Subject.Address) }

// Verify is the command that judges the entry again, with all the others of its card.
func (v probeView) Verify() string {
	return verifyCommand(v.CapabilityID, v.Origin) + " --tier " + string(v.Tier)
}

// File is the command that answers the entry.
func (v probeView) File() string {
	return "teppi counter-probe " + v.Hash + " --origin " + text.Quote(v.Origin)
}

// Attempted reports whether a payment was signed.
func (v probeView) Attempted() bool {
	p := v.Entry.Observed.Purchase
	return p != nil && p.Attempt != nil
}

// TransactionLink is empty on a network with no public block explorer.
func (v probeView) TransactionLink() string {
	if site, known := blockExplorers[v.Entry.Settlement.Network]; known {
		return site + v.Entry.Settlement.Transaction
	}
	return ""
}

// Input says who chose what was sent.
func (v probeView) Input() string { return inputWords[v.Entry.InputSource] }

// Remarks are the defects and warnings that did not decide the result.
func (v probeView) Remarks() (remarks []remark) {
	for _, d := range v.Entry.Defects {
		remarks = append(remarks, remark{d.Code, explain(d.Code)})
	}
	for _, code := range v.Entry.Warnings {
		remarks = append(remarks, remark{code, explain(code)})
	}
	return slices.DeleteFunc(remarks, func(r remark) bool { return r.Says == v.Happened() })
}

type remark struct{ Code, Says string }

type sampleRow struct {
	Name string
	// Value is nil if the probe says nothing of the component.
	Value *float64
}

// Values are what the probe adds to the grade, latency aside.
func (v probeView) Values() []sampleRow {
	e := v.Entry
	return []sampleRow{
		{componentWords["correctness"].name, e.Correctness}, {componentWords["honesty"].name, e.Honesty},
		{componentWords["schema_conformance"].name, e.SchemaConformance}, {componentWords["liveness"].name, e.Liveness},
		{componentWords["price_stability"].name, e.PriceStability},
	}
}
