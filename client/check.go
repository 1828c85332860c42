package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/teppi/teppi/scorecard"
)

type batch[T any] struct {
	Items []T `json:"items"`
}

// Check returns Teppi's verified answer to a question. A client that holds a snapshot answers from that and asks nothing. Such an
// answer has the band, the findings and the offers, but no scores, no counts, no Payee and no signature of its own.
func (c *Client) Check(ctx context.Context, q scorecard.Question) (scorecard.Answer, error) {
	answers, err := c.checkAll(ctx, []scorecard.Question{q})
	if err != nil {
		return scorecard.Answer{}, err
	}
	return answers[0], nil
}

func (c *Client) checkAll(ctx context.Context, questions []scorecard.Question) ([]scorecard.Answer, error) {
	held, err := c.heldSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	if held == nil {
		return c.askAll(ctx, questions)
	}
	answers := make([]scorecard.Answer, len(questions))
	for i, q := range questions {
		if answers[i], err = held.answer(q); err != nil {
			// The instance would refuse the question, which is the same error.
			return nil, fmt.Errorf("%w: %w", ErrUntrusted, err)
		}
	}
	return answers, nil
}

func (c *Client) askAll(ctx context.Context, questions []scorecard.Question) ([]scorecard.Answer, error) {
	// The batch form keeps the URL out of any proxy's log.
	body, err := json.Marshal(batch[scorecard.Question]{questions})
	if err != nil {
		return nil, err
	}
	reply, err := ask[batch[json.RawMessage]](ctx, c, http.MethodPost, "/v1/check", body)
	if err != nil {
		return nil, err
	}
	if len(reply.Items) != len(questions) {
		return nil, fmt.Errorf("%w: %d answers came to %d questions", ErrUntrusted, len(reply.Items), len(questions))
	}
	answers := make([]scorecard.Answer, len(questions))
	for i, q := range questions {
		if answers[i], err = open[scorecard.Answer](ctx, c, reply.Items[i], scorecard.CheckSchema); err != nil {
			return nil, err
		}
		if !repeats(answers[i], q) {
			return nil, errOtherQuestion
		}
	}
	return answers, nil
}

func repeats(a scorecard.Answer, q scorecard.Question) bool {
	return a.URL == q.URL && *cmp.Or(a.PayTo, new("")) == q.PayTo && *cmp.Or(a.Network, new("")) == q.Network &&
		(q.Method == "" || strings.EqualFold(a.Method, q.Method))
}
