package main

import (
	"time"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/operator/outcomes"
)

// listedRow is a catalogRow, and how the endpoint's last probes went.
type listedRow struct {
	catalogRow
	outcomes.Latest
}

func printEndpoints(p *cli.Page, rows []listedRow) {
	code := func(e *outcomes.Event) string {
		if e == nil {
			return "-"
		}
		return e.Code
	}
	p.Line("ID\tSTATUS\tPAID\tPRICE\tLAST VERDICT\tWHY NOT PAID\tCATEGORY\tNAME\tMETHOD\tURL")
	for _, r := range rows {
		price := "-"
		if r.Price != nil {
			price = r.Price.Dollars()
		}
		p.Line("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%.40s\t%s\t%s",
			r.ID, r.Status, r.Paid, price, code(r.Verdict), code(r.NotPaid), r.Class, r.Name, r.Method, r.URL)
	}
}

// printHolds names each held seller once.
func printHolds(p *cli.Page, rows []listedRow) {
	named := map[string]bool{}
	for _, r := range rows {
		if r.Hold == nil || named[r.Hold.Seller] {
			continue
		}
		if len(named) == 0 {
			p.Line("")
		}
		named[r.Hold.Seller] = true
		p.Line("%s is on hold until %s. %s", r.Hold.Seller, r.Hold.Until.UTC().Format(time.RFC3339), r.Hold.Because)
	}
}

func printTroubles(p *cli.Page, rows []listedRow) {
	for _, r := range rows {
		for _, e := range r.Troubles() {
			p.Line("")
			p.Line("%s %s (%s)", r.Method, r.URL, e.ProbeID)
			p.Line("  %s %s", e.Says, e.Fix)
			if e.Command != "" {
				p.Line("  %s", e.Command)
			}
		}
	}
}
