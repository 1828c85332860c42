package verify

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/chain"
	"github.com/teppi/teppi/internal/clock"
)

var (
	authorizationUsed  = crypto.Keccak256Hash([]byte("AuthorizationUsed(address,bytes32)"))
	transfer           = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
	authorizationState = crypto.Keccak256([]byte("authorizationState(address,bytes32)"))[:4]
)

// authorization names one signed payment on the chain.
type authorization struct {
	From  common.Address `json:"from"`
	Nonce common.Hash    `json:"nonce"`
}

func readAuthorization(header textproto.MIMEHeader) (*authorization, error) {
	var payment struct {
		Payload struct{ Authorization *authorization }
	}
	data, err := base64.StdEncoding.DecodeString(cmp.Or(header.Get("Payment-Signature"), header.Get("X-Payment")))
	if err != nil || json.Unmarshal(data, &payment) != nil || payment.Payload.Authorization == nil {
		return nil, errors.New("its paid request carries no payment")
	}
	return payment.Payload.Authorization, nil
}

type receipt struct {
	Logs []event `json:"logs"`
}

type event struct {
	Address common.Address `json:"address"`
	Topics  []common.Hash  `json:"topics"`
	Data    hexutil.Bytes  `json:"data"`
}

func (r *run) openChains(ctx context.Context) error {
	for _, url := range r.RPC {
		reader, err := chain.Detect(ctx, url, clock.System{})
		if err != nil {
			return err
		}
		if earlier := r.chains[reader.Rail.Network]; earlier != nil {
			earlier.Close()
		}
		r.chains[reader.Rail.Network] = reader
	}
	return nil
}

// checkChain asks the chain about each payment that was signed, taken or not.
func (r *run) checkChain(ctx context.Context, c *Check) error {
	paid := slices.DeleteFunc(slices.Clone(r.entries), func(e *entry) bool { return attempt(e) == nil || e.Offer == nil })
	if len(r.chains) == 0 {
		c.Result, c.Says = Skipped, fmt.Sprintf("%d payments were not looked up, for want of an RPC URL", len(paid))
		return nil
	}
	if !r.whole {
		r.note(c, Incomplete, "an entry that cannot be read names no payment to look up")
	}
	var settled, uncharged atomic.Int64
	err := each(ctx, paid, func(ctx context.Context, e *entry) error {
		switch reader := r.chains[e.Offer.Network]; {
		case reader == nil:
			r.note(c, Incomplete, "no RPC URL is for %.40s, on which payments were made", e.Offer.Network)
		case e.Settlement != nil:
			settled.Add(1)
			return r.checkSettled(ctx, c, reader, e)
		case e.payment == nil:
			r.note(c, Incomplete, "entry %s was not charged, which only its paid request could confirm", e.hash)
		default:
			uncharged.Add(1)
			used, err := isUsed(ctx, reader, *e.payment)
			if used {
				r.note(c, Different, "entry %s says that nothing was charged, but the chain has its authorization as spent", e.hash)
			}
			return err
		}
		return nil
	})
	c.Says = fmt.Sprintf("%d settlements, and %d payments that were not taken", settled.Load(), uncharged.Load())
	return err
}

func (r *run) checkSettled(ctx context.Context, c *Check, reader *chain.Reader, e *entry) error {
	s := e.Settlement
	var found *receipt
	if err := reader.Call(ctx, &found, "eth_getTransactionReceipt", common.HexToHash(s.Transaction)); err != nil {
		return err
	}
	if found == nil {
		return r.checkUnindexed(ctx, c, reader, e)
	}
	// One transaction can hold many payments. Ours is the transfer after our nonce.
	events := slices.DeleteFunc(found.Logs, func(ev event) bool { return ev.Address != reader.Rail.Token || len(ev.Topics) != 3 })
	shown := "no payment by that authorization"
	for i := 1; i < len(events); i++ {
		use, move := events[i-1].Topics, events[i].Topics
		if use[0] != authorizationUsed || move[0] != transfer || use[1] != move[1] ||
			e.payment != nil && *e.payment != (authorization{common.BytesToAddress(use[1][:]), use[2]}) {
			continue
		}
		to, amount := common.BytesToAddress(move[2][:]), common.BytesToHash(events[i].Data).Big().String()
		if to == common.HexToAddress(s.PayTo) && amount == s.Amount {
			return nil
		}
		shown = fmt.Sprintf("%s to %s", amount, to)
	}
	r.note(c, Different, "entry %s says that %.80s went to %.42s, but transaction %.66s shows %s", e.hash, s.Amount, s.PayTo, s.Transaction, shown)
	return nil
}

// checkUnindexed tells a payment that never happened from a node that has dropped
// its old receipts.
func (r *run) checkUnindexed(ctx context.Context, c *Check, reader *chain.Reader, e *entry) (err error) {
	used := true
	if e.payment != nil {
		if used, err = isUsed(ctx, reader, *e.payment); err != nil {
			return err
		}
	}
	if used {
		r.note(c, Incomplete, "the node has no transaction %.66s, for entry %s: try one that keeps old receipts", e.Settlement.Transaction, e.hash)
	} else {
		r.note(c, Different, "entry %s says that it was charged, but the chain has its authorization as unused", e.hash)
	}
	return nil
}

func isUsed(ctx context.Context, reader *chain.Reader, a authorization) (bool, error) {
	call := struct {
		To   common.Address `json:"to"`
		Data hexutil.Bytes  `json:"data"`
	}{reader.Rail.Token, slices.Concat(authorizationState, common.LeftPadBytes(a.From[:], common.HashLength), a.Nonce[:])}
	var state common.Hash
	err := reader.Call(ctx, &state, "eth_call", call, "latest")
	return state != common.Hash{}, err
}
