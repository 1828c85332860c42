package explorer

import (
	"bytes"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explanation"
	"github.com/teppi/teppi/scorecard"
)

// mountMending adds what a seller needs to mend an endpoint: the explanation on its page as JSON, and the page's recheck button.
func (x *explorer) mountMending(r *rest.Router) {
	rest.Bytes(r, huma.Operation{
		OperationID: "explain", Method: http.MethodGet, Path: "/v1/explain",
		Summary: "Learn what failed at a URL, how to fix and repeat it, and about how long recovery takes",
	}, rest.Document[explanation.Explanation](), x.explainURL)
	r.Echo.POST("/capabilities/:id", x.serve(x.recheck))
}

type explainInput struct {
	URL    string `query:"url" required:"true" doc:"The endpoint's URL, percent-encoded."`
	Method string `query:"method" doc:"If left out, whichever HTTP method the catalog has, GET first."`
}

func (x *explorer) explainURL(ctx context.Context, in *explainInput) (rest.Blob, error) {
	id, err := x.Checker.Find(ctx, in.URL, in.Method)
	if err != nil {
		return rest.Blob{}, err
	}
	e, err := x.readEndpoint(ctx, id)
	if err != nil {
		return rest.Blob{}, err
	}
	_, main, err := standings.Current(ctx, x.DB, id)
	if err != nil {
		return rest.Blob{}, err
	}
	explanation, err := x.explainer.Explain(ctx, e, main)
	if err != nil {
		return rest.Blob{}, err
	}
	var data bytes.Buffer
	err = huma.DefaultJSONFormat.Marshal(&data, explanation)
	// The question's query string may hold a secret, so no cache may keep the answer under it.
	return rest.Blob{Data: data.Bytes(), Cache: rest.Secret}, err
}

// recheck answers the button with the endpoint's page, which then says what will happen.
func (x *explorer) recheck(ctx context.Context, c echo.Context) error {
	v, err := x.readCapability(ctx, c)
	if err != nil {
		return err
	}
	if v.Status != catalog.Active {
		return rest.Fail(http.StatusConflict, "not_probed", "this endpoint is %s, so Teppi will not probe it", v.Status)
	}
	will, err := x.Checker.Recheck(ctx, scorecard.RecheckRequest{URL: v.URL, Method: v.Method})
	if err != nil {
		return err
	}
	v.Rechecked = will.Says
	return capabilityPage.Write(c.Response(), http.StatusAccepted, v)
}
