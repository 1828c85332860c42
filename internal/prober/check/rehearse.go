package check

import (
	"context"
	"crypto/ecdsa"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/evmrail"
	"github.com/teppi/teppi/internal/pay/standin"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

const (
	// lateSettlement is how long a seller that answers first and settles afterwards is waited for.
	lateSettlement  = 2 * time.Second
	askStandInEvery = 50 * time.Millisecond
)

// PlayMoney is a key that holds nothing, and the stand-in facilitator that takes its payments.
type PlayMoney struct {
	Key         *ecdsa.PrivateKey
	Facilitator *standin.Facilitator
	Clock       clock.Clock
}

// Expected is what an input file or a listing promises, beside the seller's terms.
type Expected struct {
	Assertions   []judge.Assertion
	OutputSchema []byte
	Price        *money.Amount
}

// Rehearse runs the rest of the probe, with the stand-in's word in place of the chain's.
// It is not a method, since Checked is public and this is not.
func Rehearse(ctx context.Context, c *Checked, m PlayMoney, expected Expected) (standin.Payment, error) {
	offer, found := c.Reading.Rail()
	price := pay.Price(offer)
	switch err := c.unfit(); {
	case err != nil:
		return standin.Payment{}, err
	case !found:
		return standin.Payment{}, notPaid("no offer can be paid")
	case offer.Method != rails.EIP3009:
		return standin.Payment{}, notPaid("a rehearsal needs an EIP-3009 offer: test %s with --pay, on a test network", offer.Method)
	case expected.Price != nil && price.Exceeds(*expected.Price):
		return standin.Payment{}, notPaid("%s: it quotes %s, and lists %s", judge.QuoteAboveListed, price.Dollars(), expected.Price.Dollars())
	}
	rail, _ := rails.Find(offer.Network)
	signed, err := evmrail.Authorize(pay.Key(crypto.FromECDSA(m.Key)), rail, pay.TermsOf(offer, c.Reading.Version), price, m.Clock.Now(), nil)
	if err != nil {
		return standin.Payment{}, err
	}
	purchase := judge.Purchase{Assertions: expected.Assertions}
	if schema, _ := terms.Current.CompileSchema(expected.OutputSchema); schema != nil {
		purchase.SchemaHash = digest.Of(expected.OutputSchema)
		c.Evidence[purchase.SchemaHash] = expected.OutputSchema
	}
	if _, err := c.buy(ctx, m.Clock, offer, signed, purchase, ctx.Err); err != nil {
		return standin.Payment{}, err
	}
	payment := m.await(ctx, signed.ID)
	attempt := c.observation.Purchase.Attempt
	// The payment is what the terms asked for, so a refusal of it gets no excuse.
	attempt.Honoured = new(true)
	if payment.Transaction != "" {
		attempt.Settlement = call.Settlement(rail, payment.Transaction, offer.PayTo, price)
	}
	return payment, c.judge()
}

func (m PlayMoney) await(ctx context.Context, id string) standin.Payment {
	for left := lateSettlement; ; left -= askStandInEvery {
		payment := m.Facilitator.Payment(common.HexToHash(id))
		if payment.Transaction != "" || payment.Refusal != "" || left <= 0 || m.Clock.Wait(ctx, askStandInEvery) != nil {
			return payment
		}
	}
}
