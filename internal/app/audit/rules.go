package audit

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
)

// rules are queries for a subject and what is wrong with it. The times are
// the method's, and are spelled out here so that they check the wallets' own.
var rules = []struct {
	kind Kind
	sql  string
}{
	{SpendDiffers, `
		WITH due AS (
			SELECT day, scope AS seller, sum(amount) AS amount FROM (
				SELECT (opened_at AT TIME ZONE 'UTC')::date AS day, ARRAY[seller] AS sellers, coalesce(s.amount, quote) AS amount
				FROM receipts LEFT JOIN settlements s USING (probe_id)
				UNION ALL SELECT day, sellers, amount FROM lost_transfers WHERE kind = 'payment'
			) paid, unnest(ARRAY[''] || sellers) scope GROUP BY 1, 2)
		SELECT trim(to_char(day, 'YYYY-MM-DD') || ' ' || seller),
		       format('the budget counts %s atomic units, and the receipts come to %s', coalesce(spend.amount, 0), coalesce(due.amount, 0))
		FROM spend FULL JOIN due USING (day, seller) WHERE coalesce(spend.amount, 0) <> coalesce(due.amount, 0)`},
	{RestBroken, `
		SELECT probe_id, format('wallet %s paid %s after it paid for %s, and must wait 90 minutes between payments', wallet, gap, earlier) FROM (
			SELECT probe_id, wallet, opened_at - lag(opened_at) OVER w AS gap, lag(probe_id) OVER w AS earlier
			FROM receipts WINDOW w AS (PARTITION BY wallet ORDER BY opened_at, probe_id)) r
		WHERE gap < interval '90 minutes'`},
	{SellerRepeated, `
		SELECT DISTINCT ON (probe_id) probe_id,
		       format('wallet %s paid %s again %s after %s, and must wait 14 days', wallet, party, gap, earlier) FROM (
			SELECT probe_id, wallet, party, opened_at - lag(opened_at) OVER w AS gap, lag(probe_id) OVER w AS earlier
			FROM receipts, unnest(ARRAY[seller, pay_to]) party WINDOW w AS (PARTITION BY wallet, party ORDER BY opened_at, probe_id)) r
		WHERE gap < interval '336 hours'`},
	{OutOfService, `
		SELECT probe_id, format('wallet %s paid at %s, and its service had ended at %s', wallet, opened_at, least(serves_until, retired_at))
		FROM receipts JOIN wallets ON address = wallet WHERE opened_at >= serves_until OR opened_at > retired_at`},
	{PublishedEarly, `
		SELECT DISTINCT probe_id, format('its probe result is public, and wallet %s, which served for a day, is not retired', wallet)
		FROM published JOIN receipts USING (probe_id) JOIN wallets ON address = wallet WHERE serves_until IS NOT NULL AND retired_at IS NULL`},
	{EntryMissing, `
		SELECT probe_id, format('it was charged in transaction %s and is finished, but no probe result says so', transaction)
		FROM settlements s JOIN probes ON id = probe_id WHERE state = 'done' AND transaction IS NOT NULL
		AND NOT EXISTS (SELECT FROM entries e WHERE e.probe_id = s.probe_id AND settlement_tx = transaction)`},
}

func (a *audit) rules(ctx context.Context) error {
	for _, rule := range rules {
		broken, err := postgres.All[struct{ Subject, Says string }](ctx, a.DB,
			`SELECT subject, says FROM (`+rule.sql+`) broken (subject, says) ORDER BY subject`)
		if err != nil {
			return err
		}
		for _, b := range broken {
			a.Differences = append(a.Differences, Difference{rule.kind, b.Subject, b.Says})
		}
	}
	return a.DB.QueryRow(ctx, `SELECT count(*) FROM receipts`).Scan(&a.Receipts)
}
