package advice

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/internal/byrail"
)

func (r recent) queue(batch *pgx.Batch, quotes Quotes) {
	var payTo, asset *string
	var amount *money.Amount
	if len(r.Quotes) > 0 {
		shown := r.Quotes[0].Offers[0]
		payTo, asset, amount = &shown.PayTo, &shown.Asset, new(worth(shown.Atomic, shown.Decimals))
	}
	rails := []scorecard.Rail{}
	for _, rail := range r.Rails {
		rails = append(rails, scorecard.Rail{
			RailOffer: rail.RailOffer, Calls: rail.Calls, Passed: rail.Passed, ShareTaken: rail.ShareTaken(), Defects: r.defects(rail.Record),
		})
	}
	defects := r.defects(r.Usual())
	warnings := r.warnings(defects)
	empty := slices.ContainsFunc(warnings, func(f scorecard.Finding) bool { return f.Defect == findings.AlwaysEmpty })
	accused := slices.ContainsFunc(r.Rails, func(rail byrail.Rail) bool { return rail.Alarm.Failing.Raised || rail.Alarm.Keeping.Raised })
	batch.Queue(`
		INSERT INTO advice AS a (capability_id, defects, warnings, pay_to, asset, amount, rails, defects_elsewhere, paid_payees,
			passed, unseen, always_empty, quotes, accused_at)
		VALUES ($1, $2, $3, $4, $5, $6::text::numeric, $7, $8, $9, $10, $11, $12, $13,
			(SELECT spelling_key(origin, path, templated) FROM capabilities WHERE id = $1 AND $14))
		ON CONFLICT (capability_id) DO UPDATE SET defects = $2, warnings = $3, pay_to = $4, asset = $5, amount = EXCLUDED.amount,
			rails = $7, defects_elsewhere = $8, paid_payees = $9, passed = $10, unseen = $11, always_empty = $12, quotes = $13,
			accused_at = EXCLUDED.accused_at`,
		r.capability.ID, defects, warnings, payTo, asset, amount, rails, r.defects(r.Elsewhere), r.PaidPayees,
		r.Passed, r.Unseen, empty, quotes, accused)
}

// worth is for an amount that reading the terms has found well formed.
func worth(atomic string, decimals int) money.Amount {
	amount, _ := money.ParseAtomic(atomic, decimals)
	return amount
}
