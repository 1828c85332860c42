package rest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/internal/base/digest"
)

// The values of Cache-Control.
const (
	revalidate = "no-cache"
	Secret     = "no-store"
)

// Blob is a response, byte for byte.
type Blob struct {
	Data []byte
	// Hash is its ETag; digest.Of(Data) if empty.
	Hash string
	// Cache is revalidate if empty.
	Cache string
	// Header is added to the response.
	Header http.Header
}

// Content describes what a route returns. The zero value is no body.
type Content struct {
	MediaType string
	// Shape is that of the JSON document, or of each line; nil for other bytes.
	Shape reflect.Type
}

// Document is the content of a route that returns a T as JSON.
func Document[T any]() Content { return Content{"application/json", reflect.TypeFor[T]()} }

// JSON adds a route that answers with a T. huma fills in the input from its
// path, query and header tags and its Body field.
func JSON[I, T any](r *Router, op huma.Operation, handle func(context.Context, *I) (T, error)) {
	Bytes(r, op, Document[T](), func(ctx context.Context, in *I) (Blob, error) {
		var data bytes.Buffer
		body, err := handle(ctx, in)
		if err == nil {
			err = huma.DefaultJSONFormat.Marshal(&data, body)
		}
		return Blob{Data: data.Bytes()}, err
	})
}

// Bytes adds a route that answers with exact bytes.
func Bytes[I any](r *Router, op huma.Operation, content Content, handle func(context.Context, *I) (Blob, error)) {
	status := cmp.Or(op.DefaultStatus, http.StatusOK)
	add(r, op, content, func(ctx context.Context, in *I) (func(echo.Context), error) {
		ctx, cancel := context.WithTimeout(ctx, WorkTime)
		defer cancel()
		blob, err := handle(ctx, in)
		return func(c echo.Context) { blob.write(c, status, content.MediaType) }, err
	})
}

// Shortcut answers the GETs of a busy JSON route without huma, whose binding and checks cost a tenth of the work. It is for
// a route that takes only plain text from its query. A request that is malformed, or lacks the required parameter, goes on
// to the route itself, which says what is wrong. answer must set its own time limit.
func (r *Router) Shortcut(path, required string, answer func(context.Context, url.Values) (Blob, error)) {
	r.Echo.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request := c.Request()
			if c.Path() != path || request.Method != http.MethodGet {
				return next(c)
			}
			query, err := url.ParseQuery(request.URL.RawQuery)
			if err != nil || query.Get(required) == "" {
				return next(c)
			}
			blob, err := answer(request.Context(), query)
			if err == nil {
				blob.write(c, http.StatusOK, "application/json")
			}
			return err
		}
	})
}

func (b Blob) write(c echo.Context, status int, mediaType string) {
	h := c.Response().Header()
	for name, values := range b.Header {
		h[name] = values
	}
	if method := c.Request().Method; method == http.MethodGet || method == http.MethodHead {
		if b.Hash == "" {
			b.Hash = digest.Of(b.Data)
		}
		tag := `"` + b.Hash + `"`
		h["Etag"], h["Cache-Control"] = []string{tag}, []string{cmp.Or(b.Cache, revalidate)}
		if held := c.Request().Header.Get("If-None-Match"); held == "*" || strings.Contains(held, tag) {
			c.Response().WriteHeader(http.StatusNotModified)
			return
		}
	}
	if mediaType == "" {
		c.Response().WriteHeader(status)
		return
	}
	h["Content-Length"] = []string{strconv.Itoa(len(b.Data))}
	_ = c.Blob(status, mediaType, b.Data) // the client has gone
}

// Stream adds a route whose answer may be of any length. It has no time limit
// while the client keeps reading. If write fails half way, the connection is
// cut, so that a part can't pass for the whole.
func Stream[I any](r *Router, op huma.Operation, content Content, write func(context.Context, *I, io.Writer) error) {
	add(r, op, content, func(ctx context.Context, in *I) (func(echo.Context), error) {
		return func(c echo.Context) {
			w := c.Response()
			w.Header().Set("Content-Type", content.MediaType)
			if c.Request().Method == http.MethodHead {
				return
			}
			err := write(ctx, in, patient{w})
			if err == nil {
				return
			}
			begun := w.Committed
			if !begun {
				w.Header().Del("Content-Type")
			}
			r.writeError(cmp.Or(ctx.Err(), err), c)
			if begun {
				panic(http.ErrAbortHandler)
			}
		}, nil
	})
}

type patient struct{ to *echo.Response }

func (p patient) Write(data []byte) (int, error) {
	allowWriting(p.to)
	return p.to.Write(data)
}

type output struct{ Body func(huma.Context) }

func add[I any](r *Router, op huma.Operation, content Content, handle func(context.Context, *I) (func(echo.Context), error)) {
	status := cmp.Or(op.DefaultStatus, http.StatusOK)
	op.Responses = map[string]*huma.Response{
		strconv.Itoa(status): r.describe(http.StatusText(status), content),
		"default":            r.describe("An error. A 429 or 503 has Retry-After.", Document[Problem]()),
	}
	if op.Method == http.MethodPost {
		op.Middlewares = append(op.Middlewares, readAsJSON)
	}
	handler := func(ctx context.Context, in *I) (*output, error) {
		write, err := handle(ctx, in)
		if err != nil {
			return nil, r.Public(op.Path, err)
		}
		return &output{func(c huma.Context) { write(humaecho.Unwrap(c)) }}, nil
	}
	huma.Register(r.API, op, handler)
	if op.Method == http.MethodGet {
		head := huma.Operation{Method: http.MethodHead, Path: op.Path, Hidden: true}
		huma.Register(r.API, head, handler)
	}
}

// readAsJSON lets `curl -d`, which calls every body a form, work as typed.
func readAsJSON(c huma.Context, next func(huma.Context)) {
	humaecho.Unwrap(c).Request().Header.Set("Content-Type", "application/json")
	next(c)
}

// Unescape decodes a path parameter, which echo leaves as it was sent: many
// clients write a hash's colon as %3A.
func Unescape(parameter string) string {
	plain, _ := url.PathUnescape(parameter) // net/http has refused a broken escape
	return plain
}
