package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/onchain"
)

const verifyReceipt = "verifyReceipt(uint256,bytes32,bytes32[],bytes32)"

// ReceiptStatus is the answer of GET /v1/receipts/:hash. While the status is
// "pending", nothing else is set.
type ReceiptStatus struct {
	Status    string          `json:"status"`
	Body      json.RawMessage `json:"body,omitzero"`
	JWS       string          `json:"jws,omitzero"`
	Root      common.Hash     `json:"root,omitzero"`
	Proof     []common.Hash   `json:"proof,omitzero"`
	AnchorTx  common.Hash     `json:"anchorTx,omitzero"`
	Reproduce Reproduce       `json:"reproduce,omitzero"`
}

// Reproduce is the call by which anyone can check an anchor without the host.
type Reproduce struct {
	ChainID  uint64 `json:"chainId"`
	Contract string `json:"contract"`
	Function string `json:"function"`
	Args     []any  `json:"args"` // of mixed types
	Cast     string `json:"cast"`
}

func (h *Host) receipt(c echo.Context) error {
	var hash common.Hash
	if text := c.Param("hash"); text == "" || hash.UnmarshalText([]byte(text)) != nil {
		return badRequest("receipt hash must be 0x + 64 hex")
	}
	issued, err := h.store.Find(c.Request().Context(), hash)
	switch {
	case errors.Is(err, store.ErrUnknown):
		return refuse(http.StatusNotFound, "unknown receipt")
	case err != nil:
		return err
	case issued.Anchor == nil:
		return c.JSON(http.StatusOK, ReceiptStatus{Status: "pending"})
	}
	a := issued.Anchor
	siblings := make([]string, len(a.Proof))
	for i, sibling := range a.Proof {
		siblings[i] = sibling.Hex()
	}
	// The host's own RPC URL may hold a key.
	rpc := cmp.Or(onchain.Published(h.chain.ChainID).PublicRPC, `"$RPC_URL"`)
	return c.JSON(http.StatusOK, ReceiptStatus{"anchored", issued.Payload, issued.JWS, a.Root, a.Proof, a.Tx, Reproduce{
		ChainID: h.chain.ChainID, Contract: a.Contract.Hex(), Function: verifyReceipt,
		Args: []any{strconv.FormatUint(a.AgentID, 10), hash, a.Proof, a.Root},
		Cast: fmt.Sprintf(`cast call %s "%s(bool)" %d %s "[%s]" %s --rpc-url %s`,
			a.Contract, verifyReceipt, a.AgentID, hash, strings.Join(siblings, ","), a.Root, rpc),
	}})
}
