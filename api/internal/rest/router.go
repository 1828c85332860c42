// Package rest is what the public routes share: one error shape, ETags, limits,
// and an OpenAPI document that comes from the handlers.
//
// Past its limit of requests in flight it refuses at once and queues nothing,
// so memory is bounded and recovery needs no help.
package rest

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/net/caller"
)

const (
	// WorkTime is how long a handler may take.
	WorkTime = 15 * time.Second
	// writeTime is how long a slow client may hold its place among those in flight.
	writeTime = 30 * time.Second
)

// The routes that are answered however busy the server is.
const (
	HealthPath = "/healthz"
	ReadyPath  = "/readyz"
)

// Router holds the routes. JSON, Bytes and Stream add one that the OpenAPI
// document describes; pages go straight on Echo.
type Router struct {
	Echo *echo.Echo
	API  huma.API
	log  *slog.Logger
}

// huma builds its errors through a package variable.
var wordErrors = sync.OnceFunc(func() { huma.NewError = refusal })

// New returns a router with no routes.
func New(settings config.API, spec *huma.OpenAPI, log *slog.Logger) *Router {
	wordErrors()
	r := &Router{Echo: echo.New(), log: log}
	r.Echo.HTTPErrorHandler = r.writeError
	r.Echo.IPExtractor = caller.Behind(settings.TrustedProxies)
	r.Echo.Use(survive, allowAnyOrigin, shed(settings.MaxInFlight), r.nameCaller)

	spec.Components = &huma.Components{Schemas: newSchemas()}
	r.API = humaecho.New(r.Echo, huma.Config{OpenAPI: spec, Formats: huma.DefaultFormats})
	return r
}

func survive(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // It is never wrapped.
				panic(cause)
			} else if cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return next(c)
	}
}

var (
	everything = []string{"*"}
	noSniffing = []string{"nosniff"}
)

// allowAnyOrigin is safe because no route reads a cookie.
func allowAnyOrigin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		h := c.Response().Header()
		h["Access-Control-Allow-Origin"] = everything
		h["Access-Control-Expose-Headers"] = everything
		h["X-Content-Type-Options"] = noSniffing
		if c.Request().Method != http.MethodOptions {
			return next(c)
		}
		h.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, DELETE")
		// The wildcard does not cover Authorization.
		h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, If-None-Match, *")
		h.Set("Access-Control-Max-Age", "86400")
		return c.NoContent(http.StatusNoContent)
	}
}

func shed(most int) echo.MiddlewareFunc {
	places := make(chan struct{}, most)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if c.Path() == HealthPath || c.Path() == ReadyPath {
				return next(c)
			}
			select {
			case places <- struct{}{}:
				defer func() { <-places }()
			default:
				return Unavailable("overloaded", "too many requests are in flight: try again shortly")
			}
			allowWriting(c.Response())
			if c.Request().ContentLength != 0 {
				_ = http.NewResponseController(c.Response().Writer).SetReadDeadline(time.Now().Add(writeTime))
			}
			return next(c)
		}
	}
}

func allowWriting(w *echo.Response) {
	// Only a writer that is no connection has no deadline.
	_ = http.NewResponseController(w.Writer).SetWriteDeadline(time.Now().Add(writeTime))
}

type callerKey struct{}

// nameCaller leaves the work of finding the address to the few who need it.
func (r *Router) nameCaller(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		address := func() string { return r.Echo.IPExtractor(request) }
		c.SetRequest(request.WithContext(context.WithValue(request.Context(), callerKey{}, address)))
		return next(c)
	}
}
