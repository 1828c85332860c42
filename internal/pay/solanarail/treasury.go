package solanarail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// Our own transactions may open or close an account, and tip a little to get into a busy block.
	ownUnits, ownPrice   = 100_000, 10_000
	lamportsPerSignature = 5_000
	ownTip               = ownUnits * ownPrice / 1_000_000
)

func rentOf(ctx context.Context, node chain.Caller, size int) (uint64, error) {
	return chain.Query[uint64](ctx, node, "getMinimumBalanceForRentExemption", size)
}

func (c *cluster) TopUpCost(ctx context.Context) (money.Amount, error) {
	rent, err := rentOf(ctx, c.client, tokenAccountSize)
	return gas(rent + lamportsPerSignature + ownTip), err
}

func (c *cluster) ReadFunders(ctx context.Context, funders []*pay.Funder) error {
	_, err := c.readFunders(ctx, funders)
	return err
}

func (c *cluster) readFunders(ctx context.Context, funders []*pay.Funder) (slot uint64, err error) {
	var keys []solana.PublicKey
	for _, f := range funders {
		w := c.walletOf(publicKey(f.Key))
		keys = append(keys, w.owner, w.account)
	}
	return chain.Ask(ctx, c.client, func(node chain.Caller) (uint64, error) {
		found, slot, err := readAccounts(ctx, node, options{Commitment: confirmed}, keys...)
		for i := 0; err == nil && i < len(funders); i++ {
			funders[i].Gas = gas(cmp.Or(found[2*i], &account{}).Lamports)
			funders[i].USDC = c.balanceOf(found[2*i+1]).Amount
		}
		return slot, err
	})
}

func (c *cluster) BeginRound(ctx context.Context, funders []*pay.Funder) (pay.Round, error) {
	k := courier{cluster: c}
	var err error
	if k.rent, err = rentOf(ctx, c.client, tokenAccountSize); err != nil {
		return pay.Round{}, err
	}
	if k.floor, err = rentOf(ctx, c.client, 0); err != nil {
		return pay.Round{}, err
	}
	if k.slot, err = c.readFunders(ctx, funders); err != nil {
		return pay.Round{}, err
	}
	at, err := timeOf(ctx, c.client, k.slot)
	const fee = lamportsPerSignature + ownTip
	return pay.Round{Head: pay.Block{Number: k.slot, At: at}, Allowance: gas(k.rent + fee), Least: gas(k.floor + fee), Courier: k}, err
}

// courier makes each transfer one transaction, which is signed whole before it is stored. It can be
// sent again, since the chain takes it only once, but not changed: one that does not land expires.
type courier struct {
	*cluster
	// rent is that of a token account, and floor is what a funder must keep to stay open itself.
	rent, floor uint64
	// slot is where the funders were read.
	slot uint64
}

func (k courier) Draft(ctx context.Context, m pay.Move) (func(time.Time) (pay.Sealed, error), error) {
	from, funder := k.walletOf(publicKey(m.From)), publicKey(m.Funder.Key)
	to, err := k.wallet(m.Payee)
	if err != nil {
		return nil, err
	}
	return chain.Ask(ctx, k.client, func(node chain.Caller) (func(time.Time) (pay.Sealed, error), error) {
		s, err := k.readStart(ctx, node, from)
		if err != nil {
			return nil, err
		}
		payee, err := k.readHolding(ctx, node, to, options{Commitment: confirmed, MinContextSlot: s.notes.Slot})
		if err != nil {
			return nil, err
		}
		instructions := computeBudget(ownUnits, ownPrice)
		if !m.Amount.IsZero() {
			if !payee.Deposit {
				instructions = append(instructions, k.openAccount(to, funder))
			}
			transfer, err := k.transferChecked(from, to, m.Amount)
			if err != nil {
				return nil, err
			}
			instructions = append(instructions, transfer)
		}
		if m.Close {
			instructions = append(instructions, closeAccount(from, funder))
		}
		tx, err := compile(funder, s.blockhash, instructions)
		return func(now time.Time) (sealed pay.Sealed, err error) {
			if !k.affords(m.Funder, tx) {
				return sealed, pay.NoGas(k.rail, m.Funder)
			}
			raw, id, err := sign(tx, m.Funder.Key, m.From)
			if err != nil {
				return sealed, err
			}
			sealed.Signature = raw
			sealed.Payment, err = s.payment(id, to, m.Amount, now)
			return sealed, err
		}, err
	})
}

// Carry gives each transfer a turn of its own, since Solana does not number an account's transactions.
func (k courier) Carry(ctx context.Context, f *pay.Funder, t pay.Sealed, store pay.Carriers) error {
	tx, err := solana.TransactionFromBytes(t.Signature)
	if err != nil {
		return err
	}
	n, err := notesOf(t.Payment)
	if err != nil {
		return err
	}
	carrier := pay.Carrier{Hash: tx.Signatures[0].String(), Transfer: t.Number, Turn: uint64(t.Number), Raw: t.Signature, Gas: k.mostGas(tx)}
	_, sent, err := store.Newest(ctx, carrier.Turn)
	if err != nil {
		return err
	}
	if sent {
		// One that landed before the funders were read has been taken off them by the chain.
		if landed, err := k.transaction(ctx, k.client, carrier.Hash, confirmed); err == nil && landed.slot <= k.slot {
			return nil
		}
	} else if !k.affords(f, tx) {
		return pay.NoGas(k.rail, f)
	} else if err := store.Store(ctx, func() (pay.Carrier, error) { return carrier, nil }); err != nil {
		return err
	}
	f.Gas = f.Gas.Sub(carrier.Gas)
	if t.Payer == f.Address {
		f.USDC = f.USDC.Sub(t.Amount)
	}
	// Without the slot, a node that is a little behind would turn the blockhash down as unknown.
	_, err = chain.Query[string](ctx, k.client, "sendTransaction", t.Signature, struct {
		options
		Preflight string `json:"preflightCommitment"`
	}{options{Encoding: "base64", MinContextSlot: n.Slot}, confirmed})
	switch {
	case chain.Says(err, "already been processed"):
		return nil
	case chain.Says(err, "blockhash not found"):
		return pay.Obstacle(fmt.Sprintf("a transfer on %s expired before it was sent: try again in a minute", k.rail.Name))
	case chain.Says(err, "simulation failed"):
		return pay.Obstacle(fmt.Sprintf("%s refuses a transfer from %s to %s: %v", k.rail.Name, t.Payer, t.Payee, err))
	}
	return err
}

func (k courier) affords(f *pay.Funder, tx *solana.Transaction) bool {
	return !k.mostGas(tx).Add(gas(k.floor)).Exceeds(f.Gas)
}

func (k courier) mostGas(tx *solana.Transaction) money.Amount {
	lamports := uint64(lamportsPerSignature*len(tx.Signatures) + ownTip)
	if tx.Message.AccountKeys.Has(solana.SPLAssociatedTokenAccountProgramID) {
		lamports += k.rent
	}
	return gas(lamports)
}

func (c *cluster) Costs(ctx context.Context, turns []pay.Turn) (costs []pay.Cost, _ error) {
	for _, turn := range turns {
		switch tx, err := c.lookUp(ctx, turn.Hashes[0]); {
		case err == nil:
			costs = append(costs, pay.Cost{Turn: turn, Hash: tx.signature, Gas: tx.gas})
		case !errors.Is(err, chain.ErrNull):
			return costs, err
		case turn.Expired:
			// It never landed, and so cost nothing.
			costs = append(costs, pay.Cost{Turn: turn, Hash: turn.Hashes[0]})
		default:
			costs = append(costs, pay.Cost{Turn: turn})
		}
	}
	return costs, nil
}

var errCut = errors.New("the node's history begins after the account was opened")

// Activity counts the history of the funder's token account, which every top-up is part of.
func (c *cluster) Activity(ctx context.Context, funder string) (most int, err error) {
	w, err := c.wallet(funder)
	if err != nil {
		return 0, err
	}
	_, err = chain.Ask(ctx, c.client, func(node chain.Caller) (first change, err error) {
		held, err := c.readHolding(ctx, node, w, options{Commitment: confirmed})
		if err != nil {
			return first, err
		}
		all, err := listSuccesses(ctx, node, held, 0, confirmed)
		most = max(most, len(all))
		if err != nil || most == 0 && !held.Deposit {
			return first, err
		}
		if len(all) > 0 {
			tx, err := c.readListed(ctx, node, all[0], confirmed, nil)
			if err != nil {
				return first, err
			}
			first = tx.changeTo(w)
		}
		if first.account.IsZero() || !first.before.IsZero() {
			return first, chain.Declined(errCut)
		}
		return first, nil
	})
	if errors.Is(err, errCut) {
		err = pay.Obstacle(fmt.Sprintf("the node lacks the funding wallet's early history on %s, so wallets may have been missed: "+
			"add an archive node under [rpc], or search further with --scan", c.rail.Name))
	}
	return most, err
}

// Loses is true of a program, of a mint, and of a token account that was given in place of its owner. It is also true of an
// address that can have no key and has never been used, as half of all mistyped ones are.
func (c *cluster) Loses(ctx context.Context, address string) (bool, error) {
	w, err := c.wallet(address)
	if err != nil {
		return false, err
	}
	found, _, err := readAccounts(ctx, c.client, options{Commitment: confirmed}, w.owner, w.account)
	if err != nil {
		return false, err
	}
	if a := found[0]; a != nil {
		return a.Executable || a.Owner == solana.TokenProgramID || a.Owner == solana.Token2022ProgramID, nil
	}
	return w.owner.IsZero() || !w.owner.IsOnCurve() && found[1] == nil, nil
}
