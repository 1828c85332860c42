package explorer

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

// history is a tier's composite over time. Its coordinates are shares of the
// plot, from the top left.
type history struct {
	Start, End time.Time
	// Path is an SVG path in a box of 1 by 1. It is empty if no card was rated.
	Path string
	// RatedFrom is where the first rated card lies, and LastY the newest if it is rated.
	RatedFrom float64
	LastY     *float64
	// Rows are the bands, from the top of each to its bottom.
	Rows []zone
	// Changes are the cards at which the band changed, the first included.
	Changes []standings.Issued
}

// readHistory takes the last card of each day.
func (x *explorer) readHistory(ctx context.Context, card scorecard.Card) (history, error) {
	past, err := standings.DailyHistory(ctx, x.DB, card)
	if err != nil || len(past) == 0 {
		return history{}, err
	}
	return plot(past), nil
}

// plot draws steps, since a card stands until the next one.
func plot(past []standings.Issued) history {
	h := history{Start: past[0].AsOf, End: past[len(past)-1].AsOf}
	for _, z := range zones {
		h.Rows = append(h.Rows, zone{z.Band, 1 - z.To, 1 - z.From})
	}
	var path strings.Builder
	for i, card := range past {
		if i == 0 || card.Band != past[i-1].Band {
			h.Changes = append(h.Changes, card)
		}
		x := 1.0
		if h.End.After(h.Start) {
			x = float64(card.AsOf.Sub(h.Start)) / float64(h.End.Sub(h.Start))
		}
		drawing := h.LastY != nil
		if drawing {
			fmt.Fprintf(&path, "H%.4f", x)
		}
		h.LastY = nil
		if card.Composite == nil {
			continue
		}
		h.LastY = new(1 - *card.Composite)
		if path.Len() == 0 {
			h.RatedFrom = x
		}
		if drawing {
			fmt.Fprintf(&path, "V%.4f", *h.LastY)
		} else {
			fmt.Fprintf(&path, "M%.4f %.4f", x, *h.LastY)
		}
	}
	h.Path = path.String()
	return h
}
