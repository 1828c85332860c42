package standings

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/scorecard"
)

// maxTextRunes is the longest that a filter's words or category may be.
const maxTextRunes = 200

// Filter is what both a search and a list can be narrowed by. A field that is left empty selects all.
type Filter struct {
	Words string
	// Class is a category as the catalog spells it, and Network a CAIP-2 id on which the endpoint has made an offer.
	Class, Network string
	// MaxPrice is the most that the cheapest offer, on Network if that is set, may ask.
	MaxPrice *money.Amount
}

// ParseFilter reads all of a question but its limit. An error names the parameter at fault.
func ParseFilter(q scorecard.FindQuestion) (f Filter, err error) {
	if err := errors.Join(checkText("q", q.Query), checkText("class", q.Class)); err != nil {
		return f, err
	}
	f.Words = strings.TrimSpace(q.Query)
	f.Class = listing.Class(q.Class)
	if f.Class == "" && q.Class != "" {
		return f, errors.New("class: the category is blank: name one, or leave the parameter out")
	}
	if q.MaxPrice != "" {
		most, err := money.ParseDollars(q.MaxPrice)
		if err != nil {
			return f, fmt.Errorf("max_price: %.40q is not a sum of dollars: write it like 0.05, with at most six decimals", q.MaxPrice)
		}
		f.MaxPrice = &most
	}
	if q.Network != "" {
		f.Network, err = parseNetwork(q.Network)
	}
	return f, err
}

func checkText(parameter, text string) error {
	switch {
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return fmt.Errorf("%s: the text holds a NUL byte or is not UTF-8", parameter)
	case utf8.RuneCountInString(text) > maxTextRunes:
		return fmt.Errorf("%s: the text is longer than %d characters", parameter, maxTextRunes)
	}
	return nil
}

// An operator may describe a network that is not built in, so any CAIP-2 id is taken.
var caip2Form = regexp.MustCompile(`^[-a-z0-9]{3,8}:[-_a-zA-Z0-9]{1,32}$`)

func parseNetwork(written string) (id string, err error) {
	if rail, found := rails.Find(strings.ToLower(written)); found {
		return rail.Network, nil
	}
	if caip2Form.MatchString(written) {
		return written, nil
	}
	return "", fmt.Errorf("network: %.60q is not a network: give a CAIP-2 id, or a short name such as base, solana or base-sepolia", written)
}

// statement gathers the parameters of a query while its text is put together.
type statement struct{ args []any }

// newStatement has its query planned for its own values: a rare category and a common one want different indexes.
func newStatement() *statement { return &statement{args: []any{pgx.QueryExecModeCacheDescribe}} }

// bind makes a parameter of a value.
func (s *statement) bind(value any) string {
	s.args = append(s.args, value)
	return fmt.Sprint("$", len(s.args)-1)
}

// price is the SQL for the price in dollars of findable f, on the filter's network.
func (f Filter) price(s *statement) string {
	if f.Network == "" {
		return "f.price"
	}
	return "(f.prices -> " + s.bind(f.Network) + "::text)::numeric"
}

// offered is the SQL for the filter's network and price, on findable f.
func (f Filter) offered(s *statement) (where []string) {
	if f.Network != "" {
		where = append(where, "f.prices <> '{}' AND f.prices ? "+s.bind(f.Network))
	}
	if f.MaxPrice != nil {
		where = append(where, f.price(s)+" <= "+f.most(s))
	}
	return where
}

// most is the SQL for MaxPrice in dollars.
func (f Filter) most(s *statement) string {
	return s.bind(strings.TrimPrefix(f.MaxPrice.Dollars(), "$")) + "::text::numeric"
}
