package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/teppi/teppi/scorecard"
)

// Recheck asks Teppi to probe a URL again, as after a paid call that went wrong. The reply says what will happen, and is not signed.
func (c *Client) Recheck(ctx context.Context, request scorecard.RecheckRequest) (scorecard.Recheck, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return scorecard.Recheck{}, err
	}
	return ask[scorecard.Recheck](ctx, c, http.MethodPost, "/v1/recheck", body)
}
