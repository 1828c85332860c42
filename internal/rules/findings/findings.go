// Package findings says what each of Teppi's codes means, and what to do about it.
// The explorer, the console, the CLI and the manual's tables take their words from here.
//
// A code is looked up in a table, because one code can mean different things in two
// of them. Codes are released and never change. The words may: no probe result or scorecard holds them.
package findings

import (
	"cmp"
	"fmt"
	"slices"
)

//go:generate go test -run TestTheManualsTablesAreCurrent . -update

// Finding describes one code.
type Finding struct {
	Code, Meaning string
	// Fix is empty only where nothing is wrong.
	Fix string
	// Format words one case for a buyer, with its figures. Without it, the Meaning is used.
	Format string

	// These are for TermsDefects. Blocks is "reply", "offer" or "none", and Except names the cases that differ.
	Blocks       string
	SellersFault bool
	Except       string
}

// Say words one case. The arguments are those of the Format.
func (f Finding) Say(args ...any) string {
	if f.Format == "" {
		return f.Meaning
	}
	return fmt.Sprintf(f.Format, args...)
}

// Table holds the findings of one kind, in the order that the manual lists them.
type Table []Finding

// Get returns the zero Finding for an unknown code.
func (t Table) Get(code string) Finding {
	if i := slices.IndexFunc(t, func(f Finding) bool { return f.Code == code }); i >= 0 {
		return t[i]
	}
	return Finding{}
}

// OfProbe describes any reason, defect or warning of one probe.
func OfProbe(code string) Finding {
	return cmp.Or(Reasons.Get(code), TermsDefects.Get(code), Endings.Get(code))
}
