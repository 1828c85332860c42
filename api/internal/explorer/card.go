package explorer

import (
	"context"
	"fmt"
	"math"

	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// What a grade takes.
const (
	samplesForGrade = 30
	daysForGrade    = 14
)

// zone is the stretch of the scale that earns one letter.
type zone struct {
	Band     scoring.Band
	From, To float64
}

// Middle is where its letter is written.
func (z zone) Middle() float64 { return (z.From + z.To) / 2 }

// zones reads the bands' edges off the scorer, so that no chart can differ from it.
var zones = func() (all []zone) {
	for n := range 100 {
		at := float64(n) / 100
		if band := scoring.BandOf(at); len(all) == 0 || all[len(all)-1].Band != band {
			all = append(all, zone{Band: band, From: at})
		}
		all[len(all)-1].To = float64(n+1) / 100
	}
	return all
}()

// cardView is one card, laid out.
type cardView struct {
	scorecard.Card
	Hash    string
	Zones   []zone
	History history
	// Progress is set while the card is unrated.
	Progress *progress
}

func (x *explorer) readCard(ctx context.Context, s standings.Standing) (v *cardView, err error) {
	v = &cardView{Hash: s.Hash, Zones: zones}
	if v.Card, err = readDocument[scorecard.Card](ctx, x.DB, s.Hash); err != nil {
		return nil, err
	}
	if v.History, err = x.readHistory(ctx, v.Card); err != nil || v.Band != scoring.Unrated {
		return v, err
	}
	span, err := standings.SampleSpan(ctx, x.DB, v.Card)
	v.Progress = &progress{goal{v.SampleCount, samplesForGrade}, goal{int(span.Hours() / 24), daysForGrade}, v.DrawsPerDay}
	return v, err
}

// shortfall splits what a composite lacks of 1 into what the seller lost and
// what thin evidence withholds. The three shown figures add up to 1.00.
type shortfall struct{ Earned, Lost, Unproven float64 }

// Shortfall is for a rated card.
func (v cardView) Shortfall() shortfall {
	earned := hundredths(*v.Composite)
	ceiling := hundredths(*v.Ceiling)
	return shortfall{earned / 100, (ceiling - earned) / 100, (100 - ceiling) / 100}
}

// CeilingBand is the letter of a flawless seller on the same evidence.
func (v cardView) CeilingBand() scoring.Band { return scoring.BandOf(*v.Ceiling) }

// Rate writes the rate of scheduled probes.
func (v cardView) Rate() string {
	n, unit := v.DrawsPerDay, "day"
	if n < 1 {
		n, unit = n*7, "week"
	}
	return fmt.Sprintf("%g a %s", math.Round(n*10)/10, unit)
}

type componentRow struct {
	Name, Asks string
	// Component is nil if it was not measured.
	*scoring.Component
}

// Rows lists all six components.
func (v cardView) Rows() (rows []componentRow) {
	for key, component := range v.Components.All() {
		rows = append(rows, componentRow{componentWords[key].name, componentWords[key].asks, component})
	}
	return rows
}

// progress is how far an unrated card is from a grade.
type progress struct {
	Samples, Days goal
	drawsPerDay   float64
}

type goal struct{ Have, Need int }

// Share is how much of the goal is met.
func (g goal) Share() float64 { return float64(g.Have) / float64(g.Need) }

// DaysToGo is the wait if every probe makes a sample. It is 0 if both goals are
// met, or if so few probes would never fill the window.
func (p progress) DaysToGo() int {
	if p.drawsPerDay*scoring.Span.Hours()/24 < samplesForGrade {
		return 0
	}
	return max(0, p.Days.Need-p.Days.Have, int(math.Ceil(float64(p.Samples.Need-p.Samples.Have)/p.drawsPerDay)))
}

// Met means that only a component with no sample withholds the grade.
func (p progress) Met() bool { return p.Samples.Share() >= 1 && p.Days.Share() >= 1 }
