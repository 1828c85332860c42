package faulttest

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math/big"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/sandbox/contracts"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
	"github.com/teppi/teppi/internal/testkit/official"
)

// Nothing in this file uses Teppi's own code for a rail, so that a mistake there shows.

const (
	evmNetwork    = "eip155:84532"
	solanaNetwork = "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1"
)

var networks = []string{evmNetwork, solanaNetwork}

// rail is a way to pay. Its method is as a receipt has it.
type rail struct{ name, network, method string }

var (
	eip3009Rail = rail{"EIP-3009", evmNetwork, ""}
	permit2Rail = rail{"Permit2", evmNetwork, "permit2"}
	uptoRail    = rail{"upto", evmNetwork, "upto"}
	solanaRail  = rail{"Solana", solanaNetwork, "solana"}
	allRails    = []rail{eip3009Rail, permit2Rail, uptoRail, solanaRail}
)

// transfer is one movement of USDC. Hex is in lower case.
type transfer struct {
	Network, Transaction, Payer, Payee string
	Amount                             int64
}

func lower(a common.Address) string { return strings.ToLower(a.Hex()) }

// transfers lists what each chain itself has recorded, apart from the mints.
func (w *world) transfers() (all []transfer) {
	logged, err := w.Chain.Transfers()
	w.check(err)
	for _, t := range logged {
		if t.From != (common.Address{}) {
			all = append(all, transfer{evmNetwork, t.Tx.Hex(), lower(t.From), lower(t.To), t.Amount.Int64()})
		}
	}
	for _, t := range w.solana.Transfers() {
		if t.From != "" {
			all = append(all, transfer{solanaNetwork, t.ID, t.From, t.To, t.Amount})
		}
	}
	return all
}

func (w *world) mint(network string, amount int64, owners ...string) {
	if network == solanaNetwork {
		w.solana.Mint(amount, owners...)
		return
	}
	var addresses []common.Address
	for _, owner := range owners {
		addresses = append(addresses, common.HexToAddress(owner))
	}
	w.check(w.Chain.Mint(big.NewInt(amount), addresses...))
}

// payment is what a buyer sends, on any rail.
type payment struct {
	Payload struct {
		wire.Payload
		Transaction []byte
		Permit      *struct {
			From, Spender common.Address
			Permitted     struct {
				Token  common.Address
				Amount int64 `json:"amount,string"`
			}
			Nonce    string
			Deadline int64 `json:"deadline,string"`
			Witness  struct{ To, Facilitator common.Address }
		} `json:"permit2Authorization"`
	}
	Extensions struct {
		Sponsoring struct {
			Info struct {
				Amount    int64 `json:"amount,string"`
				Deadline  int64 `json:"deadline,string"`
				Signature hexutil.Bytes
			}
		} `json:"eip2612GasSponsoring"`
	}
}

// cheque is a payment that has been read. Only upto lets cash take less than its amount.
type cheque struct {
	rail   rail
	payer  string
	amount int64
	cash   func(amount int64) (transaction string, err error)
}

func (w *world) read(p payment) (cheque, error) {
	switch {
	case p.Payload.Transaction != nil:
		return w.readSolana(p.Payload.Transaction)
	case p.Payload.Permit != nil:
		return w.readPermit(p), nil
	}
	auth, readable := wire.Payment{Payload: p.Payload.Payload}.Authorization()
	if !readable {
		return cheque{}, errors.New("the payment is of no known rail")
	}
	return cheque{eip3009Rail, lower(auth.From), auth.Value.Int64(), func(int64) (string, error) {
		hash, err := w.Chain.Settle(auth)
		return hash.Hex(), err
	}}, nil
}

func (w *world) readPermit(p payment) cheque {
	type permitted struct {
		Token  common.Address
		Amount *big.Int
	}
	type approval struct {
		Value, Deadline *big.Int
		R, S            [32]byte
		V               uint8
	}
	a, sponsored, signature := p.Payload.Permit, p.Extensions.Sponsoring.Info, []byte(p.Payload.Signature)
	nonce, _ := new(big.Int).SetString(a.Nonce, 10)
	permit := struct {
		Permitted       permitted
		Nonce, Deadline *big.Int
	}{permitted{a.Permitted.Token, big.NewInt(a.Permitted.Amount)}, nonce, big.NewInt(a.Deadline)}
	witness := struct {
		To, Facilitator common.Address
		ValidAfter      *big.Int
	}{a.Witness.To, a.Witness.Facilitator, new(big.Int)}

	c := cheque{rail: permit2Rail, payer: lower(a.From), amount: a.Permitted.Amount}
	if a.Spender == official.UptoProxy {
		c.rail = uptoRail
	}
	c.cash = func(amount int64) (string, error) {
		proxy, method, args := contracts.ExactProxy, "settle", []any{permit, a.From, witness, signature}
		if c.rail == uptoRail {
			proxy, args = contracts.UptoProxy, []any{permit, big.NewInt(amount), a.From, witness, signature}
		}
		if s := sponsored.Signature; len(s) > 0 {
			first := approval{big.NewInt(sponsored.Amount), big.NewInt(sponsored.Deadline), [32]byte(s), [32]byte(s[32:]), s[64]}
			method, args = "settleWithPermit", append([]any{first}, args...)
		}
		data, err := proxy.ABI.Pack(method, args...)
		if err != nil {
			return "", err
		}
		receipt, err := w.Chain.Transact(evm.Settler, evm.Call{To: &a.Spender, Data: data})
		if err != nil {
			return "", err
		}
		return receipt.TxHash.Hex(), nil
	}
	return c
}

func (w *world) readSolana(raw []byte) (cheque, error) {
	tx, err := solana.TransactionFromBytes(raw)
	if err != nil {
		return cheque{}, err
	}
	// The transfer is the third instruction, and its amount follows one byte.
	amount := int64(binary.LittleEndian.Uint64(tx.Message.Instructions[2].Data[1:]))
	return cheque{solanaRail, tx.Message.AccountKeys[1].String(), amount, func(int64) (id string, err error) {
		// The message follows a count and two signatures, of which the first is the fee payer's.
		copy(raw[1:], ed25519.Sign(w.feePayer.Key, raw[1+2*ed25519.SignatureSize:]))
		err = w.solanaRPC.Call(&id, "sendTransaction", base64.StdEncoding.EncodeToString(raw), struct {
			Encoding  string `json:"encoding"`
			Preflight string `json:"preflightCommitment"`
		}{"base64", "confirmed"})
		return id, err
	}}, nil
}

// sendBack pays a buyer from a seller's payee.
func (w *world) sendBack(s *sale, amount int64) (transaction string) {
	if s.rail == solanaRail {
		return w.solana.Send(s.seller.solanaPayee, s.payer, amount)
	}
	auth, signErr := s.seller.evmPayee.Authorize(common.HexToAddress(s.payer), big.NewInt(amount), w.Chain.NextTime().Add(time.Hour))
	hash, err := w.Chain.Settle(auth)
	if err = cmp.Or(signErr, err); err != nil {
		w.t.Errorf("%s cannot refund: %v", s.seller.name, err)
	}
	return hash.Hex()
}
