package solanatest

import (
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
)

// StartSellers runs the official facilitator and these sellers until the test ends, and makes every block so far final.
// All but the first speak x402 v2.
//
//	solana-v1, solana-v2  are honest
//	solana-upfront-500    charges first, then answers 500
//	solana-500            answers 500 and does not charge
//	solana-no-account     has a payee with no token account
//	solana-memo           sets the memo "order-1234" and a blockhash
//	solana-expires        makes 151 blocks in its handler, which expires every payment in flight
//
// Given a chain, it switches AutoSeal on and adds two that offer that chain's token by EIP-3009, and then Solana, at one price.
//
//	both                  is honest
//	both-no-account       has a Solana payee with no token account
func (n *Node) StartSellers(chain *evm.Chain) official.Market {
	n.t.Helper()
	settings := struct {
		Solana Cluster          `json:"solana"`
		EVM    *official.Access `json:"evm"`
	}{Solana: n.Cluster}
	if chain != nil {
		settings.EVM = new(official.NewFacilitator(n.t, chain))
	}
	var market official.Market
	official.Serve(n.t, official.NodeWith(n.t, "solana/sellers.mjs", settings), &market)
	return market
}

// Buy makes the purchases in turn with the official client, on Solana only. The client takes the finalized blockhash.
func (n *Node) Buy(buyer Account, purchases ...official.Purchase) []official.Result {
	n.t.Helper()
	return official.BuyAs(n.t, struct {
		Name   string  `json:"name"`
		Solana Cluster `json:"solana"`
	}{buyer.Name, n.Cluster}, purchases)
}
