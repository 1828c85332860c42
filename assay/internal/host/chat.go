package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/net/caller"
)

func (h *Host) chat(c echo.Context) error {
	ctx, limits := c.Request().Context(), h.config.Limits
	var req request
	if err := req.readHeaders(c.Request().Header); err != nil {
		return err
	}
	body, err := readBody(c, limits.BodyBytes)
	if err != nil {
		return err
	}
	if err := req.readBody(body, limits.Tokens); err != nil {
		return err
	}
	if pause := h.pin.pause(); pause > 0 {
		c.Response().Header().Set(echo.HeaderRetryAfter, caller.RetryAfter(pause))
		return refuse(http.StatusServiceUnavailable, "the pinned provider's answers cannot be recognised without the upstream's listing")
	}
	limit := store.Limit{Kind: "chat", PerClient: limits.ChatsPerClient, Total: limits.Chats}
	if err := h.admit(c, "chat", limit); err != nil {
		return err
	}

	a, err := h.config.Upstream.ask(ctx, req.forward, &h.dialect)
	if err != nil {
		if ctx.Err() == nil {
			h.config.Log.Error("the upstream gave no answer", "error", err)
		}
		return unsigned("upstream gave no answer")
	}
	if a.passing {
		// The limits bound the owner's bill, so a busy upstream must not use them up.
		if err := h.store.Uncount(ctx, limit, caller.Of(c.RealIP())); err != nil {
			return err
		}
	}
	if a.status != http.StatusOK {
		return passOn(c, a)
	}
	if !json.Valid(a.body) {
		return unsigned("upstream returned something other than JSON")
	}
	a.body = withText(a.body)
	signed, err := h.sign(ctx, req, a.body)
	if err != nil {
		return err
	}
	if err := h.store.Save(ctx, signed); err != nil {
		return fmt.Errorf("keep receipt %s: %w", signed.Hash, err)
	}
	h.batcher.nudge()
	c.Response().Header().Set(receipt.ReceiptHeader, signed.Header())
	c.Response().Header().Set(receipt.HashHeader, signed.Hash.Hex())
	return c.JSONBlob(http.StatusOK, a.body)
}

func unsigned(why string) error { return refuse(http.StatusBadGateway, why+"; no receipt signed") }

// passOn relays an upstream's error.
func passOn(c echo.Context, a answer) error {
	if a.status < http.StatusBadRequest {
		return unsigned(fmt.Sprint("upstream answered with status ", a.status))
	}
	if a.retryAfter != "" {
		c.Response().Header().Set(echo.HeaderRetryAfter, a.retryAfter)
	}
	if !json.Valid(a.body) {
		return refuse(a.status, fmt.Sprintf("upstream answered with status %d and no JSON; no receipt signed", a.status))
	}
	return c.JSONBlob(a.status, a.body)
}

func (h *Host) sign(ctx context.Context, req request, body []byte) (receipt.Receipt, error) {
	if name := openrouter.ServedBy(string(body)); h.pin != nil && !h.pin.accepts(ctx, name) {
		pinned := h.config.Upstream.Provider
		h.config.Log.Error("an answer is not the pinned provider's, and goes unsigned", "served_by", name, "pinned", pinned)
		return receipt.Receipt{}, unsigned(fmt.Sprintf("upstream served by %q, not the pinned provider %s", name, pinned))
	}
	output, ok := receipt.Output(body)
	if !ok {
		return receipt.Receipt{}, unsigned("upstream returned neither assistant text nor tool calls")
	}
	nonce := make([]byte, 16)
	rand.Read(nonce)
	return receipt.Sign(receipt.Body{
		V:     receipt.Version,
		Model: h.config.Upstream.Model,
		Host:  receipt.Host{AgentID: h.Name, KeyID: h.config.Key.ID, Alg: receipt.Algorithm},
		Req:   req.signed,
		Res:   readCompletion(body).response(req.salt, output),
		T:     h.config.Clock.Now().UnixMilli(),
		Nonce: hexutil.Encode(nonce),
	}, h.config.Key.Private)
}
