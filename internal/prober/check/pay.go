package check

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/eip3009"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

const askChainEvery = 2 * time.Second

// ErrNotPaid means that nothing was signed, because of the terms or the limit.
var ErrNotPaid = errors.New("nothing was paid")

// Payer is a person's own means to pay for one check.
type Payer struct {
	Key      *ecdsa.PrivateKey
	Chain    *chain.Reader
	MaxPrice money.Amount
	// Wait is how long the chain is given to show the payment.
	Wait time.Duration
	// WaitAfterError, if set, replaces Wait once the seller has answered with an error status.
	WaitAfterError time.Duration
	Clock          clock.Clock
	// Keep stores the receipt and the evidence so far. It is called before the
	// payment is sent, which it can stop, and again whenever an answer is in.
	Keep func(Receipt) error
}

// Receipt is what finds a check's payment on the chain.
type Receipt struct {
	Network     string    `json:"network"`
	Payer       string    `json:"payer"`
	PayTo       string    `json:"pay_to"`
	Quote       string    `json:"quote"`
	Nonce       string    `json:"nonce"`
	ValidBefore time.Time `json:"valid_before"`
	// State is "unknown", "provisional" (in a block that is not final yet),
	// "settled" or "not_charged".
	State       string `json:"state"`
	Transaction string `json:"transaction,omitempty"`
	Amount      string `json:"amount,omitempty"`
}

// Pay runs the rest of the probe, paying at most once. The verdict gains a paid
// entry unless the receipt's state stays unknown.
func (c *Checked) Pay(ctx context.Context, p Payer) (Receipt, error) {
	offer, err := c.payable(ctx, p)
	if err != nil {
		return Receipt{}, err
	}
	start, err := p.Chain.Finalized(ctx)
	if err != nil {
		return Receipt{}, err
	}
	now := p.Clock.Now()
	signed, err := c.sign(p.Key, offer, p.MaxPrice, now)
	if err != nil {
		return Receipt{}, err
	}
	r := Receipt{
		Network: offer.Network, Payer: signed.From.Hex(), PayTo: offer.PayTo, Quote: offer.Amount,
		Nonce: signed.Nonce.Hex(), ValidBefore: time.Unix(signed.ValidBefore, 0).UTC(), State: "unknown",
	}
	if err := p.Keep(r); err != nil {
		return Receipt{}, err
	}

	steps, err := c.buy(ctx, p.Clock, offer, signed, judge.Purchase{}, func() error { return p.Keep(r) })
	if err != nil {
		return r, err
	}
	attempt := c.observation.Purchase.Attempt
	attempt.Honoured = steps.Honoured(ctx, p.Chain, signed, p.Clock.Now())
	if steps.Refused() && p.WaitAfterError > 0 {
		p.Wait = p.WaitAfterError
	}

	outcome := p.await(ctx, chain.Authorization{
		Payer: signed.From, Nonce: signed.Nonce, SignedAt: now, ValidBefore: r.ValidBefore, StartBlock: uint64(start.Number),
	}, terms.SettlementHint(steps[0].Reply.Header))
	switch {
	case outcome.State == chain.NotCharged:
		r.State = "not_charged"
	case outcome.Transaction == common.Hash{}:
		return r, nil
	default:
		r.State = "provisional"
		r.Transaction = outcome.Transaction.Hex()
		r.Amount = outcome.Amount.String()
		if outcome.State == chain.Settled {
			r.State = "settled"
		}
		attempt.Settlement = &judge.Settlement{
			Network: r.Network, Transaction: r.Transaction, PayTo: strings.ToLower(r.PayTo), Asset: p.Chain.Rail.Token.Hex(), Amount: r.Amount,
		}
	}
	return r, errors.Join(c.judge(), p.Keep(r))
}

// sign takes a payable offer, whose network and amount are sound.
func (c *Checked) sign(key *ecdsa.PrivateKey, offer terms.Offer, limit money.Amount, now time.Time) (eip3009.Signed, error) {
	rail, _ := rails.Find(offer.Network)
	price, _ := money.Parse(offer.Amount)
	return eip3009.Sign(key, eip3009.Transfer{
		Rail: rail, To: common.HexToAddress(offer.PayTo), Amount: price,
		Validity: time.Duration(offer.MaxTimeoutSeconds) * time.Second, Version: c.Reading.Version,
	}, limit, now)
}

// buy sends the paid request, follows it to its result, and returns the paid request's own step.
// It calls answered whenever an answer is in.
func (c *Checked) buy(
	ctx context.Context, clk clock.Clock, offer terms.Offer, signed eip3009.Signed, purchase judge.Purchase, answered func() error,
) (call.Steps, error) {
	caller := userCaller(clk)
	caller.Elsewhere = guardedClient(c.address.Host())
	attempt := caller.NewAttempt(c.handshake, offer)
	attempt.Contributor = "own-wallet"
	purchase.Attempt = attempt
	c.observation.Networks, c.observation.Purchase = []string{offer.Network}, &purchase
	steps := caller.Buy(ctx, c.handshake, offer, signed)
	keep := func(step call.Step) error {
		c.keep(call.Steps{step})
		c.Answer, attempt.Exchanges = step.Response, append(attempt.Exchanges, call.Steps{step}.Exchanges()...)
		return answered()
	}
	if err := keep(steps[0]); err != nil {
		return steps, err
	}
	return steps, c.follow(ctx, caller, steps[0], keep)
}

// follow fetches a job's result or a download, for as long as a person can be asked to wait.
func (c *Checked) follow(ctx context.Context, caller call.Caller, last call.Step, keep func(call.Step) error) error {
	trail, err := judge.NewTrail(c.observation, c.read)
	if err != nil {
		return err
	}
	f, kept := call.NewFollower(c.handshake.Request), true
	for f.Plan(trail, last, caller.Clock.Now(), call.EarlyPolls-f.Age) && caller.Clock.Wait(ctx, f.Pause) == nil {
		last, kept = caller.Follow(ctx, f, trail, false)
		if !kept {
			continue
		}
		if err := keep(last); err != nil {
			return err
		}
	}
	if kept {
		return nil
	}
	return keep(last)
}

// guardedClient is for addresses that the seller chose and the user did not type. They must be
// public, unless the seller itself is on this machine.
func guardedClient(sellersHost string) *wire.Client {
	var allow []netip.Prefix
	if dial.IsLoopback(sellersHost) {
		allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	}
	return &wire.Client{Dial: dial.New(allow).DialContext}
}

func notPaid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotPaid, fmt.Sprintf(format, args...))
}

// unfit returns why this request must not be paid for by any means, or nil.
func (c *Checked) unfit() error {
	switch unfit := c.handshake.Unfit(c.address); {
	case c.observation.Purchase != nil:
		return notPaid("this check has been paid for already")
	case c.ExampleStatus != nil:
		return notPaid("the seller gives no terms for its own example")
	case unfit != "":
		return notPaid("%s: the seller's terms ask for another request, so give its method, and its input in the URL or the body", unfit)
	}
	return nil
}

func (c *Checked) payable(ctx context.Context, p Payer) (terms.Offer, error) {
	offer, found := c.Reading.Rail(p.Chain.Rail.Network)
	price, _ := money.Parse(offer.Amount) // a payable offer's amount is sound
	switch err := c.unfit(); {
	case err != nil:
		return offer, err
	case !found:
		return offer, notPaid("no offer can be paid on %s, the RPC's network", p.Chain.Rail.Name)
	case price.Exceeds(p.MaxPrice):
		return offer, notPaid("the price is %s, above the limit of %s", price.Dollars(), p.MaxPrice.Dollars())
	}
	from := crypto.PubkeyToAddress(p.Key.PublicKey)
	held, err := p.Chain.Balances(ctx, from)
	if err == nil && price.Exceeds(held[0]) {
		return offer, notPaid("%s holds %s of USDC on %s, and the price is %s", from, held[0].Dollars(), p.Chain.Rail.Name, price.Dollars())
	}
	return offer, err
}

// await asks until the payment is seen, can no longer settle, or the wait is over.
func (p Payer) await(ctx context.Context, a chain.Authorization, hint string) chain.Outcome {
	for left := p.Wait; ; left -= askChainEvery {
		outcome, err := p.Chain.Peek(ctx, a, hint)
		if err == nil && (outcome.State != chain.Pending || outcome.Transaction != common.Hash{}) {
			return outcome
		}
		if left <= 0 || p.Clock.Wait(ctx, askChainEvery) != nil {
			return chain.Outcome{}
		}
	}
}
