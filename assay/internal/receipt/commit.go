package receipt

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/digest"
)

// Salt hides a request and its output. It must be random, and used once.
type Salt [32]byte

// MarshalText writes 0x and 64 hex digits.
func (s Salt) MarshalText() ([]byte, error) { return hexutil.Bytes(s[:]).MarshalText() }

// UnmarshalText reads 64 hex digits, with or without 0x.
func (s *Salt) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(strings.TrimPrefix(string(text), "0x"))
	if err != nil || len(raw) != len(s) {
		return errors.New("a salt is 64 hex digits")
	}
	*s = Salt(raw)
	return nil
}

// RequestCommit commits to a chat request's messages and to its other members.
func (s Salt) RequestCommit(messages, params json.RawMessage) (common.Hash, error) {
	request, err := digest.Canonical(struct {
		Messages json.RawMessage `json:"messages"`
		Params   json.RawMessage `json:"params"`
	}{messages, params})
	if err != nil {
		return common.Hash{}, err
	}
	return sha256.Sum256(append(s[:], request...)), nil
}

// OutputCommit commits to what Output returned.
func (s Salt) OutputCommit(output string) common.Hash { return sha256.Sum256(append(s[:], output...)) }

// Output is the part of a chat completion that a receipt covers: the first
// choice's text or, if it has none, the RFC 8785 form of its tool calls. Tool
// calls that come with text are not covered.
func Output(completion []byte) (output string, ok bool) {
	var reply struct {
		Choices []struct {
			Message struct {
				Content   json.RawMessage `json:"content"`
				ToolCalls json.RawMessage `json:"tool_calls"`
			} `json:"message"`
		} `json:"choices"`
	}
	if json.Unmarshal(completion, &reply) != nil || len(reply.Choices) == 0 {
		return "", false
	}
	message := reply.Choices[0].Message
	var text *string
	hasText := json.Unmarshal(message.Content, &text) == nil && text != nil
	if hasText && *text != "" {
		return *text, true
	}
	var calls []json.RawMessage
	if json.Unmarshal(message.ToolCalls, &calls) == nil && len(calls) > 0 {
		canonical, err := digest.Canonical(calls)
		return string(canonical), err == nil
	}
	return "", hasText
}
