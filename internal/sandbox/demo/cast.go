package demo

import (
	"cmp"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/sandbox/sellers"
)

const (
	day = 24 * time.Hour
	// history is how far back the replay starts.
	history = 120 * day
)

// part is a seller, and how the demo's operator treats it.
type part struct {
	sellers.Seller
	age time.Duration
	// drawsPerDay is nil for the method's own cadence.
	drawsPerDay *float64
	pay         bool
}

// cast lists the sellers in the order in which they join the catalog.
func cast() []part {
	var parts []part
	for _, s := range sellers.Demo() {
		p := part{Seller: s, age: 30 * day, drawsPerDay: new(3.0), pay: s.Name != "free-only"}
		switch s.Name {
		case "thin":
			p.age, p.drawsPerDay = history, nil
		case "newcomer":
			p.age = 3 * day
		}
		parts = append(parts, p)
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.age, a.age) })
	return parts
}
