package solanarail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

// landed is a transaction in a block.
type landed struct {
	signature, id string
	slot          uint64
	at            time.Time
	failed        bool
	// gas is what its fee payer lost by it, rent included.
	gas     money.Amount
	changes []change
}

// change is what a transaction did to one account of our token.
type change struct {
	index          uint64
	account, owner solana.PublicKey
	before, after  money.Amount
}

func (ch change) gain() money.Amount { return ch.after.Sub(ch.before) }

type tokenBalance struct {
	AccountIndex  int
	Mint, Owner   solana.PublicKey
	UITokenAmount struct {
		Amount uint64 `json:"amount,string"`
	}
}

type transactionAnswer struct {
	Slot        uint64
	BlockTime   int64
	Transaction solana.Data
	Meta        *struct {
		Err                                 json.RawMessage
		PreBalances, PostBalances           []uint64
		PreTokenBalances, PostTokenBalances []tokenBalance
		LoadedAddresses                     struct{ Writable, Readonly []solana.PublicKey }
	}
}

func isFailure(err json.RawMessage) bool { return len(err) > 0 && string(err) != "null" }

// transaction returns chain.ErrNull if the node does not have it.
func (c *cluster) transaction(ctx context.Context, node chain.Caller, signature, commitment string) (*landed, error) {
	if tx, known := c.final.Get(signature); known {
		return tx, nil
	}
	if _, err := solana.SignatureFromBase58(signature); err != nil {
		return nil, chain.ErrNull
	}
	answer, err := chain.Query[transactionAnswer](ctx, node, "getTransaction", signature, struct {
		options
		// With 0, a stranger's transfer of version 1 could not be read.
		NewestVersion int `json:"maxSupportedTransactionVersion"`
	}{options{Commitment: commitment, Encoding: "base64"}, 1})
	if err != nil {
		return nil, err
	}
	tx, err := c.readLanded(answer)
	if err != nil {
		return nil, fmt.Errorf("transaction %s: %w", signature, err)
	} else if tx.signature != signature {
		return nil, fmt.Errorf("the node gave another transaction than %s", signature)
	}
	if commitment == finalized {
		c.final.Add(signature, tx)
	}
	return tx, nil
}

func (c *cluster) readLanded(answer transactionAnswer) (*landed, error) {
	parsed, err := solana.TransactionFromBytes(answer.Transaction.Content)
	if err != nil {
		return nil, err
	}
	message, err := parsed.Message.MarshalBinary()
	if err != nil {
		return nil, err
	}
	meta := answer.Meta
	if meta == nil || len(parsed.Signatures) == 0 || len(meta.PreBalances) == 0 || len(meta.PostBalances) == 0 {
		return nil, errors.New("the node does not say what it did")
	}
	tx := &landed{
		signature: parsed.Signatures[0].String(), id: idOf(message), slot: answer.Slot, at: time.Unix(answer.BlockTime, 0).UTC(),
		failed: isFailure(meta.Err), gas: gas(meta.PreBalances[0] - min(meta.PreBalances[0], meta.PostBalances[0])),
	}
	keys := slices.Concat(parsed.Message.AccountKeys, meta.LoadedAddresses.Writable, meta.LoadedAddresses.Readonly)
	for n, b := range slices.Concat(meta.PreTokenBalances, meta.PostTokenBalances) {
		if b.Mint != c.mint || b.AccountIndex < 0 || b.AccountIndex >= len(keys) {
			continue
		}
		i := slices.IndexFunc(tx.changes, func(ch change) bool { return ch.account == keys[b.AccountIndex] })
		if i < 0 {
			i = len(tx.changes)
			tx.changes = append(tx.changes, change{index: uint64(b.AccountIndex), account: keys[b.AccountIndex], owner: b.Owner})
		}
		if n < len(meta.PreTokenBalances) {
			tx.changes[i].before = c.amount(b.UITokenAmount.Amount)
		} else {
			tx.changes[i].after = c.amount(b.UITokenAmount.Amount)
		}
	}
	return tx, nil
}

// changeTo is zero if the transaction did not touch the wallet's token account.
func (tx *landed) changeTo(w wallet) change {
	if i := slices.IndexFunc(tx.changes, func(ch change) bool { return ch.account == w.account }); i >= 0 {
		return tx.changes[i]
	}
	return change{}
}

// seenBy is the transaction with a wallet as the owner of its token account. A thief with its key can make
// someone else the owner, and what then leaves the account must still count as the wallet's loss.
func (tx *landed) seenBy(w wallet) *landed {
	seen := *tx
	seen.changes = slices.Clone(tx.changes)
	for i, ch := range seen.changes {
		if ch.account == w.account {
			seen.changes[i].owner = w.owner
		}
	}
	return &seen
}

// transfers works out who paid whom from the balances, which no program between them can disguise. Where
// several accounts paid several others and the sums do not pair off, the sender is left empty.
func (c *cluster) transfers(tx *landed, payees map[string]string) (all []pay.Transfer) {
	var senders, receivers []change
	for _, ch := range tx.changes {
		if ch.before.Exceeds(ch.after) {
			senders = append(senders, ch)
		} else if ch.after.Exceeds(ch.before) {
			receivers = append(receivers, ch)
		}
	}
	add := func(from, to *change, by change, amount money.Amount) {
		t := pay.Transfer{Amount: amount, Transaction: tx.signature, Block: tx.slot, Index: by.index}
		if from != nil {
			t.From, t.ID, t.Method = from.owner.String(), tx.id, rails.Solana
		}
		if to != nil {
			t.To = c.receiver(*to, payees[tx.id])
		}
		all = append(all, t)
	}
	receivers = slices.DeleteFunc(receivers, func(to change) bool {
		i := slices.IndexFunc(senders, func(from change) bool { return from.gain().Add(to.gain()).IsZero() })
		if i >= 0 {
			add(&senders[i], &to, to, to.gain())
			senders = slices.Delete(senders, i, i+1)
		}
		return i >= 0
	})
	var gained, lost money.Amount
	for _, to := range receivers {
		gained = gained.Add(to.gain())
	}
	for _, from := range senders {
		lost = lost.Sub(from.gain())
	}
	oneSender := len(senders) == 1 && gained.Cmp(lost) == 0
	oneReceiver := !oneSender && len(receivers) == 1 && gained.Cmp(lost) == 0
	for _, to := range receivers {
		if oneSender {
			add(&senders[0], &to, to, to.gain())
		} else if !oneReceiver {
			add(nil, &to, to, to.gain())
		}
	}
	for _, from := range senders {
		if oneReceiver {
			add(&from, &receivers[0], from, from.gain().Times(-1))
		} else if !oneSender {
			add(&from, nil, from, from.gain().Times(-1))
		}
	}
	return all
}

// receiver names an account by its owner only if it is that owner's associated account, which is all that a
// wallet's balance counts. An owner can give that account away, so the payee of our own payment is tried too.
func (c *cluster) receiver(ch change, payee string) string {
	if w, err := c.wallet(payee); err == nil && w.account == ch.account {
		return payee
	}
	if c.walletOf(ch.owner).account == ch.account {
		return ch.owner.String()
	}
	return ch.account.String()
}

func (c *cluster) Transfers(ctx context.Context, signature string, payments ...pay.Payment) ([]pay.Transfer, bool, error) {
	tx, err := c.lookUp(ctx, signature)
	if errors.Is(err, chain.ErrNull) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	payees := map[string]string{}
	for _, p := range payments {
		payees[p.ID] = p.Payee
	}
	return c.transfers(tx, payees), true, nil
}

// lookUp asks every endpoint for a final transaction.
func (c *cluster) lookUp(ctx context.Context, signature string) (*landed, error) {
	return chain.Persist(ctx, c.client, func(node chain.Caller) (*landed, error) {
		tx, err := c.transaction(ctx, node, signature, finalized)
		if errors.Is(err, chain.ErrNull) {
			err = chain.Declined(err)
		}
		return tx, err
	})
}

// Identify has nothing to add, since every transfer out of a wallet has the id of its message.
func (c *cluster) Identify(_ context.Context, t pay.Transfer) (pay.Transfer, error) { return t, nil }

func (c *cluster) Mined(ctx context.Context, t pay.Transfer) (time.Time, money.Amount, error) {
	tx, err := c.lookUp(ctx, t.Transaction)
	if err != nil {
		return time.Time{}, money.Amount{}, err
	}
	return tx.at, tx.gas, nil
}
