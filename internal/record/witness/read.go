package witness

import (
	"context"
	"fmt"

	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/ledger"
)

// Cosigned returns the newest checkpoint that the witness with this key has cosigned or, given no key, that any has.
// It comes with every cosignature that is held for it, and is empty if there is none.
func Cosigned(ctx context.Context, q postgres.Querier, key string) (string, error) {
	return postgres.Value[string](ctx, q, `
		SELECT coalesce((
			SELECT note || (SELECT string_agg(cosignature, '' ORDER BY key) FROM witnesses same
			                WHERE same.log_name = w.log_name AND same.size = w.size)
			FROM witnesses w JOIN log_name n ON n.name = w.log_name
			WHERE note IS NOT NULL AND $1 IN ('', key) ORDER BY size DESC, key LIMIT 1), '')`, key)
}

// Report puts each witness's trouble on the board. A witness that merely fails is left out while its last cosignature is recent.
func (p *Panel) Report(ctx context.Context, board *health.Board) error {
	for _, w := range p.members {
		type row struct {
			Trouble trouble
			Detail  string
		}
		rows, err := postgres.All[row](ctx, p.db, `
			SELECT trouble, detail FROM witnesses w JOIN log_name n ON n.name = w.log_name
			WHERE key = $1 AND trouble IS NOT NULL AND (trouble <> 'failing' OR coalesce(cosigned_at < $2, true))`,
			w.String(), p.clock.Now().Add(-2*renewAfter))
		if err != nil {
			return err
		}
		problem := health.Problem{Name: "witness " + w.Name()}
		if len(rows) == 0 {
			board.Clear(problem.Name)
			continue
		}
		switch detail := rows[0].Detail; rows[0].Trouble {
		case fork:
			problem.Says = fmt.Sprintf("The witness %s refuses the public log as a fork: %s.", w.Name(), detail)
			problem.Fix = "If you restored a backup, run `teppi reconcile --new-log`. If not, someone else may be signing with your wallet seed."
		case unregistered:
			names, err := ledger.Names(ctx, p.db)
			if err != nil {
				return err
			}
			problem.Says = fmt.Sprintf("The witness %s does not know the public log: %s.", w.Name(), detail)
			problem.Fix = fmt.Sprintf("Check its url, and ask its operator to add the origin %s with the key %s.",
				names.Items[0].Name, names.Items[0].Key)
		case failing:
			problem.Says = fmt.Sprintf("The witness %s is not cosigning the public log: %s.", w.Name(), detail)
			problem.Fix = "Check its url and key under [[witnesses]] in the config. Teppi keeps trying."
		}
		board.Raise(problem)
	}
	return nil
}
