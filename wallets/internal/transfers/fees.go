package transfers

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
)

const (
	// usualGas is a little over what a transfer of USDC to a new account takes.
	usualGas = 120_000
	// mostOverMarket stops a transaction that is stuck for another reason than its
	// fee from bidding for ever.
	mostOverMarket = 3
)

// fees are in wei for each unit of gas.
type fees struct{ tip, limit *big.Int }

// marketFees leaves room for the base fee to double.
func marketFees(baseFee, tip *big.Int) fees {
	return fees{tip, new(big.Int).Add(tip, new(big.Int).Lsh(baseFee, 1))}
}

// outbid returns fees at which nodes replace a transaction, if they are worth paying.
func (market fees) outbid(old fees) (bid fees, worthIt bool) {
	bid = fees{raise(old.tip, market.tip), raise(old.limit, market.limit)}
	return bid, bid.limit.Cmp(new(big.Int).Mul(market.limit, big.NewInt(mostOverMarket))) <= 0
}

// raise adds an eighth, where nodes ask for a tenth.
func raise(old, atLeast *big.Int) *big.Int {
	raised := new(big.Int).Rsh(old, 3)
	if raised.Add(raised, old).Add(raised, common.Big1).Cmp(atLeast) < 0 {
		return atLeast
	}
	return raised
}
