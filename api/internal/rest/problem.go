package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/internal/net/caller"
)

const (
	// mostCauses is how many faults of one request are named.
	mostCauses = 5
	// notText is Postgres's code for a NUL byte or broken UTF-8 in a parameter.
	notText = "22021"
)

// Problem is the body of every error.
type Problem struct {
	Cause  Cause `json:"error"`
	status int
}

// Cause says what went wrong: Code for a program, Message for a person.
type Cause struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (p *Problem) Error() string { return p.Cause.Message }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.status }

// Fail returns an error that the client is shown. Any other error is logged,
// and answered 500.
func Fail(status int, code, format string, args ...any) error {
	return &Problem{Cause{code, fmt.Sprintf(format, args...)}, status}
}

// BadRequest is Fail for a 400.
func BadRequest(format string, args ...any) error {
	return Fail(http.StatusBadRequest, "bad_request", format, args...)
}

// NotFound is Fail for a 404.
func NotFound(format string, args ...any) error {
	return Fail(http.StatusNotFound, "not_found", format, args...)
}

// TooMany is a 429 that says when to come back.
func TooMany(wait time.Duration, what string) error {
	return later(Fail(http.StatusTooManyRequests, "rate_limited", "too many %s: try again in %ss", what, caller.RetryAfter(wait)), wait)
}

// Unavailable is a 503 that asks the client to come back in a second.
func Unavailable(code, message string) error {
	return later(Fail(http.StatusServiceUnavailable, code, "%s", message), time.Second)
}

func later(err error, wait time.Duration) error {
	return huma.ErrorWithHeaders(err, http.Header{"Retry-After": {caller.RetryAfter(wait)}})
}

// refusal words the errors that huma and echo raise themselves.
func refusal(status int, message string, causes ...error) huma.StatusError {
	if status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	var named []string
	for _, err := range causes[:min(len(causes), mostCauses)] {
		// The value is left out: it may be the whole body.
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			named = append(named, detail.Location+": "+detail.Message)
		}
	}
	if len(named) > 0 {
		message = strings.Join(named, "; ")
	}
	return &Problem{Cause{strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_"), message}, status}
}

// Public returns what a client may be told of an error, and logs what it may
// not. The log names the route and never the URL, which may hold a secret.
func (r *Router) Public(route string, err error) error {
	if _, shown := errors.AsType[huma.StatusError](err); shown {
		return err
	}
	pg, _ := errors.AsType[*pgconn.PgError](err)
	_, down := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case pg != nil && pg.Code == notText:
		return BadRequest("a parameter holds a NUL byte or is not UTF-8")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return Unavailable("overloaded", "the request was not served in time: try again shortly")
	}
	r.log.Error("request failed", "route", route, "error", err)
	if _, cut := errors.AsType[*net.OpError](err); down || cut || errors.Is(err, io.ErrUnexpectedEOF) || pg != nil && pg.Severity == "FATAL" {
		return Unavailable("unavailable", "the database cannot be reached: try again shortly")
	}
	return Fail(http.StatusInternalServerError, "internal", "the request failed on our side")
}

// writeError answers for echo's own errors, and those of plain echo handlers.
func (r *Router) writeError(err error, c echo.Context) {
	if own, ok := errors.AsType[*echo.HTTPError](err); ok {
		err = refusal(own.Code, fmt.Sprint(own.Message, ": /openapi.json lists the routes"))
	}
	err = r.Public(c.Path(), err)
	if c.Response().Committed {
		return
	}
	if extra, ok := errors.AsType[huma.HeadersError](err); ok {
		for name, values := range extra.GetHeaders() {
			c.Response().Header()[name] = values
		}
	}
	problem, _ := errors.AsType[huma.StatusError](err)
	_ = c.JSON(problem.GetStatus(), problem) // the client has gone
}
