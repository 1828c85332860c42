package solanarail

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
)

type instruction struct {
	program  solana.PublicKey
	accounts []*solana.AccountMeta
	data     []byte
}

// computeBudget sets the most compute units that a transaction may use, and their price in millionths of a lamport.
func computeBudget(limit uint32, price uint64) []instruction {
	return []instruction{
		{program: solana.ComputeBudget, data: binary.LittleEndian.AppendUint32([]byte{2}, limit)},
		{program: solana.ComputeBudget, data: binary.LittleEndian.AppendUint64([]byte{3}, price)},
	}
}

func (c *cluster) transferChecked(from, to wallet, amount money.Amount) (instruction, error) {
	atomic := amount.Atomic(c.rail.Decimals)
	if !atomic.IsUint64() {
		return instruction{}, errors.New("the amount is more than a token account can hold")
	}
	return instruction{
		program: solana.TokenProgramID, data: append(binary.LittleEndian.AppendUint64([]byte{12}, atomic.Uint64()), byte(c.rail.Decimals)),
		accounts: []*solana.AccountMeta{
			solana.Meta(from.account).WRITE(), solana.Meta(c.mint), solana.Meta(to.account).WRITE(), solana.Meta(from.owner).SIGNER(),
		},
	}, nil
}

// openAccount does nothing if the account is open already.
func (c *cluster) openAccount(w wallet, funder solana.PublicKey) instruction {
	return instruction{program: solana.SPLAssociatedTokenAccountProgramID, data: []byte{1}, accounts: []*solana.AccountMeta{
		solana.Meta(funder).WRITE().SIGNER(), solana.Meta(w.account).WRITE(), solana.Meta(w.owner), solana.Meta(c.mint),
		solana.Meta(solana.SystemProgramID), solana.Meta(solana.TokenProgramID),
	}}
}

// closeAccount fails unless the account is empty.
func closeAccount(w wallet, rentTo solana.PublicKey) instruction {
	return instruction{program: solana.TokenProgramID, data: []byte{9}, accounts: []*solana.AccountMeta{
		solana.Meta(w.account).WRITE(), solana.Meta(rentTo).WRITE(), solana.Meta(w.owner).SIGNER(),
	}}
}

// compile makes a transaction of version 0. The order of its accounts shows which library made it, so this is the
// order of the official TypeScript client: the fee payer, then by role, and within a role as an English dictionary would sort them.
func compile(feePayer solana.PublicKey, blockhash solana.Hash, instructions []instruction) (*solana.Transaction, error) {
	roles := solana.AccountMetaSlice{solana.Meta(feePayer).WRITE().SIGNER()}
	place := func(key solana.PublicKey) int {
		return slices.IndexFunc(roles, func(r *solana.AccountMeta) bool { return r.PublicKey == key })
	}
	for _, in := range instructions {
		for _, a := range append([]*solana.AccountMeta{solana.Meta(in.program)}, in.accounts...) {
			if place(a.PublicKey) < 0 {
				roles = append(roles, solana.Meta(a.PublicKey))
			}
			role := roles[place(a.PublicKey)]
			role.IsSigner, role.IsWritable = role.IsSigner || a.IsSigner, role.IsWritable || a.IsWritable
		}
	}
	slices.SortFunc(roles[1:], func(a, b *solana.AccountMeta) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(strings.ToLower(a.PublicKey.String()), strings.ToLower(b.PublicKey.String())))
	})

	m := solana.Message{AccountKeys: roles.GetKeys(), RecentBlockhash: blockhash}
	var count [4]uint8
	for _, r := range roles {
		count[rank(r)]++
	}
	m.Header = solana.MessageHeader{
		NumRequiredSignatures: count[0] + count[1], NumReadonlySignedAccounts: count[1], NumReadonlyUnsignedAccounts: count[3],
	}
	for _, in := range instructions {
		compiled := solana.CompiledInstruction{ProgramIDIndex: uint16(place(in.program)), Data: in.data}
		for _, a := range in.accounts {
			compiled.Accounts = append(compiled.Accounts, uint16(place(a.PublicKey)))
		}
		m.Instructions = append(m.Instructions, compiled)
	}
	_, err := m.SetVersion(solana.MessageVersionV0)
	return &solana.Transaction{Message: m, Signatures: make([]solana.Signature, m.Header.NumRequiredSignatures)}, err
}

// rank puts signers before other accounts, and writable ones first among each.
func rank(a *solana.AccountMeta) (rank int) {
	if !a.IsSigner {
		rank += 2
	}
	if !a.IsWritable {
		rank++
	}
	return rank
}

// sign adds the keys' signatures, and returns the whole transaction and the id of its message.
func sign(tx *solana.Transaction, keys ...pay.Key) (raw []byte, id string, err error) {
	message, err := tx.Message.MarshalBinary()
	if err != nil {
		return nil, "", err
	}
	for _, key := range keys {
		i := slices.Index(tx.Message.Signers(), publicKey(key))
		if i < 0 {
			return nil, "", errors.New("the key is not that of the wallet for which the transaction was prepared")
		}
		tx.Signatures[i] = solana.Signature(ed25519.Sign(privateKey(key), message))
	}
	raw, err = tx.MarshalBinary()
	return raw, idOf(message), err
}

func idOf(message []byte) string {
	sum := sha256.Sum256(message)
	return hex.EncodeToString(sum[:])
}
