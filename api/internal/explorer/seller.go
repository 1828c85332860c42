package explorer

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/db/postgres"
)

// mostCounted is the largest seller whose capabilities are counted.
const mostCounted = 500

var sellerPage = newPage[sellerView]("seller")

type sellerView struct {
	Seller string
	sellerCounts
	listing
}

type sellerCounts struct {
	Listed, Graded, WithDefects, PayeeCount int
	// Payees are the most used few.
	Payees []string
}

func (x *explorer) seller(ctx context.Context, c echo.Context) (err error) {
	v := sellerView{Seller: strings.ToLower(rest.Unescape(c.Param("seller")))}
	if v.sellerCounts, err = postgres.OneByPosition[sellerCounts](ctx, x.DB, `
		WITH sold AS (
			SELECT s.composite, a.pay_to, json_array_length(a.defects) AS defects FROM (SELECT id FROM capabilities WHERE seller = $1 LIMIT $2) c
			LEFT JOIN standings s ON s.capability_id = c.id AND s.leads LEFT JOIN advice a ON a.capability_id = c.id)
		SELECT count(*), count(composite), count(*) FILTER (WHERE defects > 0), count(DISTINCT pay_to),
		       ARRAY(SELECT pay_to FROM sold WHERE pay_to IS NOT NULL GROUP BY pay_to ORDER BY count(*) DESC, pay_to LIMIT 3)
		FROM sold`, v.Seller, mostCounted+1); err != nil {
		return err
	}
	if v.Listed == 0 {
		return rest.NotFound("there is no record of the seller %.100q", v.Seller)
	}
	if v.listing, err = x.list(ctx, filter{Seller: v.Seller}, c.Request().URL); err != nil {
		return err
	}
	return sellerPage.Write(c.Response(), http.StatusOK, v)
}

// Over is the count that a seller too large to be counted is past, or 0.
func (c sellerCounts) Over() int {
	if c.Listed > mostCounted {
		return mostCounted
	}
	return 0
}
