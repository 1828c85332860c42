// Package client finds sellers through a Teppi instance, and refuses a bad 402
// before the code that pays can see it.
//
// An answer is believed only if a key in force has signed it, it repeats the
// question, and it has not expired. The package holds no wallet and signs nothing.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const (
	defaultTimeout = 10 * time.Second
	maxReplyBytes  = 4 << 20
)

var (
	// ErrUnreachable means that Teppi gave no answer: no connection, a 429 or a 5xx.
	ErrUnreachable = errors.New("teppi is unreachable")
	// ErrUntrusted means that what came back is not a sound answer to the question.
	ErrUntrusted = errors.New("teppi's answer cannot be trusted")

	errOtherQuestion = fmt.Errorf("%w: it answers another question", ErrUntrusted)
)

// Options change a client. The zero value refuses any defect, a D or an F, a seller whose recent results were all
// unseen, a payee other than the one observed, and a price over five times the observed one.
type Options struct {
	// MinBand is the lowest band that is paid; C if empty.
	MinBand scoring.Band
	// MinTier is the lowest tier in which a band counts; any if empty.
	MinTier scoring.Tier
	// RefuseUnrated refuses a seller that has no band, to which MinBand and MinTier do not apply.
	RefuseUnrated bool
	// RefuseStale refuses a seller whose grade rests on no recent probe.
	RefuseStale bool
	// AllowUnseen pays a seller although Teppi could see the result of none of its recent paid calls.
	AllowUnseen bool
	// AllowRotatingPayee pays any payee of a seller that Teppi has seen name a new one for each request.
	AllowRotatingPayee bool
	// AllowPaidPayees pays any payee that Teppi lately paid for the same endpoint.
	AllowPaidPayees bool
	// RefuseUnreachable refuses every 402 while Teppi is unreachable. Otherwise it
	// is let through unchecked, with a warning to Log.
	RefuseUnreachable bool
	// SendQuery has the transport tell Teppi a URL's query string. Set it if a
	// seller is listed once for each query, and yours hold no secret.
	SendQuery bool

	// Keys, if set, are believed in place of the instance's keys document.
	Keys *scorecard.Keys
	// HTTP reaches Teppi. The default gives up after ten seconds.
	HTTP *http.Client
	Log  *slog.Logger
	Now  func() time.Time
}

// Client talks to one instance. It is safe for concurrent use.
type Client struct {
	origin string
	o      Options
	keys   atomic.Pointer[fetchedKeys]

	snapshot atomic.Pointer[snapshot]
	// downloading is held by the one caller that is fetching the snapshot.
	downloading chan struct{}
}

// New returns a client of the instance at origin, such as "https://teppi.example".
func New(origin string, o Options) (*Client, error) {
	o.MinBand = cmp.Or(o.MinBand, scoring.C)
	o.MinTier = cmp.Or(o.MinTier, scoring.Liveness)
	switch u, err := url.Parse(origin); {
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, fmt.Errorf("the origin %q must start with https:// or http:// and a host", origin)
	case !slices.Contains(bands, o.MinBand):
		return nil, fmt.Errorf("MinBand is %q, not one of %v", o.MinBand, bands)
	case !slices.Contains(tiers, o.MinTier):
		return nil, fmt.Errorf("MinTier is %q, not one of %v", o.MinTier, tiers)
	}
	o.HTTP = cmp.Or(o.HTTP, &http.Client{Timeout: defaultTimeout})
	o.Log = cmp.Or(o.Log, slog.Default())
	if o.Now == nil {
		o.Now = time.Now
	}
	return &Client{origin: strings.TrimRight(origin, "/"), o: o, downloading: make(chan struct{}, 1)}, nil
}

func ask[T any](ctx context.Context, c *Client, method, path string, body []byte) (document T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.origin+path, bytes.NewReader(body))
	if err != nil {
		return document, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.send(request, maxReplyBytes)
	if err != nil {
		return document, err
	}
	if err := json.Unmarshal(response.Body, &document); err != nil {
		return document, fmt.Errorf("%w: %s: %w", ErrUntrusted, request.URL.Path, err)
	}
	return document, nil
}

// send returns a response whose status is 200, 202 or 304.
func (c *Client) send(request *http.Request, limit int) (fetch.Response, error) {
	path := request.URL.Path
	response, err := fetch.Do(c.o.HTTP, request, limit)
	switch {
	case request.Context().Err() != nil:
		return response, request.Context().Err()
	case errors.Is(err, fetch.ErrTooLarge):
		return response, fmt.Errorf("%w: %s: %w", ErrUntrusted, path, err)
	case err != nil:
		return response, fmt.Errorf("%w: %w", ErrUnreachable, err)
	case response.Status == http.StatusTooManyRequests || response.Status >= 500:
		return response, fmt.Errorf("%w: %s answered %d", ErrUnreachable, path, response.Status)
	case !slices.Contains([]int{http.StatusOK, http.StatusAccepted, http.StatusNotModified}, response.Status):
		return response, fmt.Errorf("%w: %s answered %d: %.200q", ErrUntrusted, path, response.Status, response.Body)
	}
	return response, nil
}
