package main

import (
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/catalog"
)

// wantedFieldsShown is how many field names a person is shown.
const wantedFieldsShown = 12

func showWantedFields(p *cli.Page, wanted []catalog.WantedField) {
	if len(wanted) == 0 {
		return
	}
	p.Line("")
	p.Line("Some endpoints can't be paid for want of a value. Give one for each field name under [catalog.values] in the config.")
	p.Line("FIELD\tWOULD UNLOCK\tNEEDED BY")
	for _, f := range wanted[:min(len(wanted), wantedFieldsShown)] {
		p.Line("%.40s\t%d\t%d", f.Name, f.Unlocks, f.NeededBy)
	}
	if more := len(wanted) - wantedFieldsShown; more > 0 {
		p.Line("And %d more, which --json lists.", more)
	}
}
