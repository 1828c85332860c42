package sellers

import (
	"fmt"
	"math/big"
	"time"
)

// Refund sends this much from the seller's payee back to the payer, in a block of
// its own. It panics if the payee does not hold that much.
func (c *Call) Refund(amount int64) {
	chain := c.stall.market.chain
	refund, err := account(c.Seller.Name).Authorize(c.Payment.From, big.NewInt(amount), chain.NextTime().Add(time.Hour))
	if err == nil {
		_, err = chain.Settle(refund)
	}
	if err != nil {
		panic(fmt.Sprintf("%s cannot refund %d: %v", c.Seller.Name, amount, err))
	}
}
