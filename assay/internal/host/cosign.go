package host

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/passkey"
	"github.com/teppi/teppi/assay/internal/receipt"
)

const (
	cosignsPerClient = 10
	// The relayer pays for every byte of an assertion, and a real one is a few hundred.
	maxCosignBody = 8 << 10
	relayTimeout  = 2 * time.Minute
	relayName     = "co-sign relay"
)

// Relayed is the answer of POST /v1/cosign.
type Relayed struct {
	TxHash common.Hash `json:"txHash"`
}

func (h *Host) cosign(c echo.Context) error {
	if err := h.admit(c, relayName, store.Limit{Kind: "cosign", PerClient: cosignsPerClient}); err != nil {
		return err
	}
	body, err := readBody(c, maxCosignBody)
	if err != nil {
		return err
	}
	signature, err := passkey.Parse(body)
	if err != nil {
		return badRequest("body must be {receiptHash, qx, qy, auth: {r, s, challengeIndex, typeIndex, authenticatorData, clientDataJSON}}")
	}
	issued, err := h.store.Find(c.Request().Context(), signature.ReceiptHash)
	switch {
	case errors.Is(err, store.ErrUnknown):
		return refuse(http.StatusNotFound, "unknown receipt: this host only relays co-signs for receipts it issued")
	case err != nil:
		return err
	case issued.Anchor == nil:
		return refuse(http.StatusConflict, "receipt is not anchored yet; retry after the next batch")
	}

	tx, err := h.relay(c, signature, *issued.Anchor)
	if _, refused := errors.AsType[*echo.HTTPError](err); refused {
		return err
	} else if err != nil {
		h.config.Log.Warn("could not relay a co-signature", "receipt", signature.ReceiptHash, "error", err)
		return refuse(http.StatusBadGateway, "co-sign relay failed: "+publicReason(err))
	}
	return c.JSON(http.StatusOK, Relayed{tx})
}

// relay sends a co-signature that the contract would accept, and waits for it
// even if its client leaves, so that a retry is not paid for a second time.
func (h *Host) relay(c echo.Context, signature passkey.Cosignature, anchor receipt.Anchor) (tx common.Hash, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request().Context()), relayTimeout)
	defer cancel()
	err := h.relayer.use(ctx, func(wallet *onchain.Wallet) error {
		signed, err := h.chain.Sign(ctx, wallet, anchor.Contract, signature.Call(anchor.AgentID, anchor.Proof, anchor.Root), nil)
		if err != nil {
			return err
		}
		// Only what costs gas counts against everyone.
		if err := h.admit(c, relayName, store.Limit{Kind: "relayed", Total: h.config.Limits.Cosigns}); err != nil {
			return err
		}
		if err := h.chain.Broadcast(ctx, signed); err != nil {
			return err
		}
		tx = signed.Hash()
		_, err = h.chain.Wait(ctx, tx)
		return err
	})
	return tx, err
}

// publicReason is as much of a chain's error as a stranger may read.
func publicReason(err error) string {
	if revert, ok := errors.AsType[*onchain.Revert](err); ok {
		return cmp.Or(revert.Name, revert.Error())
	}
	return "the transaction could not be sent or confirmed"
}
