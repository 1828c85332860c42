package permit2

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/rails"
)

// Payload is a permit as x402 carries it. The fields are in the official client's order.
type Payload struct {
	Signature     hexutil.Bytes `json:"signature"`
	Authorization struct {
		From      string `json:"from"`
		Permitted struct {
			Token  string `json:"token"`
			Amount string `json:"amount"`
		} `json:"permitted"`
		Spender  string `json:"spender"`
		Nonce    string `json:"nonce"`
		Deadline int64  `json:"deadline,string"`
		Witness  struct {
			To          string `json:"to"`
			Facilitator string `json:"facilitator,omitempty"`
			ValidAfter  int64  `json:"validAfter,string"`
		} `json:"witness"`
	} `json:"permit2Authorization"`
}

// Encode returns the payload and, if there is an approval, the fields that go into the seller's extension.
func (s Signed) Encode() (payload, approval json.RawMessage, err error) {
	p := Payload{Signature: s.Signature}
	a := &p.Authorization
	a.From, a.Spender = s.From.Hex(), Proxies[s.Method].Hex()
	a.Permitted.Token, a.Permitted.Amount = s.Rail.Token.Hex(), s.Value.String()
	a.Nonce, a.Deadline = s.Nonce.Big().String(), s.Deadline
	a.Witness.To = s.To.Hex()
	if s.Method == rails.Upto {
		a.Witness.Facilitator = s.Facilitator.Hex()
	}
	if payload, err = json.Marshal(p); err != nil || s.Approval == nil {
		return payload, nil, err
	}
	approval, err = json.Marshal(struct {
		From      string        `json:"from"`
		Asset     string        `json:"asset"`
		Spender   string        `json:"spender"`
		Amount    string        `json:"amount"`
		Nonce     string        `json:"nonce"`
		Deadline  int64         `json:"deadline,string"`
		Signature hexutil.Bytes `json:"signature"`
		Version   string        `json:"version"`
	}{
		From: a.From, Asset: a.Permitted.Token, Spender: Contract.Hex(), Amount: a.Permitted.Amount,
		Nonce: s.Approval.Nonce.String(), Deadline: s.Deadline, Signature: s.Approval.Signature, Version: "1",
	})
	return payload, approval, err
}

// The proxies' selectors, for settle and for settleWithPermit.
var selectors = map[string][2]string{rails.Permit2: {"13cd3b53", "fa340378"}, rails.Upto: {"ff11e7b4", "016c1748"}}

// NonceOf returns the nonce that a transaction spends, if it is a direct call of a proxy to move this token.
func NonceOf(token, to common.Address, input []byte) (nonce common.Hash, direct bool) {
	const word = common.HashLength
	for method, proxy := range Proxies {
		// A permit begins with the token, the amount and the nonce. An approval takes five words before it.
		for i, start := range []int{0, 5 * word} {
			args, called := bytes.CutPrefix(input, common.Hex2Bytes(selectors[method][i]))
			if to == proxy && called && len(args) >= start+3*word && common.BytesToAddress(args[start:][:word]) == token {
				return common.Hash(args[start+2*word:][:word]), true
			}
		}
	}
	return nonce, false
}

// SettleData is the call that has the proxy take the whole value.
func (s Signed) SettleData() []byte {
	word := func(b []byte) []byte { return common.LeftPadBytes(b, common.HashLength) }
	number := func(n int) []byte { return word(big.NewInt(int64(n)).Bytes()) }
	value, deadline := word(s.Value.Bytes()), number(int(s.Deadline))
	selector := selectors[s.Method][0]
	var args []byte
	if s.Approval != nil {
		selector = selectors[s.Method][1]
		args = slices.Concat(value, deadline, s.Approval.Signature[:64], word(s.Approval.Signature[64:]))
	}
	args = slices.Concat(args, word(s.Rail.Token[:]), value, s.Nonce[:], deadline)
	if s.Method == rails.Upto {
		args = slices.Concat(args, value, word(s.From[:]), word(s.To[:]), word(s.Facilitator[:]), number(0))
	} else {
		args = slices.Concat(args, word(s.From[:]), word(s.To[:]), number(0))
	}
	// The signature is the one argument of no fixed size, so it comes last, after its offset and its length.
	return slices.Concat(common.Hex2Bytes(selector), args, number(len(args)+common.HashLength), number(len(s.Signature)),
		common.RightPadBytes(s.Signature, 3*common.HashLength))
}
