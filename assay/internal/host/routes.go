package host

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/net/caller"
)

// The paths that the registration file and package reader use.
const (
	ChatPath         = "/v1/chat/completions"
	ReceiptsPath     = "/v1/receipts/"
	CosignPath       = "/v1/cosign"
	JWKSPath         = "/.well-known/jwks.json"
	RegistrationPath = "/.well-known/agent-registration.json"
)

// Problem is the body of every error that the host itself reports.
type Problem struct {
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

func (h *Host) routes() http.Handler {
	e := echo.New()
	e.HTTPErrorHandler = h.report
	loopback := []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	e.IPExtractor = caller.Behind(append(loopback, h.config.TrustedProxies...))
	e.Use(middleware.SecureWithConfig(middleware.SecureConfig{ContentTypeNosniff: "nosniff"}))
	if len(h.config.CORSOrigins) > 0 {
		e.Use(middleware.CORSWithConfig(middleware.CORSConfig{
			AllowOrigins:  h.config.CORSOrigins,
			ExposeHeaders: []string{receipt.ReceiptHeader, receipt.HashHeader, echo.HeaderRetryAfter},
		}))
	}
	e.POST(ChatPath, h.chat)
	e.GET(ReceiptsPath+":hash", h.receipt)
	e.POST(CosignPath, h.cosign)
	e.GET(JWKSPath, func(c echo.Context) error { return c.JSON(http.StatusOK, h.keys) })
	e.GET(RegistrationPath, h.registration)
	e.GET("/v1/grade", h.grade)
	e.GET("/health", h.health)
	return e
}

func refuse(status int, message string) error { return echo.NewHTTPError(status, message) }

// report answers with a refusal's own words. Any other error is only logged.
func (h *Host) report(err error, c echo.Context) {
	var p Problem
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[*echo.HTTPError](err); ok {
		status, p.Error.Message = refusal.Code, fmt.Sprint(refusal.Message)
	} else {
		p.Error.Message = "the host failed; its log says why"
		if c.Request().Context().Err() == nil {
			h.config.Log.Error("request failed", "route", c.Path(), "error", err)
		}
	}
	if !c.Response().Committed {
		_ = c.JSON(status, p) // the client has gone
	}
}

func readBody(c echo.Context, limit int) ([]byte, error) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("body is larger than %d bytes", limit))
	if c.Request().ContentLength > int64(limit) {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response().Writer, c.Request().Body, int64(limit)))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body did not arrive whole")
	}
	return body, nil
}

// admit counts a request against a limit. what is the subject of its refusal.
func (h *Host) admit(c echo.Context, what string, limit store.Limit) error {
	refusal, err := h.store.Admit(c.Request().Context(), limit, caller.Of(c.RealIP()), h.config.Clock.Now())
	if refusal == nil || err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderRetryAfter, caller.RetryAfter(refusal.Wait))
	if refusal.Total {
		return refuse(http.StatusTooManyRequests, fmt.Sprintf("%s is limited to %d per hour for all clients together", what, limit.Total))
	}
	return refuse(http.StatusTooManyRequests, fmt.Sprintf("%s is limited to %d per hour per IP", what, limit.PerClient))
}
