package check

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/scorecard"
)

// Mount adds the routes.
func (c *Checker) Mount(r *rest.Router) {
	rest.Bytes(r, huma.Operation{OperationID: "check", Method: http.MethodGet, Path: "/v1/check",
		Summary: "Get a signed answer on whether to pay a URL"}, rest.Document[scorecard.Answer](), c.one)
	r.Shortcut("/v1/check", "url", func(ctx context.Context, query url.Values) (rest.Blob, error) {
		return c.Ask(ctx, scorecard.Question{
			URL: query.Get("url"), Method: query.Get("method"), PayTo: query.Get("pay_to"), Network: query.Get("network"),
		})
	})
	rest.JSON(r, huma.Operation{OperationID: "checkMany", Method: http.MethodPost, Path: "/v1/check", MaxBodyBytes: 256 << 10,
		Summary: "Check up to 100 URLs; each answer is signed on its own, in the order asked"}, c.many)
	c.mountRecheck(r)
	c.mountSnapshot(r)
}

type oneInput struct {
	URL     string `query:"url" required:"true" doc:"The URL that asks for payment, percent-encoded. Its query string is never kept."`
	Method  string `query:"method" doc:"If left out, whichever HTTP method the catalog has, GET first."`
	PayTo   string `query:"pay_to" doc:"The payee in the quote that you hold."`
	Network string `query:"network" doc:"Where you would pay: a CAIP-2 id such as eip155:8453, or a short name such as base."`
}

func (c *Checker) one(ctx context.Context, in *oneInput) (rest.Blob, error) {
	return c.Ask(ctx, scorecard.Question(*in))
}

type questions struct {
	Items []scorecard.Question `json:"items" minItems:"1" maxItems:"100" nullable:"false"`
}

type answers struct {
	Items []rest.Stored[scorecard.Answer] `json:"items" nullable:"false"`
}

func (c *Checker) many(ctx context.Context, in *struct{ Body questions }) (all answers, err error) {
	// A batch that is refused has queued nothing.
	for i, q := range in.Body.Items {
		if _, err := parse(q); err != nil {
			return all, rest.BadRequest("items[%d]: %v", i, err)
		}
	}
	for _, q := range in.Body.Items {
		blob, err := c.Ask(ctx, q)
		if err != nil {
			return all, err
		}
		all.Items = append(all.Items, blob.Data)
	}
	return all, nil
}
