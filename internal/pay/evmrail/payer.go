package evmrail

import (
	"context"
	"encoding/json"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/eip3009"
	"github.com/teppi/teppi/internal/pay/permit2"
)

// lookAgainAfter is when a network that lacked a contract is asked again.
const lookAgainAfter = time.Hour

type support struct {
	present bool
	at      time.Time
}

func (e *evm) Supports(ctx context.Context, method string) (bool, error) {
	proxy, viaPermit2 := permit2.Proxies[method]
	if !viaPermit2 {
		return method == rails.EIP3009, nil
	}
	e.mu.Lock()
	known, asked := e.support[method]
	e.mu.Unlock()
	if asked && (known.present || e.clock.Now().Sub(known.at).Abs() < lookAgainAfter) {
		return known.present, nil
	}
	present, err := e.hasPermits(ctx, proxy)
	if err == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.support[method] = support{present: present, at: e.clock.Now()}
	}
	return present, err
}

func (e *evm) hasPermits(ctx context.Context, proxy common.Address) (bool, error) {
	for _, contract := range []common.Address{permit2.Contract, proxy} {
		if code, err := chain.Query[hexutil.Bytes](ctx, e.reader, "eth_getCode", contract, "latest"); err != nil || len(code) == 0 {
			return false, err
		}
	}
	return e.reader.TakesPermits(ctx)
}

func (e *evm) Prepare(ctx context.Context, payer string, t pay.Terms) (pay.Draft, error) {
	standing, err := e.reader.Standing(ctx, common.HexToAddress(payer), t.Method != rails.EIP3009)
	sign := func(key pay.Key, limit money.Amount, now time.Time) (signed pay.Signed, err error) {
		if t.Method == rails.EIP3009 {
			signed, err = Authorize(key, e.rail, t, limit, now, e.reader.Honours)
		} else {
			signed, err = e.permit(key, t, standing, limit, now)
		}
		signed.StartBlock = uint64(standing.Final.Number)
		return signed, err
	}
	return pay.Draft{Held: pay.Balance{Amount: standing.Held}, Sign: sign}, err
}

// Authorize signs an EIP-3009 payment. It needs no chain, so a rehearsal can use it, with nil for honours.
func Authorize(
	key pay.Key, r rails.Rail, t pay.Terms, limit money.Amount, now time.Time, honours func(context.Context, eip3009.Signed) (bool, error),
) (pay.Signed, error) {
	s, err := authorize(key, r, t, limit, now)
	if err != nil {
		return pay.Signed{}, err
	}
	signed := pay.Signed{Payment: paymentOf(s, now)}
	signed.Diagnose = diagnosis(signed.ValidBefore, func(ctx context.Context) (bool, error) { return honours(ctx, s) })
	signed.Payload, err = s.Payload()
	return signed, err
}

func authorize(key pay.Key, r rails.Rail, t pay.Terms, limit money.Amount, now time.Time) (eip3009.Signed, error) {
	private, err := privateKey(key)
	if err != nil {
		return eip3009.Signed{}, err
	}
	transfer := eip3009.Transfer{Rail: r, To: common.HexToAddress(t.Payee), Amount: t.Amount, Validity: t.Validity, Version: t.Version}
	return eip3009.Sign(private, transfer, limit, now)
}

func paymentOf(s eip3009.Signed, now time.Time) pay.Payment {
	return pay.Payment{
		Payer: spell(s.From), Payee: spell(s.To), ID: s.Nonce.Hex(), Amount: s.Amount, SignedAt: now, ValidBefore: time.Unix(s.ValidBefore, 0),
	}
}

func (e *evm) permit(key pay.Key, t pay.Terms, standing chain.Standing, limit money.Amount, now time.Time) (pay.Signed, error) {
	private, err := privateKey(key)
	if err != nil {
		return pay.Signed{}, err
	}
	// Like the official client, it approves only when it must.
	var approvalNonce *big.Int
	if t.Amount.Exceeds(standing.Allowance) {
		approvalNonce = standing.PermitNonce
	}
	s, err := permit2.Sign(private, e.rail, t, approvalNonce, limit, now)
	if err != nil {
		return pay.Signed{}, err
	}
	signed := pay.Signed{Payment: pay.Payment{
		Method: t.Method, Payer: spell(s.From), Payee: spell(s.To), ID: s.Nonce.Hex(), Amount: t.Amount,
		SignedAt: now, ValidBefore: time.Unix(s.Deadline+1, 0),
	}}
	signed.Diagnose = diagnosis(signed.ValidBefore, func(ctx context.Context) (bool, error) {
		return e.reader.Succeeds(ctx, chain.CallArgs{From: s.Facilitator, To: permit2.Proxies[t.Method], Data: s.SettleData()})
	})
	signed.Payload, signed.Approval, err = s.Encode()
	return signed, err
}

// diagnosis does not ask about a payment that the seller has let expire.
func diagnosis(validBefore time.Time, honours func(context.Context) (bool, error)) func(context.Context, time.Time) pay.Diagnosis {
	return func(ctx context.Context, now time.Time) pay.Diagnosis {
		if !now.Before(validBefore) {
			return pay.Diagnosis{}
		}
		honoured, err := honours(ctx)
		if err != nil {
			return pay.Diagnosis{}
		}
		return pay.Diagnosis{Honoured: &honoured}
	}
}

// ReadPayload says which payment an x402 payload holds, if it is one of an EVM network.
func ReadPayload(payload []byte) (p pay.Payment, ok bool) {
	var either struct {
		permit2.Payload
		Transfer *struct {
			From  common.Address
			Nonce common.Hash
		} `json:"authorization"`
	}
	if json.Unmarshal(payload, &either) != nil {
		return p, false
	}
	if a := either.Transfer; a != nil {
		return pay.Payment{Payer: spell(a.From), ID: a.Nonce.Hex()}, true
	}
	a := either.Authorization
	nonce, ok := new(big.Int).SetString(a.Nonce, 10)
	for method, proxy := range permit2.Proxies {
		if ok && common.HexToAddress(a.Spender) == proxy {
			return pay.Payment{Method: method, Payer: rails.Fold(a.From), Payee: rails.Fold(a.Witness.To), ID: common.BigToHash(nonce).Hex()}, true
		}
	}
	return p, false
}

func authorizationOf(p pay.Payment) chain.Authorization {
	return chain.Authorization{
		Payer: common.HexToAddress(p.Payer), Nonce: common.HexToHash(p.ID), SignedAt: p.SignedAt, ValidBefore: p.ValidBefore,
		StartBlock: p.StartBlock, Permit2: p.Method != rails.EIP3009, Payee: common.HexToAddress(p.Payee),
	}
}

func outcome(o chain.Outcome, err error) (pay.Outcome, error) {
	return pay.Outcome{
		State: o.State, BlockNumber: o.BlockNumber, BlockHash: spellHash(o.BlockHash), Transaction: spellHash(o.Transaction), Amount: o.Amount,
	}, err
}

func (e *evm) Expect(p pay.Payment) { e.reader.Expect(authorizationOf(p)) }

func (e *evm) Find(ctx context.Context, p pay.Payment, hint string) (pay.Outcome, error) {
	return outcome(e.reader.Find(ctx, authorizationOf(p), hint))
}

func (e *evm) Peek(ctx context.Context, p pay.Payment, hint string) (pay.Outcome, error) {
	return outcome(e.reader.Peek(ctx, authorizationOf(p), hint))
}
