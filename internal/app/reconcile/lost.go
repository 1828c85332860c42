package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/wallets"
)

const payment = "payment"

// Transfer is a payment, or a movement of our own USDC, that the database had lost.
type Transfer struct {
	// Kind is "payment", "top_up", "sweep" or "withdrawal".
	Kind        string       `json:"kind"`
	Network     string       `json:"network"`
	From        string       `json:"from"`
	To          string       `json:"to"`
	Amount      money.Amount `json:"amount"`
	Transaction string       `json:"transaction"`
	MinedAt     time.Time    `json:"mined_at"`

	id, method string
	block      uint64
	// gas is in USDC.
	gas money.Amount
}

func anyPayment(all []Transfer) bool {
	return slices.ContainsFunc(all, func(t Transfer) bool { return t.Kind == payment })
}

func checkNetworks(ctx context.Context, in *install.Installation) error {
	used, err := postgres.Column[string](ctx, in.DB, `SELECT network FROM receipts UNION SELECT network FROM transfers ORDER BY 1`)
	for _, network := range used {
		if in.Chains[network] == nil {
			return fmt.Errorf("%s has payments on record, so it must be read: give it a URL under [rpc]", network)
		}
	}
	return err
}

// findLost reads the chains again whenever they lead to wallets that the database has lost too.
func findLost(ctx context.Context, in *install.Installation, pool *wallets.Pool, progress func(string)) ([]Transfer, error) {
	for {
		lost := []Transfer{}
		var payees []string
		for _, network := range in.Chains.Networks() {
			flows, err := audit.Unrecorded(ctx, audit.Options{DB: in.DB, Chains: in.Chains, Progress: progress}, network)
			if err != nil {
				return nil, err
			}
			for _, f := range flows {
				t, err := describe(ctx, in, in.Chains[network], f)
				if err != nil {
					return nil, err
				}
				lost = append(lost, t)
				payees = append(payees, f.To)
			}
		}
		if found, err := pool.FindLostWallets(ctx, payees); err != nil || !found {
			return lost, err
		}
	}
}

func describe(ctx context.Context, in *install.Installation, reader *pay.Reader, f pay.Transfer) (Transfer, error) {
	minedAt, gas, err := reader.Mined(ctx, f)
	if err != nil {
		return Transfer{}, err
	}
	t := Transfer{
		Network: reader.Rail.Network, From: f.From, To: f.To, Amount: f.Amount,
		Transaction: f.Transaction, MinedAt: minedAt, id: f.ID, method: f.Method, block: f.Block,
	}
	// A sweep to an outside address looks like a payment, and counts as one.
	t.Kind, err = postgres.Value[string](ctx, in.DB, `
		SELECT CASE WHEN EXISTS (SELECT FROM wallets WHERE address = wallet_of($1))
		            THEN CASE WHEN EXISTS (SELECT FROM funding_wallets WHERE address = wallet_of($2)) THEN 'sweep' ELSE 'payment' END
		            WHEN EXISTS (SELECT FROM wallets WHERE address = wallet_of($2)) THEN 'top_up' ELSE 'withdrawal' END`, t.From, t.To)
	if _, price := in.Config.Funding.Coin(reader.Rail); t.Kind != payment {
		t.gas = pay.GasValue(gas, price)
	}
	return t, err
}

// record stores the transfers. A trigger counts each payment against its day's budgets, and marks its wallet as used.
func record(ctx context.Context, tx pgx.Tx, lost []Transfer) error {
	var batch pgx.Batch
	for _, t := range lost {
		batch.Queue(`
			INSERT INTO lost_transfers (network, payer, nonce, kind, payee, amount, gas, transaction, block_number, mined_at, method, sellers)
			VALUES ($1, wallet_of($2), $3, $4, wallet_of($5), $6, $7, $8, $9, $10, $11, ARRAY(
				SELECT seller FROM demand d JOIN capabilities c ON c.id = d.capability_id WHERE d.pay_to = $5
				UNION SELECT seller FROM receipts WHERE pay_to = $5))`,
			t.Network, t.From, t.id, t.Kind, t.To, t.Amount, t.gas, t.Transaction, t.block, t.MinedAt, t.method)
	}
	return tx.SendBatch(ctx, &batch).Close()
}
