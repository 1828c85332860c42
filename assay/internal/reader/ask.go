package reader

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/base/digest"
)

// ErrDishonest says that what a host sent does not bear out what it did.
var ErrDishonest = errors.New("the host's receipt is not valid")

// Answer is a host's reply with its receipt.
type Answer struct {
	Completion json.RawMessage
	Receipt    receipt.Receipt
	Saved      receipt.Saved
}

// Prompt is a chat request of one message from the user.
func Prompt(text string) json.RawMessage {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	request, _ := json.Marshal(map[string][]message{"messages": {{"user", text}}}) // strings always marshal
	return request
}

// Ask sends a chat request under a fresh salt, naming a co-signer if one is
// given, and checks the receipt. With ErrDishonest, whatever the host did sign
// is still returned, as evidence.
func (c Client) Ask(ctx context.Context, request json.RawMessage, cosigner *common.Hash) (Answer, error) {
	var asked map[string]json.RawMessage
	if json.Unmarshal(request, &asked) != nil {
		return Answer{}, errors.New("a chat request is a JSON object")
	}
	// The keys come first, so that no answer is paid for that cannot be checked.
	keys, err := getJSON[receipt.KeySet](ctx, c, http.MethodGet, c.at(host.JWKSPath), nil)
	if err != nil {
		return Answer{}, err
	}
	var salt receipt.Salt
	rand.Read(salt[:])
	header := http.Header{}
	header.Set(receipt.SaltHeader, hexutil.Encode(salt[:]))
	if cosigner != nil {
		header.Set(receipt.CosignerHeader, cosigner.Hex())
	}
	completion, replied, err := c.do(ctx, http.MethodPost, c.at(host.ChatPath), header, request)
	if err != nil {
		return Answer{}, err
	}

	r, err := receipt.ParseHeader(replied.Get(receipt.ReceiptHeader))
	if err != nil {
		return Answer{}, fmt.Errorf("%w: %w", ErrDishonest, err)
	}
	chainID, _, _ := r.Body.Host.Agent() // Verify reports a malformed one
	output, hasOutput := receipt.Output(completion)
	a := Answer{completion, r, receipt.Saved{
		ReceiptHash: &r.Hash, ChainID: &chainID, JWS: r.JWS, JWKS: keys, Salt: &salt, Output: &output,
		Messages: asked["messages"], Source: c.at(host.ReceiptsPath + r.Hash.Hex()),
	}}
	for _, check := range receipt.Verify(a.Saved) {
		if check.Result == receipt.Fail {
			return a, fmt.Errorf("%w: %s", ErrDishonest, check.Detail)
		}
	}
	signed := r.Body.Req
	if !hasOutput {
		return a, fmt.Errorf("%w: the answer has neither text nor tool calls", ErrDishonest)
	}
	if (cosigner == nil) != (signed.Cosigner == nil) || cosigner != nil && *cosigner != *signed.Cosigner {
		return a, fmt.Errorf("%w: it names another co-signer", ErrDishonest)
	}
	if name := changedParam(asked, signed.Params); name != "" {
		return a, fmt.Errorf("%w: it changes %s", ErrDishonest, name)
	}
	return a, nil
}

// changedParam names a parameter that the host did not sign as it was asked. A
// host may add its own, such as a token limit.
func changedParam(asked map[string]json.RawMessage, params json.RawMessage) string {
	var signed map[string]json.RawMessage
	if json.Unmarshal(params, &signed) != nil {
		return "params"
	}
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if slices.Contains([]string{"messages", "model", "stream", "provider"}, name) || string(asked[name]) == "null" {
			continue
		}
		if want, err := digest.Canonical(asked[name]); err != nil || !bytes.Equal(want, signed[name]) {
			return name
		}
	}
	return ""
}
