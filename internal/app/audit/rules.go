package audit

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
)

// rules are queries for a subject and what is wrong with it, from the time $1 on. The waits are
// the method's, and are spelled out here so that they check the wallets' own.
var rules = []struct {
	kind Kind
	sql  string
}{
	{SpendDiffers, `
		WITH due AS (
			SELECT day, scope AS seller, sum(amount) AS amount FROM (
				SELECT (opened_at AT TIME ZONE 'UTC')::date AS day, ARRAY[seller] AS sellers, coalesce(s.amount, quote) AS amount
				FROM receipts r ` + withSettlement + ` WHERE opened_at >= date_trunc('day', $1::timestamptz)
				UNION ALL SELECT day, sellers, amount FROM lost_transfers WHERE kind = 'payment' AND day >= $1::date
			) paid, unnest(ARRAY[''] || sellers) scope GROUP BY 1, 2)
		SELECT trim(to_char(day, 'YYYY-MM-DD') || ' ' || seller),
		       format('the budget counts %s atomic units, and the receipts come to %s', coalesce(spend.amount, 0), coalesce(due.amount, 0))
		FROM (SELECT day, seller, amount FROM spend WHERE day >= $1::date) spend FULL JOIN due USING (day, seller)
		WHERE coalesce(spend.amount, 0) <> coalesce(due.amount, 0)`},
	{RestBroken, `
		SELECT probe_id, format('wallet %s paid %s after it paid for %s, and must wait 90 minutes between payments', wallet, gap, earlier) FROM (
			SELECT probe_id, wallet, opened_at, opened_at - lag(opened_at) OVER w AS gap, lag(probe_id) OVER w AS earlier
			FROM receipts WHERE opened_at >= $1::timestamptz - interval '90 minutes'
			WINDOW w AS (PARTITION BY wallet ORDER BY opened_at, probe_id)) r
		WHERE opened_at >= $1 AND gap < interval '90 minutes'`},
	{SellerRepeated, `
		SELECT DISTINCT ON (probe_id) probe_id,
		       format('wallet %s paid %s again %s after %s, and must wait 14 days', wallet, party, gap, earlier) FROM (
			SELECT probe_id, wallet, party, opened_at, opened_at - lag(opened_at) OVER w AS gap, lag(probe_id) OVER w AS earlier
			FROM receipts, unnest(ARRAY[seller, pay_to]) party WHERE opened_at >= $1::timestamptz - interval '336 hours'
			WINDOW w AS (PARTITION BY wallet, party ORDER BY opened_at, probe_id)) r
		WHERE opened_at >= $1 AND gap < interval '336 hours'`},
	{OutOfService, `
		SELECT probe_id, format('wallet %s paid at %s, and its service had ended at %s', wallet, opened_at, least(serves_until, retired_at))
		FROM receipts JOIN wallets ON address = wallet WHERE opened_at >= $1 AND (opened_at >= serves_until OR opened_at > retired_at)`},
	{PublishedEarly, `
		SELECT DISTINCT probe_id, format('its probe result is public, and wallet %s, which served for a day, is not retired', wallet)
		FROM receipts r JOIN wallets ON address = wallet WHERE opened_at >= $1 AND serves_until IS NOT NULL AND retired_at IS NULL
		AND EXISTS (SELECT FROM published e WHERE e.probe_id = r.probe_id OFFSET 0)`},
	{EntryMissing, `
		SELECT probe_id, format('it was charged in transaction %s and is finished, but no probe result says so', transaction)
		FROM settlements s WHERE resolved_at >= $1 AND transaction IS NOT NULL
		AND EXISTS (SELECT FROM probes WHERE id = probe_id AND state = 'done' OFFSET 0)
		AND NOT EXISTS (SELECT FROM entries e WHERE e.probe_id = s.probe_id AND settlement_tx = transaction OFFSET 0)`},
}

func (a *audit) rules(ctx context.Context) error {
	a.Progress("checking the budget and the wallets' rules")
	for i, rule := range rules {
		a.tell("checked %d of %d rules", i, len(rules))
		broken, err := postgres.All[struct{ Subject, Says string }](ctx, a.DB,
			`SELECT subject, says FROM (`+rule.sql+`) broken (subject, says) ORDER BY subject`, replanned, a.start(0))
		if err != nil {
			return err
		}
		for _, b := range broken {
			a.Differences = append(a.Differences, Difference{rule.kind, b.Subject, b.Says})
		}
	}
	return a.DB.QueryRow(ctx, `SELECT count(*) FROM receipts WHERE opened_at >= $1`, replanned, a.start(0)).Scan(&a.Receipts)
}
