package wallets

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Want is a payment that a probe would like to make.
type Want struct {
	// CapabilityID and DrawsPerDay, its present rate, tell the pool what the
	// schedule needs.
	CapabilityID string
	DrawsPerDay  float64
	// Trigger is empty for a scheduled probe.
	Trigger judge.Trigger

	Seller  string
	Network string
	// Payee is an address on any network, in the spelling of rails.Fold. If it is empty, PayTo is taken.
	Payee string
	PayTo common.Address
	Quote money.Amount
}

func (w Want) payee() string {
	if w.Payee != "" {
		return w.Payee
	}
	return lower(w.PayTo)
}

// eligible selects the wallets that are in service, done waiting between payments, funded, and
// unused for this seller or payee since a given time. A top-up counts once it is final,
// since a reorganisation could leave a seller with a signature that bounces. Under
// retire_before_publish, a wallet that has paid under plain rotation is public.
//
// OFFSET 0 keeps each test a look-up for one wallet, so that the plan walks the
// wallets from the longest idle, and stops at the first few. As joins, they read them all.
const eligible = `
	FROM wallets w WHERE ` + serving + ` AND w.last_used_at <= $2
	  AND EXISTS (SELECT FROM balances b WHERE b.wallet = w.address AND b.network = $3 AND b.amount >= $4 OFFSET 0)
	  AND NOT EXISTS (
	      SELECT FROM receipts r WHERE r.wallet = w.address AND r.opened_at > $5 AND (r.seller = $6 OR r.pay_to = $7) OFFSET 0)
	  AND NOT EXISTS (
	      SELECT FROM lost_transfers l WHERE l.payer = w.address AND l.kind = 'payment' AND l.mined_at > $5
	      AND (l.payee = $7 OR $6 = ANY (l.sellers) OR l.sellers = '{}') OFFSET 0)
	  AND NOT EXISTS (SELECT FROM transfers t WHERE t.wallet = w.address AND t.network = $3 AND t.state = 'open' OFFSET 0)
	  AND NOT ($8 AND w.serves_until IS NULL AND w.last_used_at > 'epoch')`

func (p *Pool) eligibleArgs(w Want, now, unusedSince time.Time) []any {
	return []any{now, now.Add(-schedule.Rest), w.Network, w.Quote, unusedSince, w.Seller, w.payee(), p.retiring()}
}

type wallet struct {
	Address     string
	Derivation  int
	Contributor string
	ServesUntil *time.Time
}

// CanPay says whether a probe is to be paid. If not, the error is a Refusal. Ask
// before the seller has answered: a tight budget is shared out here, and Open
// holds only to the caps.
func (p *Pool) CanPay(ctx context.Context, w Want) error {
	if err := p.permitted(w); err != nil {
		return err
	}
	now := p.o.Clock.Now()
	if err := p.readNeeds(ctx, w, now); err != nil {
		return err
	}
	var batch pgx.Batch
	queueDemand(&batch, w, now)
	m, err := p.readMeans(ctx, p.o.DB, &batch, w, now)
	if err := cmp.Or(err, m.afford(w), p.affordFollowUp(w, m.followUps)); err != nil {
		return err
	}
	if err := cmp.Or(p.withinShare(ctx, w, m.left, now), m.enoughWallets()); err != nil {
		return err
	}
	if err := p.o.Chains[w.Network].UpToDate(ctx); err != nil {
		return p.unreachable(err)
	}
	return nil
}

func (p *Pool) unreachable(err error) error {
	p.o.Log.Warn("not paying while the chain can't be read", "error", err)
	return chainUnreachable
}

// lease locks the longest idle wallet that can pay now, preferring one that the seller
// has never seen.
func (p *Pool) lease(ctx context.Context, tx pgx.Tx, w Want, now time.Time) (wallet, error) {
	order := `w.last_used_at, w.address`
	if p.retiring() {
		// Each wallet that starts its day costs a top-up and a sweep.
		order = `w.serves_until NULLS LAST, ` + order
	}
	for _, unusedSince := range []time.Time{{}, now.Add(-schedule.SellerGap)} {
		found, err := postgres.One[wallet](ctx, tx, `SELECT w.address, w.derivation, w.contributor, w.serves_until `+eligible+`
			ORDER BY `+order+` LIMIT 1 FOR NO KEY UPDATE OF w SKIP LOCKED`, p.eligibleArgs(w, now, unusedSince)...)
		if !errors.Is(err, pgx.ErrNoRows) {
			return found, err
		}
	}
	return wallet{}, noWallet
}
