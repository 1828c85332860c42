package explorer

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/check"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explain"
	"github.com/teppi/teppi/scorecard"
)

var (
	idForm     = regexp.MustCompile(`^cap_[0-9a-f]{16}$`)
	schemeForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// hostForm starts an address that has no scheme.
	hostForm = regexp.MustCompile(`^(?:[^\s/?#]+\.[^\s/?#.]+|[^\s/?#]+:\d+|localhost)(?:[/?#]\S*)?$`)

	searchPage = newPage[searchView]("search")
)

type searchView struct {
	Query  string
	Filter standings.Query
	// Unknown is set for a URL of which there is no record.
	Unknown *unknownURL
	listing
}

type unknownURL struct {
	capability.Address
	// Named is the method, if the reader named one.
	Named string
	// Inherited has the defects of another spelling of it, if there is one that is accused.
	Inherited standings.Inheritance
	// Answer is what /v1/check says of it, once the reader has asked.
	Answer *scorecard.Answer
}

// Warning is what /v1/check says of a URL that inherits a defect.
func (u unknownURL) Warning() string {
	return check.Why(&scorecard.Answer{Defects: u.Inherited.Defects, InheritedFrom: &u.Inherited.From}, standings.PaidCalls{})
}

// Command tries the URL from the reader's own machine.
func (u unknownURL) Command() string { return explain.CheckCommand(u.Address) }

// search takes whatever a person has to hand: words, a URL, a host, a payee, an id, a hash or a transaction.
func (x *explorer) search(ctx context.Context, c echo.Context) (err error) {
	// A URL's query may hold a secret.
	c.Response().Header().Set("Cache-Control", "no-store")
	c.Request().Body = http.MaxBytesReader(c.Response(), c.Request().Body, 4*capability.MaxURLBytes)
	v := searchView{Query: strings.TrimFunc(c.FormValue("q"), isWrapping)}
	lower, folded := strings.ToLower(v.Query), rails.Fold(v.Query)
	if len(v.Query) > capability.MaxURLBytes {
		return rest.BadRequest("a search is at most %d bytes long: leave out the URL's query", capability.MaxURLBytes)
	}
	if shown, err := x.searchHash(ctx, c, v.Query); shown || err != nil {
		return err
	}
	link := ""
	switch {
	case v.Query == "":
		link = "/"
	case idForm.MatchString(lower):
		link = "/capabilities/" + lower
	case rails.EVMFamily.IsAddress(folded), rails.SolanaFamily.IsAddress(folded):
		v.Filter.Payee = folded
	default:
		link, err = x.searchAddress(ctx, &v)
	}
	switch {
	case err != nil:
		return err
	case link != "":
		return c.Redirect(http.StatusSeeOther, link)
	case v.Unknown == nil && v.Filter.Payee == "":
		return x.searchWords(ctx, c, v.Query)
	case v.Unknown != nil && c.Request().Method == http.MethodPost:
		if v.Unknown.Answer, err = x.ask(ctx, *v.Unknown); err != nil {
			return err
		}
	}
	at := *c.Request().URL
	at.RawQuery = withParameter(at.Query(), "q", v.Query).Encode()
	if v.listing, err = x.list(ctx, v.Filter, &at); err != nil {
		return err
	}
	return searchPage.Write(c.Response(), http.StatusOK, v)
}

// isWrapping is true of what a pasted address comes wrapped in.
func isWrapping(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>“”\u200b\ufeff", r)
}

// searchAddress returns the page of the capability or seller that the query is the address of. If it is
// an address with no record, it sets v.Unknown, and the filter for that seller's endpoints.
func (x *explorer) searchAddress(ctx context.Context, v *searchView) (link string, err error) {
	words := strings.Fields(v.Query)
	method, target := "", v.Query
	if len(words) == 2 && slices.Contains(capability.Methods(), strings.ToUpper(words[0])) && strings.Contains(words[1], "/") {
		method, target = words[0], words[1]
	}
	whole := schemeForm.MatchString(target)
	urls := []string{target}
	if !whole {
		target = strings.TrimPrefix(target, "//")
		urls = []string{"https://" + target, "http://" + target}
	}
	if !whole && !hostForm.MatchString(target) {
		return "", nil
	}
	var asked []capability.Address
	for _, u := range urls {
		found, err := catalog.Match(ctx, x.DB, method, u)
		_, invalid := errors.AsType[catalog.InvalidError](err)
		switch {
		case invalid && whole:
			return "", rest.BadRequest("%v", err)
		case invalid:
			return "", nil
		case err != nil:
			return "", err
		// A bare host means the seller, even if something is sold at its root.
		case found.Matched != catalog.None && strings.Contains(target, "/"):
			return "/capabilities/" + found.ID, nil
		}
		asked = append(asked, found.Asked)
	}
	seller := asked[0].Seller()
	known, err := standings.HasSeller(ctx, x.DB, seller)
	switch {
	case err != nil:
		return "", err
	case known && asked[0].Path() == "/":
		return sellerLink(seller), nil
	// Text such as "node.js" is more often a word than a host.
	case strings.Contains(target, "/"):
		v.Filter.Seller = seller
		v.Unknown = &unknownURL{Address: asked[0], Named: method}
		v.Unknown.Inherited, err = standings.Inherited(ctx, x.DB, asked[0], method == "", "", "")
	}
	return "", err
}

// ask does what /v1/check does for an unknown URL: it has an unpaid request sent, and returns what earlier ones have shown.
func (x *explorer) ask(ctx context.Context, u unknownURL) (answer *scorecard.Answer, err error) {
	signed, err := x.Checker.Ask(ctx, scorecard.Question{URL: u.URL, Method: u.Named})
	if err == nil {
		err = json.Unmarshal(signed.Data, &answer)
	}
	return answer, err
}
