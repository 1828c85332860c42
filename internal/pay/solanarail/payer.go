package solanarail

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/rules/judge"
)

const (
	// lifetime is longer than the 150 blocks for which a blockhash is accepted.
	lifetime = 90 * time.Second
	// A blockhash may be this old, by the lag of the node or by our own delay, when a payment is signed.
	oldestBlockhash = 20 * time.Second
	// quickestBlock turns a node's lag into the most blocks that it may have missed, and doubtBlocks allows for the inexact times of blocks.
	quickestBlock = 200 * time.Millisecond
	doubtBlocks   = 10

	// The official client asks for these. They are too few for the memo program beyond shortMemo bytes.
	usualUnits, usualPrice     = 20_000, 1
	shortMemo                  = 48
	baseUnits, unitsByMemoByte = 8_000, 360
)

// notes are what Find needs beside a payment's id.
type notes struct {
	LastValidHeight uint64 `json:"last_valid_height"`
	// Held is the payer's balance at the payment's start slot.
	Held money.Amount `json:"held"`
	// Slot is where the blockhash was read.
	Slot uint64 `json:"slot"`
}

func notesOf(p pay.Payment) (n notes, err error) {
	if json.Unmarshal([]byte(p.Notes), &n) != nil || n.LastValidHeight == 0 {
		return n, fmt.Errorf("the payment's notes %.100q do not say when it expires", p.Notes)
	}
	return n, nil
}

// start is what is read before any transaction is signed.
type start struct {
	final     holding
	blockhash solana.Hash
	notes     notes
	at        time.Time
}

func (c *cluster) readStart(ctx context.Context, node chain.Caller, payer wallet) (s start, err error) {
	if s.final, err = c.readHolding(ctx, node, payer, options{Commitment: finalized}); err != nil {
		return s, err
	}
	// A seller's own blockhash and height are never used, since a false height would fake an expiry.
	latest, err := chain.Query[inContext[struct {
		Blockhash            solana.Hash
		LastValidBlockHeight uint64
	}]](ctx, node, "getLatestBlockhash", options{Commitment: confirmed, MinContextSlot: s.final.slot})
	if err != nil {
		return s, err
	}
	s.blockhash = latest.Value.Blockhash
	s.notes = notes{LastValidHeight: latest.Value.LastValidBlockHeight, Held: s.final.Amount, Slot: latest.Context.Slot}
	if s.at, err = timeOf(ctx, node, s.notes.Slot); err != nil {
		return s, err
	}
	// A clock that is behind the cluster's would hide the lag of a node.
	if age := c.clock.Now().Sub(s.at); age.Abs() > oldestBlockhash || s.notes.LastValidHeight == 0 {
		return s, fmt.Errorf("its newest blockhash is %s old, or comes with no expiry", age.Round(time.Second))
	}
	return s, nil
}

func (s start) payment(id string, payee wallet, amount money.Amount, now time.Time) (pay.Payment, error) {
	if now.Sub(s.at) > oldestBlockhash {
		return pay.Payment{}, pay.ErrStale
	}
	written, err := json.Marshal(s.notes)
	return pay.Payment{
		Method: rails.Solana, Payer: s.final.owner.String(), Payee: payee.owner.String(), ID: id, Amount: amount,
		SignedAt: now, ValidBefore: now.Add(lifetime), StartBlock: s.final.slot, Notes: string(written),
	}, err
}

func (c *cluster) Supports(_ context.Context, method string) (bool, error) {
	return method == rails.Solana, nil
}

func (c *cluster) Expect(pay.Payment) {}

func (c *cluster) Prepare(ctx context.Context, payer string, t pay.Terms) (pay.Draft, error) {
	parties, err := c.wallets([]string{payer, t.Payee, t.Facilitator})
	if err != nil {
		return pay.Draft{}, err
	}
	from, to, feePayer := parties[0], parties[1], parties[2].owner
	if from == to || from.owner == feePayer {
		return pay.Draft{}, pay.ErrOwnAddress
	}
	return chain.Ask(ctx, c.client, func(node chain.Caller) (pay.Draft, error) {
		s, err := c.readStart(ctx, node, from)
		if err != nil {
			return pay.Draft{}, err
		}
		held, err := c.readHolding(ctx, node, from, options{Commitment: confirmed, MinContextSlot: s.notes.Slot})
		return pay.Draft{Held: held.Balance, Sign: func(key pay.Key, limit money.Amount, now time.Time) (pay.Signed, error) {
			if err := pay.MaySign(c.rail, t.Amount, limit); err != nil {
				return pay.Signed{}, err
			}
			return c.signPayment(key, s, to, feePayer, t, now)
		}}, err
	})
}

// payload is a payment as x402 carries it.
type payload struct {
	Transaction []byte `json:"transaction"`
}

func (c *cluster) signPayment(key pay.Key, s start, to wallet, feePayer solana.PublicKey, t pay.Terms, now time.Time) (pay.Signed, error) {
	transfer, err := c.transferChecked(s.final.wallet, to, t.Amount)
	if err != nil {
		return pay.Signed{}, err
	}
	var random [16]byte
	rand.Read(random[:]) // it never fails
	memo, units := cmp.Or(t.Memo, hex.EncodeToString(random[:])), uint32(usualUnits)
	if len(memo) > shortMemo {
		units = uint32(baseUnits + unitsByMemoByte*len(memo))
	}
	tx, err := compile(feePayer, s.blockhash,
		append(computeBudget(units, usualPrice), transfer, instruction{program: solana.MemoProgramID, data: []byte(memo)}))
	if err != nil {
		return pay.Signed{}, err
	}
	raw, id, err := sign(tx, key)
	if err != nil {
		return pay.Signed{}, err
	}
	signed := pay.Signed{Diagnose: func(ctx context.Context, _ time.Time) pay.Diagnosis { return c.diagnose(ctx, raw, s, to) }}
	if slices.ContainsFunc(tx.Message.Instructions, func(in solana.CompiledInstruction) bool { return in.ProgramIDIndex == 0 }) {
		// The seller has named one of the programs as its fee payer. No node would even simulate that.
		signed.Diagnose = func(context.Context, time.Time) pay.Diagnosis { return pay.Diagnosis{Honoured: new(true)} }
	}
	if signed.Payment, err = s.payment(id, to, t.Amount, now); err != nil {
		return pay.Signed{}, err
	}
	signed.Payload, err = json.Marshal(payload{raw})
	return signed, err
}

// diagnose leaves a payment in doubt if the chain can't be asked, since its blockhash may have expired.
func (c *cluster) diagnose(ctx context.Context, raw []byte, s start, payee wallet) pay.Diagnosis {
	found, err := chain.Ask(ctx, c.client, func(node chain.Caller) (d pay.Diagnosis, err error) {
		o := options{Commitment: confirmed, MinContextSlot: s.notes.Slot}
		newest, err := readTip(ctx, node, o)
		if err != nil {
			return d, err
		}
		at, err := timeOf(ctx, node, newest.Slot)
		if err != nil {
			return d, err
		}
		lag := max(c.clock.Now().Sub(at), 0)
		o.MinContextSlot = newest.Slot
		held, err := c.readHolding(ctx, node, payee, o)
		switch {
		case err != nil:
			return d, err
		case !held.Deposit && lag <= oldestBlockhash:
			return pay.Diagnosis{Obstacle: judge.NoTokenAccount}, nil
		case newest.Height+uint64(lag/quickestBlock)+doubtBlocks > s.notes.LastValidHeight:
			return pay.Diagnosis{Obstacle: judge.BlockhashExpired}, nil
		}
		o.Encoding = "base64"
		tried, err := chain.Query[inContext[struct{ Err json.RawMessage }]](ctx, node, "simulateTransaction", raw, o)
		return pay.Diagnosis{Honoured: new(string(tried.Value.Err) == "null" || blamesFeePayer(tried.Value.Err))}, err
	})
	if err != nil {
		return pay.Diagnosis{Honoured: new(false)}
	}
	return found
}

// blamesFeePayer reports whether a simulation failed only because the seller's fee payer, which is account 0, can't pay.
func blamesFeePayer(failure json.RawMessage) bool {
	var short struct {
		InsufficientFundsForRent *struct {
			Account int `json:"account_index"`
		}
	}
	if json.Unmarshal(failure, &short) == nil && short.InsufficientFundsForRent != nil {
		return short.InsufficientFundsForRent.Account == 0
	}
	return slices.Contains([]string{`"AccountNotFound"`, `"InsufficientFundsForFee"`, `"InvalidAccountForFee"`}, string(failure))
}

// ReadPayload says which payment an x402 payload holds, if it is a Solana transaction. Its notes are then its memo.
func ReadPayload(encoded []byte) (p pay.Payment, ok bool) {
	var carried payload
	if json.Unmarshal(encoded, &carried) != nil {
		return p, false
	}
	tx, err := solana.TransactionFromBytes(carried.Transaction)
	if err != nil || tx.Message.Header.NumRequiredSignatures != 2 || len(tx.Message.AccountKeys) < 2 || len(tx.Message.Instructions) == 0 {
		return p, false
	}
	message, err := tx.Message.MarshalBinary()
	memo := tx.Message.Instructions[len(tx.Message.Instructions)-1].Data
	return pay.Payment{Method: rails.Solana, Payer: tx.Message.AccountKeys[1].String(), ID: idOf(message), Notes: string(memo)}, err == nil
}
