package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/teppi/teppi/scorecard"
)

// Find returns Teppi's verified list of the endpoints that can do something, the best first.
func (c *Client) Find(ctx context.Context, q scorecard.FindQuestion) (scorecard.FindAnswer, error) {
	query := url.Values{}
	for name, value := range map[string]string{"q": q.Query, "max_price": q.MaxPrice, "network": q.Network, "class": q.Class} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	document, err := ask[json.RawMessage](ctx, c, http.MethodGet, "/v1/find?"+query.Encode(), nil)
	if err != nil {
		return scorecard.FindAnswer{}, err
	}
	a, err := open[scorecard.FindAnswer](ctx, c, document, scorecard.FindSchema)
	if err != nil {
		return scorecard.FindAnswer{}, err
	}
	if a.Question != q {
		return scorecard.FindAnswer{}, errOtherQuestion
	}
	return a, nil
}
