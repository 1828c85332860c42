package explorer

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// priceSteps are the highest prices that the menu offers. An address may name any other.
var priceSteps = []string{"$0.001", "$0.005", "$0.01", "$0.05", "$0.10", "$1.00"}

// filters narrow a list. They are menus of links, because after Back a form would show a choice that the list does not follow.
type filters struct {
	Chosen standings.Query
	standings.Choices
	Menus []menu
}

// menu is one filter. Its first choice is not to filter.
type menu struct {
	Parameter string
	Choices   []choice
	Chosen    choice
}

type choice struct{ Name, Link string }

func newMenu[T ~string](at *url.URL, parameter, unfiltered string, chosen T, values []T, name func(T) string) menu {
	link := func(value T) string { return linkWith(firstPage(at), parameter, string(value)) }
	m := menu{Parameter: parameter, Chosen: choice{unfiltered, link("")}}
	m.Choices = []choice{m.Chosen}
	for _, value := range values {
		m.Choices = append(m.Choices, choice{name(value), link(value)})
	}
	if chosen != "" {
		m.Chosen = choice{name(chosen), link(chosen)}
	}
	return m
}

// menus are the filters that /v1/find also has.
func (f filters) menus(at *url.URL) []menu {
	most := ""
	if f.Chosen.MaxPrice != nil {
		most = f.Chosen.MaxPrice.Dollars()
	}
	return []menu{
		newMenu(at, "class", "Any category", f.Chosen.Class, f.Classes, func(class string) string { return class }),
		newMenu(at, "network", "Any network", f.Chosen.Network, f.Networks, look.Network),
		newMenu(at, "max_price", "Any price", most, priceSteps, func(price string) string { return "Up to " + price }),
	}
}

func describeBand(b scoring.Band) string {
	if b == scoring.Unrated {
		return "Unrated"
	}
	return "Grade " + string(b)
}

// Filtered reports whether more than the tier and the words was chosen.
func (f filters) Filtered() bool {
	return f.Chosen.Band != "" || f.Chosen.Class != "" || f.Chosen.Network != "" || f.Chosen.MaxPrice != nil
}

// readFilters reads the parameters that /v1/find also has.
func (x *explorer) readFilters(ctx context.Context, query url.Values) (f filters, err error) {
	f.Chosen.Filter, err = standings.ParseFilter(scorecard.FindQuestion{
		Query: query.Get("q"), MaxPrice: query.Get("max_price"), Network: query.Get("network"), Class: query.Get("class"),
	})
	if err != nil {
		_, cause, _ := strings.Cut(err.Error(), ": ")
		return f, rest.BadRequest("%s", cause)
	}
	f.Choices, err = standings.ReadChoices(ctx, x.DB)
	return f, err
}

func parseBand(written string) (scoring.Band, error) {
	band := scoring.Band(strings.ToUpper(written))
	if band != "" && !slices.Contains(bands, band) {
		return "", rest.BadRequest("the grade is A, B, C, D, F or UNRATED, not %.40q", written)
	}
	return band, nil
}
