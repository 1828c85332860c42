package explorer

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explain"
)

const maxWords = 8

var (
	idForm    = regexp.MustCompile(`^cap_[0-9a-f]{16}$`)
	payeeForm = regexp.MustCompile(`^0x[0-9a-f]{40}$`)

	searchPage = newPage[searchView]("search")
)

type searchView struct {
	Query  string
	Filter standings.Query
	// Check is a command that tries a URL of which there is no record.
	Check string
	listing
}

// search takes whatever a person has to hand: a URL, a host, a payee, an id, an
// entry's hash, or words.
func (x *explorer) search(ctx context.Context, c echo.Context) error {
	// A URL's query may hold a secret.
	c.Response().Header().Set("Cache-Control", "no-store")
	v := searchView{Query: strings.TrimFunc(c.QueryParam("q"), isWrapping)}
	lower := strings.ToLower(v.Query)
	hash, isHash := digest.Parse(lower)
	switch {
	case v.Query == "":
		return c.Redirect(http.StatusSeeOther, "/")
	case len(v.Query) > capability.MaxURLBytes:
		return rest.BadRequest("a search is at most %d bytes long: leave out the URL's query", capability.MaxURLBytes)
	case idForm.MatchString(lower):
		return c.Redirect(http.StatusSeeOther, "/capabilities/"+lower)
	case isHash:
		return c.Redirect(http.StatusSeeOther, "/probes/"+digits(hash))
	case payeeForm.MatchString(lower):
		v.Filter.Payee = lower
	default:
		if link, err := x.searchAddress(ctx, &v); err != nil {
			return err
		} else if link != "" {
			return c.Redirect(http.StatusSeeOther, link)
		}
	}
	if len(v.Filter.Words) > maxWords {
		return rest.BadRequest("a search is at most %d words", maxWords)
	}
	var err error
	if v.listing, err = x.list(ctx, v.Filter, c.Request().URL); err != nil {
		return err
	}
	return searchPage.Write(c.Response(), http.StatusOK, v)
}

// isWrapping is true of what a pasted address comes wrapped in.
func isWrapping(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>“”\u200b\ufeff", r)
}

// searchAddress returns the page of the capability or seller that the query is
// the address of. Failing that, it sets the filter for the nearest things.
func (x *explorer) searchAddress(ctx context.Context, v *searchView) (link string, err error) {
	words := strings.Fields(v.Query)
	method, target := "", v.Query
	if len(words) == 2 && slices.Contains(capability.Methods(), strings.ToUpper(words[0])) && strings.Contains(words[1], "/") {
		method, target = words[0], words[1]
	}
	whole := strings.Contains(target, "://")
	urls := []string{"https://" + target, "http://" + target}
	if whole {
		urls = []string{target}
	}
	var found catalog.Found
	for _, u := range urls {
		found, err = catalog.Match(ctx, x.DB, method, u)
		_, invalid := errors.AsType[catalog.InvalidError](err)
		switch {
		case invalid && whole:
			return "", rest.BadRequest("%v", err)
		case invalid:
			v.Filter.Words = words
			return "", nil
		case err != nil:
			return "", err
		// A bare host means the seller, even if something is sold at its root.
		case found.Matched != catalog.None && strings.Contains(target, "/"):
			return "/capabilities/" + found.ID, nil
		}
	}
	seller := found.Asked.Seller()
	known, err := standings.HasSeller(ctx, x.DB, seller)
	if err != nil {
		return "", err
	}
	switch {
	case known && found.Asked.Path() == "/":
		return sellerLink(seller), nil
	case known, whole:
		v.Filter.Seller = seller
		if !whole {
			found.Asked, _ = capability.Parse(method, urls[0])
		}
		v.Check = explain.CheckCommand(found.Asked)
	default:
		v.Filter.Words = words
	}
	return "", nil
}
