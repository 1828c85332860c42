package explorer

import (
	"bytes"
	"context"
	"html/template"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scoring"
)

const (
	// A badge can't measure the reader's font, so it sets each text's length itself.
	letterWidth, capitalWidth = 6, 8
	padding                   = 8
	dark, light, white, ink   = "#17191f", "#f0f0ec", "#fff", "#3f434d"
)

var (
	badgeTemplate = template.Must(template.ParseFS(templates, "templates/badge.svg"))
	bandColours   = map[scoring.Band]string{
		scoring.A: "#13703f", scoring.B: "#0d6d7c", scoring.C: "#8a6500", scoring.D: "#b04a08", scoring.F: "#b3231d",
	}
)

type badgeView struct {
	Title string
	Width int
	Cells []cell
}

type cell struct {
	Text, Ground, Ink          string
	X, Width, TextX, TextWidth int
	Bold                       bool
}

func (b *badgeView) add(text, ground, ink string) {
	c := cell{Text: text, Ground: ground, Ink: ink, X: b.Width, TextX: b.Width + padding, TextWidth: letterWidth * len(text)}
	c.Bold = text == strings.ToUpper(text)
	if c.Bold {
		c.TextWidth = capitalWidth * len(text)
	}
	c.Width = c.TextWidth + 2*padding
	b.Cells, b.Width = append(b.Cells, c), b.Width+c.Width
}

// badge shows the main scorecard and no other, so a seller can't pick its best.
func (x *explorer) badge(ctx context.Context, c echo.Context) error {
	s, err := x.readEndpoint(ctx, strings.TrimSuffix(c.Param("file"), ".svg"))
	if err != nil {
		return err
	}
	if err := s.ForBuyerOn(ctx, x.DB, ""); err != nil {
		return err
	}
	_, main, err := standings.Current(ctx, x.DB, s.ID)
	if err != nil {
		return err
	}
	var b badgeView
	b.add("Teppi", dark, white)
	if colour, rated := bandColours[main.Band]; rated {
		b.add(string(main.Band), colour, white)
	} else {
		b.add(string(main.Band), white, ink)
	}
	tier := strings.ToLower(describeTier(main.Tier).Name)
	if slices.Contains(main.Figures.Flags, scoring.FlagStale) {
		tier += ", out of date"
	}
	b.add(tier, light, ink)
	b.Title = text.Safe(s.Name) + " at " + s.URL + ": " + string(main.Band) + ", " + tier
	// A letter moves slowly, and must not vouch for a seller that has just gone bad.
	if len(s.Defects) > 0 {
		b.add("do not pay", bandColours[scoring.F], white)
		b.Title += ", do not pay"
	}

	var image bytes.Buffer
	if err := badgeTemplate.Execute(&image, b); err != nil {
		return err
	}
	look.Confine(c.Response(), "image/svg+xml")
	c.Response().Header().Set("Cache-Control", "public, max-age=300")
	_, _ = image.WriteTo(c.Response()) // A reader that has left can't be told.
	return nil
}
