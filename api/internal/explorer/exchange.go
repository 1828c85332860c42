package explorer

import (
	"context"
	"errors"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
)

// exchange is a request and what came back.
type exchange struct {
	Request, Response look.Message
	// Ending is empty if the answer was whole.
	Ending string
	// Skipped counts the polls or redirects before it that are not shown.
	Skipped int
}

// readExchanges returns those on which the result rests and, if they were paid
// for, the unpaid request before them.
func (x *explorer) readExchanges(ctx context.Context, o judge.Observation) (judged, handshake []exchange, err error) {
	handshake, err = x.readEnds(ctx, "Unpaid request", o.Handshake)
	if err != nil || o.Purchase == nil || o.Purchase.Attempt == nil || len(o.Purchase.Attempt.Exchanges) == 0 {
		return handshake, nil, err
	}
	judged, err = x.readEnds(ctx, "Paid request", o.Purchase.Attempt.Exchanges)
	return judged, handshake, err
}

// readEnds reads the first and the last exchange, which are all that the judge reads.
func (x *explorer) readEnds(ctx context.Context, title string, all []judge.Exchange) (ends []exchange, err error) {
	for i, one := range all {
		shown := exchange{Ending: findings.Endings.Get(string(one.Ending)).Meaning}
		if i > 0 {
			title = "Last follow-up"
			shown.Skipped = i - 1
			if i < len(all)-1 {
				continue
			}
		}
		if shown.Request, err = x.readMessage(ctx, title, one.RequestHash); err != nil {
			return nil, err
		}
		if shown.Response, err = x.readMessage(ctx, "Response", one.ResponseHash); err != nil {
			return nil, err
		}
		ends = append(ends, shown)
	}
	return ends, nil
}

func (x *explorer) readMessage(ctx context.Context, title, hash string) (look.Message, error) {
	if hash == "" {
		return look.ShowMessage(title, "", nil), nil
	}
	stored, err := evidence.GetPublic(ctx, x.DB, hash)
	if gone, ok := errors.AsType[*evidence.GoneError](err); ok {
		return look.Message{Title: title, Notes: []string{"These bytes are not served: " + gone.Reason}}, nil
	}
	return look.ShowMessage(title, hash, stored), err
}
