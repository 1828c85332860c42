package main

import (
	"fmt"

	"github.com/teppi/teppi/internal/testkit/alarmsim"
)

// alarms simulates how soon defects are raised and cleared, for a seller that is probed twice a week.
func (b *bench) alarms() {
	for i, measured := range alarmsim.Table(sized(b, 10_000, 1000)) {
		b.rows[fmt.Sprintf("alarm_%02d_%s", i+1, measured.Key)] = row{
			Target: measured.Name + ", " + measured.Target(), Met: new(measured.Met()),
			Figures: map[string]float64{measured.Unit: float64(int(measured.Measured*1000+0.5)) / 1000},
		}
	}
}
