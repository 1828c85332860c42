package check

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

const askChainEvery = 2 * time.Second

// ErrNotPaid means that nothing was signed, because of the terms or the limit.
var ErrNotPaid = errors.New("nothing was paid")

// Payer is a person's own means to pay for one check.
type Payer struct {
	// Secret is a key of the chain's own kind. On an EVM network, Key may be set in its place.
	Secret pay.Key
	Key    *ecdsa.PrivateKey
	Chain  *pay.Reader
	// Method, if set, is the one way of paying to use: "permit2" or "upto".
	Method   string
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
	Network string `json:"network"`
	Payer   string `json:"payer"`
	PayTo   string `json:"pay_to"`
	Quote   string `json:"quote"`
	// Method is empty for EIP-3009, and Decimals is zero for a token with six.
	Method   string `json:"method,omitempty"`
	Decimals int    `json:"decimals,omitempty"`
	// Nonce names the payment. On Solana it is the SHA-256 hash of the message.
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
	offer, signed, err := c.sign(ctx, p)
	if err != nil {
		return Receipt{}, err
	}
	r := Receipt{
		Network: offer.Network, Method: offer.Method, Payer: rails.Display(signed.Payer), PayTo: offer.PayTo, Quote: offer.Amount,
		Decimals: offer.Decimals, Nonce: signed.ID, ValidBefore: signed.ValidBefore.UTC().Truncate(time.Second), State: "unknown",
	}
	if err := p.Keep(r); err != nil {
		return Receipt{}, err
	}

	steps, err := c.buy(ctx, p.Clock, offer, signed, judge.Purchase{}, func() error { return p.Keep(r) })
	if err != nil {
		return r, err
	}
	attempt := c.observation.Purchase.Attempt
	steps.Diagnose(ctx, attempt, signed, p.Clock.Now())
	if steps.Refused() && p.WaitAfterError > 0 {
		p.Wait = p.WaitAfterError
	}

	outcome := p.await(ctx, signed.Payment, offer.Hint(steps[0].Reply.Header))
	switch {
	case outcome.State == pay.NotCharged:
		r.State = "not_charged"
	case outcome.Transaction == "":
		return r, nil
	default:
		attempt.Settlement = call.Settlement(p.Chain.Rail, outcome.Transaction, r.PayTo, outcome.Amount)
		r.State = "provisional"
		r.Transaction = outcome.Transaction
		r.Amount = attempt.Settlement.Amount
		if outcome.State == pay.Settled {
			r.State = "settled"
		}
	}
	return r, errors.Join(c.judge(), p.Keep(r))
}

// buy sends the paid request, follows it to its result, and returns the paid request's own step.
// It calls answered whenever an answer is in.
func (c *Checked) buy(
	ctx context.Context, clk clock.Clock, offer terms.Offer, signed pay.Signed, purchase judge.Purchase, answered func() error,
) (call.Steps, error) {
	caller := userCaller(clk)
	caller.Elsewhere = guardedClient(c.address.Host())
	attempt := caller.NewAttempt(c.handshake, offer)
	attempt.Contributor = "own-wallet"
	purchase.Attempt = attempt
	c.observation.Networks, c.observation.Purchase = []string{offer.Network}, &purchase
	c.handshake.Pin(&c.observation, offer)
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

func (c *Checked) sign(ctx context.Context, p Payer) (offer terms.Offer, signed pay.Signed, err error) {
	rail := p.Chain.Rail
	offer, found := c.Reading.RailBy(p.Method, rail.Network)
	price := pay.Price(offer)
	switch err := c.unfit(); {
	case err != nil:
		return offer, signed, err
	case !found:
		return offer, signed, notPaid("no %s can be paid on %s, the RPC's network", strings.TrimSpace(p.Method+" offer"), rail.Name)
	case price.Exceeds(p.MaxPrice):
		return offer, signed, notPaid("the price is %s, above the limit of %s", price.Dollars(), p.MaxPrice.Dollars())
	}
	if supported, err := p.Chain.Supports(ctx, offer.Method); err != nil {
		return offer, signed, err
	} else if !supported {
		return offer, signed, notPaid("%s lacks the contracts that %s needs", rail.Name, offer.Method)
	}
	if p.Key != nil {
		p.Secret = pay.Key(crypto.FromECDSA(p.Key))
	}
	from, err := connect.Address(rail.Family(), p.Secret)
	if err != nil {
		return offer, signed, err
	}
	draft, err := p.Chain.Prepare(ctx, from, pay.TermsOf(offer, c.Reading.Version))
	switch held := draft.Held.Amount; {
	case errors.Is(err, pay.ErrOwnAddress):
		return offer, signed, notPaid("%v, so pay from another key", err)
	case err != nil:
		return offer, signed, err
	case price.Exceeds(held):
		return offer, signed, notPaid("%s holds %s of USDC on %s, and the price is %s",
			rails.Display(from), held.Dollars(), rail.Name, price.Dollars())
	}
	signed, err = draft.Sign(p.Secret, p.MaxPrice, p.Clock.Now())
	return offer, signed, err
}

// await asks until the payment is seen, can no longer settle, or the wait is over.
func (p Payer) await(ctx context.Context, payment pay.Payment, hint string) pay.Outcome {
	for left := p.Wait; ; left -= askChainEvery {
		outcome, err := p.Chain.Peek(ctx, payment, hint)
		if err == nil && (outcome.State != pay.Pending || outcome.Transaction != "") {
			return outcome
		}
		if left <= 0 || p.Clock.Wait(ctx, askChainEvery) != nil {
			return pay.Outcome{}
		}
	}
}
