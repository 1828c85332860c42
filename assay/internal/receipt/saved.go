package receipt

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/gowebpki/jcs"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/internal/base/text"
)

// Saved is a receipt as a requester keeps it, with all that is needed to check
// it. Only JWS and JWKS are required. Whoever holds Salt can confirm guesses at
// the messages and the output, so leave out all three to share the rest.
type Saved struct {
	ReceiptHash *common.Hash    `json:"receiptHash,omitempty"`
	ChainID     *uint64         `json:"chainId,omitempty"`
	Body        json.RawMessage `json:"body,omitempty"`
	JWS         string          `json:"jws"`
	JWKS        KeySet          `json:"jwks"`
	Anchor      *Anchor         `json:"anchor,omitempty"`
	Salt        *Salt           `json:"salt,omitempty"`
	Output      *string         `json:"output,omitempty"`
	Messages    json.RawMessage `json:"messages,omitempty"`
	Source      string          `json:"source,omitempty"` // the host's URL for this receipt
}

// Anchor says where on a chain a receipt's batch was recorded.
type Anchor struct {
	Contract common.Address `json:"contract"`
	AgentID  uint64         `json:"agentId"`
	Root     common.Hash    `json:"root"`
	Proof    []common.Hash  `json:"proof"`
	Tx       common.Hash    `json:"tx"`
}

// ParseSaved reads a saved receipt. It refuses a repeated member, of which a
// person might read one while the other is checked.
func ParseSaved(data []byte) (Saved, error) {
	canonical, err := jcs.Transform(text.TrimBOM(data))
	if err != nil {
		return Saved{}, fmt.Errorf("not JSON in UTF-8: %w", err)
	}
	var s Saved
	if err := json.Unmarshal(canonical, &s); err != nil {
		return Saved{}, fmt.Errorf("not a saved receipt: %w", err)
	}
	// Go matches a member's name in any case, so these would be repeats too.
	names := map[string]bool{}
	for name := range gjson.ParseBytes(canonical).Map() {
		folded := strings.ToLower(strings.ToUpper(name))
		if names[folded] {
			return Saved{}, fmt.Errorf("not a saved receipt: it has %s twice, spelt in two ways", folded)
		}
		names[folded] = true
	}
	if s.JWS == "" {
		return Saved{}, errors.New("not a saved receipt: it has no jws")
	}
	return s, nil
}
