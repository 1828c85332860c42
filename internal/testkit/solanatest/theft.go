package solanatest

import (
	"crypto/ed25519"
	"encoding/binary"

	"github.com/ethereum/go-ethereum/rpc"
	"github.com/gagliardetto/solana-go"
)

// These are the token program's instructions, and the role of an account's owner among its authorities.
const (
	transfer, setAuthority, closeAccount = 3, 6, 9
	accountOwner                         = 2
)

// Steal transfers USDC with an owner's key, and returns the transaction's id. The payee must have a token account.
func (n *Node) Steal(key ed25519.PrivateKey, to string, amount int64) string {
	n.t.Helper()
	owner := solana.PrivateKey(key).PublicKey()
	return n.sendWith(key, n.move(owner, owner, to, amount))
}

// TakeOver makes the thief the owner of a token account, and then takes this much from it. It returns the second transaction's id.
func (n *Node) TakeOver(key ed25519.PrivateKey, thief Account, amount int64) string {
	n.t.Helper()
	owner, heir := solana.PrivateKey(key).PublicKey(), solana.PrivateKey(thief.Key).PublicKey()
	n.sendWith(key, tokenInstruction(append([]byte{setAuthority, accountOwner, 1}, heir[:]...),
		n.accountOf(owner.String()), solana.Meta(owner).SIGNER()))
	return n.sendWith(thief.Key, n.move(owner, heir, thief.Address, amount))
}

// CloseAccount closes an owner's token account, which must be empty.
func (n *Node) CloseAccount(key ed25519.PrivateKey) {
	n.t.Helper()
	owner := solana.PrivateKey(key).PublicKey()
	rentTo := solana.Meta(owner).WRITE()
	n.sendWith(key, tokenInstruction([]byte{closeAccount}, n.accountOf(owner.String()), rentTo, solana.Meta(owner).SIGNER()))
}

func (n *Node) accountOf(owner string) *solana.AccountMeta {
	return solana.Meta(solana.MustPublicKeyFromBase58(n.TokenAccount(owner))).WRITE()
}

func (n *Node) move(from, signer solana.PublicKey, to string, amount int64) solana.Instruction {
	return tokenInstruction(binary.LittleEndian.AppendUint64([]byte{transfer}, uint64(amount)),
		n.accountOf(from.String()), n.accountOf(to), solana.Meta(signer).SIGNER())
}

func tokenInstruction(data []byte, accounts ...*solana.AccountMeta) solana.Instruction {
	return solana.NewInstruction(solana.TokenProgramID, accounts, data)
}

// sendWith sends one instruction that must succeed. The key signs it, and is given the SOL for its fee.
func (n *Node) sendWith(key ed25519.PrivateKey, in solana.Instruction) (id string) {
	n.t.Helper()
	check := func(err error) {
		n.t.Helper()
		if err != nil {
			n.t.Fatal(err)
		}
	}
	signer := solana.PrivateKey(key)
	n.Airdrop(1e7, signer.PublicKey().String())
	node, err := rpc.DialHTTP(n.HealthyURL)
	check(err)
	defer node.Close()
	options := struct {
		Commitment string `json:"commitment"`
		Preflight  string `json:"preflightCommitment"`
		Encoding   string `json:"encoding"`
	}{"confirmed", "confirmed", "base64"}
	var latest struct {
		Value struct{ Blockhash solana.Hash }
	}
	check(node.CallContext(n.t.Context(), &latest, "getLatestBlockhash", options))
	tx, err := solana.NewTransaction([]solana.Instruction{in}, latest.Value.Blockhash, solana.TransactionPayer(signer.PublicKey()))
	check(err)
	_, err = tx.Sign(func(solana.PublicKey) *solana.PrivateKey { return &signer })
	check(err)
	raw, err := tx.MarshalBinary()
	check(err)
	check(node.CallContext(n.t.Context(), &id, "sendTransaction", raw, options))
	return id
}
