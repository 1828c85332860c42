package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// longestTurnWait is how far ahead a seller's next turn can be taken.
	longestTurnWait = 5 * time.Second
	// probesFirst is long enough for a probe that is due to be started.
	probesFirst = 2 * time.Second
	// lentFor frees a turn whose process has died.
	lentFor = time.Minute
)

// ErrNoTurn means that a seller is being probed, is on hold, or had a request too lately.
var ErrNoTurn = errors.New("it is not this seller's turn")

// InTurn makes a request that is not a probe at the seller's pace, or returns ErrNoTurn. The request must end within half a minute.
// Such requests and probes take turns, so that neither can keep the other out.
func InTurn(ctx context.Context, q postgres.Querier, clk clock.Clock, seller string, request func()) error {
	turn, err := postgres.One[struct {
		At      time.Time
		WasLent bool
	}](ctx, q, `SELECT next_slot_at AS at, turn_was_lent AS was_lent FROM sellers WHERE seller = $1`, seller)
	if err != nil {
		return err
	}
	if turn.At.Sub(clk.Now()) > longestTurnWait {
		return ErrNoTurn
	}
	if turn.WasLent {
		if err := clk.Wait(ctx, turn.At.Add(probesFirst).Sub(clk.Now())); err != nil {
			return err
		}
	}
	reserved := clk.Now().Add(lentFor)
	tag, err := q.Exec(ctx, `UPDATE sellers SET next_slot_at = $3 WHERE seller = $1 AND next_slot_at = $2`, seller, turn.At, reserved)
	if err != nil {
		return err
	}
	if tag.RowsAffected() == 0 {
		return ErrNoTurn
	}
	waitErr := clk.Wait(ctx, turn.At.Sub(clk.Now()))
	if waitErr == nil {
		request()
	}
	_, err = q.Exec(context.WithoutCancel(ctx), `
		UPDATE sellers SET next_slot_at = greatest($3::timestamptz + pace, $4, held_until), turn_was_lent = true
		WHERE seller = $1 AND next_slot_at = $2`,
		seller, reserved, clk.Now(), turn.At)
	return errors.Join(waitErr, err)
}
