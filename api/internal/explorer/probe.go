package explorer

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explain"
)

var (
	probePage = newPage[probeView]("probe")

	// blockExplorers has no test network, whose id the sandbox's own chain shares.
	blockExplorers = map[string]string{
		"eip155:8453":  "https://basescan.org/tx/",
		"eip155:137":   "https://polygonscan.com/tx/",
		"eip155:43114": "https://snowtrace.io/tx/",
		"eip155:42161": "https://arbiscan.io/tx/",

		"solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp": "https://explorer.solana.com/tx/",
	}
)

type probeView struct {
	standings.ProbeDetail
	Subject standings.Endpoint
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
	if v.ProbeDetail, err = x.readProbe(ctx, c.Param("hash")); err != nil {
		return err
	}
	if v.Subject, err = x.readEndpoint(ctx, v.CapabilityID); err != nil {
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

func (x *explorer) readProbe(ctx context.Context, given string) (standings.ProbeDetail, error) {
	hash, ok := digest.Parse(given)
	if !ok {
		return standings.ProbeDetail{}, rest.BadRequest("a probe is named by the hash of its result, which is 64 hex digits")
	}
	p, err := standings.GetProbe(ctx, x.DB, hash)
	if errors.Is(err, standings.ErrNotFound) {
		err = rest.NotFound("no published probe result has the hash %s: other evidence is served under /v1/evidence/", hash)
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
	standings.Refund
	Counted bool
}

func (x *explorer) readRefunds(ctx context.Context, e *judge.Entry) ([]refund, error) {
	if e == nil || e.Settlement == nil {
		return nil, nil
	}
	all, err := standings.Refunds(ctx, x.DB, e.Observed.ProbeID)
	var refunds []refund
	for _, r := range all {
		isSame := func(counted judge.Refund) bool {
			return counted.Transaction == r.Transaction && counted.LogIndex == r.LogIndex
		}
		refunds = append(refunds, refund{r, slices.ContainsFunc(e.Observed.Purchase.Attempt.Refunds, isSame)})
	}
	return refunds, err
}

// Result is how the probe came out.
func (v probeView) Result() result { return mark{v.Probe}.Result() }

// Happened and Blame are the page's first two sentences.
func (v probeView) Happened() string { return happened(v.Entry) }
func (v probeView) Blame() string    { return blame(v.Result(), v.Entry) }

// Unscheduled says why the probe was made outside the schedule, and is empty if it was not.
func (v probeView) Unscheduled() string { return mark{v.Probe}.Unscheduled() }

// Check is the command that sends the unpaid request again.
func (v probeView) Check() string { return explain.CheckCommand(v.Subject.Address) }

// Verify is the command that judges the entry again, with all the others of its card.
func (v probeView) Verify() string {
	return verifyCommand(v.CapabilityID, v.Origin) + " --tier " + string(v.Tier)
}

// File is the command that answers the entry. For a paid call it pays too, up to the price that was quoted.
func (v probeView) File() string {
	command := "teppi counter-probe " + v.Hash + " --origin " + text.Quote(v.Origin)
	if !v.Attempted() {
		return command
	}
	return command + explain.PayFlags(v.Entry)
}

// Attempted reports whether a payment was signed. Of a withheld entry, only its summary can tell.
func (v probeView) Attempted() bool {
	if v.Entry == nil {
		return v.Charged || v.Delivered != nil
	}
	p := v.Entry.Observed.Purchase
	return p != nil && p.Attempt != nil
}

// Dollars writes an amount of the probe result, which is in the atomic units of its offer's token.
func (v probeView) Dollars(atomic string) (string, error) {
	amount, err := money.ParseAtomic(atomic, cmp.Or(v.Entry.Offer, &judge.Offer{}).Decimals)
	return amount.Dollars(), err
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
		remarks = append(remarks, remark{d.Code, meaning(d.Code)})
	}
	for _, code := range v.Entry.Warnings {
		remarks = append(remarks, remark{code, meaning(code)})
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
