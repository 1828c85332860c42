package solanatest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"
)

// Account is a key and its address.
type Account struct {
	Name    string
	Key     ed25519.PrivateKey
	Address string
}

// Account derives an account from a name. A seller's payee has the seller's name, and the fee payer is "facilitator".
func (n *Node) Account(name string) Account {
	seed := sha256.Sum256([]byte("teppi sandbox: " + name))
	return Account{Name: name, Key: ed25519.NewKeyFromSeed(seed[:]), Address: ask[string](n, "address", name)}
}

// TokenAccount is the address of an owner's associated account for USDC, whether or not it is open.
func (n *Node) TokenAccount(owner string) string { return ask[string](n, "tokenAccount", owner) }

// Mint gives each owner this many atomic units of USDC, and opens its token account if need be. Zero only opens the account.
// Each owner gets a transaction, which is confirmed but not yet final.
func (n *Node) Mint(amount int64, owners ...string) {
	for _, owner := range owners {
		ask[string](n, "mint", owner, strconv.FormatInt(amount, 10))
	}
}

// Airdrop gives each address this many lamports, by a transaction that is confirmed but not yet final.
func (n *Node) Airdrop(lamports int64, addresses ...string) {
	for _, address := range addresses {
		ask[string](n, "airdrop", address, strconv.FormatInt(lamports, 10))
	}
}

// Send transfers USDC to an owner at no fee to the sender, and returns the transaction's id. It lands even if it fails.
func (n *Node) Send(from Account, to string, amount int64) string {
	return ask[string](n, "transfer", from.Name, to, strconv.FormatInt(amount, 10))
}

// Balance is what an owner holds of USDC at the head. It is zero with no token account.
func (n *Node) Balance(owner string) int64 {
	n.t.Helper()
	amount, err := ask[json.Number](n, "balance", owner).Int64()
	if err != nil {
		n.t.Fatal(err)
	}
	return amount
}

// Lamports is what an address holds of SOL at the head.
func (n *Node) Lamports(address string) int64 { return ask[int64](n, "lamports", address) }

// Transfer is one movement of tokens between owners. A mint is from "".
type Transfer struct {
	From, To string
	Amount   int64  `json:"amount,string"`
	ID       string // of the transaction
	Slot     uint64
}

// Transfers lists every transfer that succeeded, oldest first, whatever the node has been told to forget.
func (n *Node) Transfers() []Transfer { return ask[[]Transfer](n, "transfers") }

// TransfersTo lists the transfers that one owner received, oldest first.
func (n *Node) TransfersTo(owner string) []Transfer {
	return slices.DeleteFunc(n.Transfers(), func(t Transfer) bool { return t.To != owner })
}
