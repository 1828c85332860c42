package check

import (
	"context"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/scorecard"
)

// Find returns the capability id of the listed endpoint that a URL is for. It queues nothing, and finds no private lookup.
func (c *Checker) Find(ctx context.Context, url, method string) (string, error) {
	q, err := parse(scorecard.Question{URL: url, Method: method})
	if err != nil {
		return "", rest.BadRequest("%v", err)
	}
	found, err := c.matcher.Match(ctx, q.whole, q.anyMethod, "")
	if err != nil {
		return "", err
	}
	if found.CapabilityID == nil {
		return "", rest.NotFound("this instance does not probe that URL: run teppi check on it to test it yourself")
	}
	return *found.CapabilityID, nil
}
