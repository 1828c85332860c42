package main

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/teppi/teppi/internal/testkit/alarmsim"
)

// printAlarms simulates how soon defects are raised and cleared. It needs no database.
func printAlarms(quick bool) {
	runs := 4000
	if quick {
		runs = 400
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "A seller probed twice a week\tMeasured\tTarget\t")
	for _, row := range alarmsim.Table(runs) {
		verdict := "met"
		if !row.Met() {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%s\t%.3g %s\t%s\t%s\n", row.Name, row.Measured, row.Unit, row.Target(), verdict)
	}
	check(table.Flush())
}
