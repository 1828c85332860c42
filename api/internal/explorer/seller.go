package explorer

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/standings"
)

// mostCounted is the largest seller whose endpoints are counted.
const mostCounted = 500

var sellerPage = newPage[sellerView]("seller")

type sellerView struct {
	Seller string
	Holds  []catalog.Hold
	standings.SellerCounts
	listing
}

func (x *explorer) seller(ctx context.Context, c echo.Context) (err error) {
	v := sellerView{Seller: strings.ToLower(rest.Unescape(c.Param("seller")))}
	if v.SellerCounts, err = standings.CountSeller(ctx, x.DB, v.Seller, mostCounted+1); err != nil {
		return err
	}
	if v.Listed == 0 {
		return rest.NotFound("there is no record of the seller %.100q", v.Seller)
	}
	if v.Holds, err = catalog.Holds(ctx, x.DB, v.Seller, x.Clock.Now()); err != nil {
		return err
	}
	if v.listing, err = x.list(ctx, standings.Query{Seller: v.Seller}, c.Request().URL); err != nil {
		return err
	}
	return sellerPage.Write(c.Response(), http.StatusOK, v)
}

// Over is the count that a seller too large to be counted is past, or 0.
func (v sellerView) Over() int {
	if v.Listed > mostCounted {
		return mostCounted
	}
	return 0
}
