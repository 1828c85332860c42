package host

import (
	"context"
	"fmt"
	"net/http"

	"github.com/ethereum/go-ethereum/common"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/assay/internal/onchain"
)

// registrationFile is the host's ERC-8004 description.
type registrationFile struct {
	Type           string         `json:"type"`
	Name           string         `json:"name"`
	Description    string         `json:"description"`
	Services       []service      `json:"services"`
	Registrations  []registration `json:"registrations"`
	SupportedTrust []string       `json:"supportedTrust"`
}

type service struct {
	Name     string `json:"name"`
	Endpoint string `json:"endpoint"`
}

type registration struct {
	AgentID       uint64 `json:"agentId"`
	AgentRegistry string `json:"agentRegistry"`
}

func (h *Host) registration(c echo.Context) error {
	registry, err := h.identityRegistry(c.Request().Context())
	if err != nil {
		return h.unread(err)
	}
	base := h.config.PublicURL
	return c.JSON(http.StatusOK, registrationFile{
		Type:        "https://eips.ethereum.org/EIPS/eip-8004#registration-v1",
		Name:        "Assay reference host",
		Description: fmt.Sprintf("Serves %s, with a signed receipt for every answer.", h.config.Upstream.Model),
		Services: []service{
			{"chat", base + ChatPath}, {"jwks", base + JWKSPath}, {"receipts", base + ReceiptsPath + "{receiptHash}"},
		},
		Registrations:  []registration{{h.config.Agent, fmt.Sprintf("eip155:%d:%s", h.chain.ChainID, registry)}},
		SupportedTrust: []string{},
	})
}

// identityRegistry asks the chain at most once: a contract's registry never changes.
func (h *Host) identityRegistry(ctx context.Context) (common.Address, error) {
	if published := onchain.Published(h.chain.ChainID); published.Anchor == h.chain.Anchor {
		return published.Identity, nil
	}
	if known := h.identity.Load(); known != nil {
		return *known, nil
	}
	registry, err := h.chain.Identity(ctx)
	if err == nil {
		h.identity.Store(&registry)
	}
	return registry, err
}

func (h *Host) unread(err error) error {
	h.config.Log.Warn("could not read the chain", "error", err)
	return refuse(http.StatusBadGateway, "the chain read failed")
}

type health struct {
	OK      bool   `json:"ok"`
	Model   string `json:"model"`
	Kid     string `json:"kid"`
	Pending int    `json:"pending"`
	// AnchorError is set from a failed anchor until the next one that succeeds.
	AnchorError string `json:"anchorError,omitempty"`
}

func (h *Host) health(c echo.Context) error {
	pending, err := h.store.Pending(c.Request().Context())
	if err != nil {
		h.config.Log.Error("the database is out of reach", "error", err)
		return refuse(http.StatusServiceUnavailable, "the database is out of reach")
	}
	report := health{OK: true, Model: h.config.Upstream.Model, Kid: h.config.Key.ID, Pending: pending}
	if failure := h.batcher.anchor.failure.Load(); failure != nil && pending > 0 {
		report.AnchorError = publicReason(*failure)
	}
	return c.JSON(http.StatusOK, report)
}
