package sellers

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
)

// Charge settles the payment through the facilitator and puts the result in
// the answer's header. If that fails, it answers the buyer and is false.
func (c *Call) Charge() bool {
	result, err := c.stall.settle(c.order)
	if err != nil {
		c.Fail(http.StatusBadGateway, err.Error())
		return false
	}
	c.report(result)
	if !result.Success {
		c.Demand(result.ErrorReason)
	}
	return result.Success
}

func (s *stall) settle(o wire.Order) (wire.Settlement, error) {
	result, err := s.market.facilitator.settle(o)
	if result.Success {
		s.ledger.noteCharge(common.HexToHash(result.Transaction))
	}
	return result, err
}

// Claim says in the answer's header that the payment settled in this
// transaction, whatever the truth.
func (c *Call) Claim(transaction string) {
	c.report(wire.Settlement{
		Success: true, Transaction: transaction, Network: c.order.Offer.Network, Payer: c.Payment.From.Hex(),
	})
}

func (c *Call) report(s wire.Settlement) {
	c.Header().Set(settlementHeader[c.Seller.Version], base64.StdEncoding.EncodeToString(encode(s)))
}

// settleWithStrangers settles n payments to this seller from other, funded buyers, with the buyer's own before the last of them.
// Each is for its own amount, and none for the quoted one.
func (c *Call) settleWithStrangers(n int, own ...evm.Authorization) (common.Hash, error) {
	chain := c.stall.market.chain
	payments := make([]evm.Authorization, n)
	payers := make([]common.Address, n)
	for i := range payments {
		stranger := evm.NamedAccount(fmt.Sprint("stranger ", i))
		amount := big.NewInt(c.Quote.Price * int64(i+2))
		payment, err := stranger.Authorize(c.Quote.PayTo, amount, chain.NextTime().Add(time.Hour))
		if err != nil {
			return common.Hash{}, err
		}
		payments[i], payers[i] = payment, stranger.Address
	}
	if err := chain.Mint(payments[n-1].Value, payers...); err != nil {
		return common.Hash{}, err
	}
	return chain.Settle(slices.Insert(payments, n-1, own...)...)
}

// lateCharge is a payment that a seller holds, to settle when it is due.
type lateCharge struct {
	due   time.Time
	stall *stall
	order wire.Order
}

// ChargeAfter holds the payment until the market's clock has moved on by d
// and SettleDue is called.
func (c *Call) ChargeAfter(d time.Duration) {
	m := c.stall.market
	m.mu.Lock()
	defer m.mu.Unlock()
	m.late = append(m.late, lateCharge{m.clock.Now().Add(d), c.stall, c.order})
	slices.SortStableFunc(m.late, func(a, b lateCharge) int { return a.due.Compare(b.due) })
}

// NextDue is when the first held payment is due. It is false if none is held.
func (m *Market) NextDue() (time.Time, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.late) == 0 {
		return time.Time{}, false
	}
	return m.late[0].due, true
}

// SettleDue submits the held payments that are due. One that the facilitator
// refuses, having expired for instance, is the seller's loss and no error.
func (m *Market) SettleDue() error {
	for {
		charge, ok := m.takeDue()
		if !ok {
			return nil
		}
		if _, err := charge.stall.settle(charge.order); err != nil {
			return fmt.Errorf("settle late for %s: %w", charge.stall.Name, err)
		}
	}
}

func (m *Market) takeDue() (lateCharge, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.late) == 0 || m.late[0].due.After(m.clock.Now()) {
		return lateCharge{}, false
	}
	first := m.late[0]
	m.late = m.late[1:]
	return first, true
}
