// Package client asks a Teppi instance about a seller, and refuses a bad 402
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
	// keysFor is how long a key that has been retired may still be believed.
	keysFor       = 10 * time.Minute
	maxReplyBytes = 1 << 20
)

var (
	// ErrUnreachable means that Teppi gave no answer: no connection, a 429 or a 5xx.
	ErrUnreachable = errors.New("teppi is unreachable")
	// ErrUntrusted means that what came back is not a sound answer to the question.
	ErrUntrusted = errors.New("teppi's answer cannot be trusted")
)

// Options change a client. The zero value refuses any defect, a D or an F, a
// payee other than the one observed, and a price over five times the observed one.
type Options struct {
	// MinBand is the lowest band that is paid; C if empty.
	MinBand scoring.Band
	// MinTier is the lowest tier in which a band counts; any if empty.
	MinTier scoring.Tier
	// RefuseUnrated refuses a seller that has no band, to which MinBand and MinTier do not apply.
	RefuseUnrated bool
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
}

type fetchedKeys struct {
	scorecard.Keys
	at time.Time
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
	return &Client{origin: strings.TrimRight(origin, "/"), o: o}, nil
}

// Check returns Teppi's verified answer to a question.
func (c *Client) Check(ctx context.Context, q scorecard.Question) (scorecard.Answer, error) {
	// The batch form keeps the URL out of any proxy's log.
	body, err := json.Marshal(batch[scorecard.Question]{[]scorecard.Question{q}})
	if err != nil {
		return scorecard.Answer{}, err
	}
	reply, err := ask[batch[json.RawMessage]](ctx, c, http.MethodPost, "/v1/check", body)
	if err != nil {
		return scorecard.Answer{}, err
	}
	if len(reply.Items) != 1 {
		return scorecard.Answer{}, fmt.Errorf("%w: %d answers came to one question", ErrUntrusted, len(reply.Items))
	}
	signed, err := c.verify(ctx, reply.Items[0])
	if err != nil {
		return scorecard.Answer{}, err
	}
	var a scorecard.Answer
	switch err := json.Unmarshal(signed, &a); {
	case err != nil || a.Schema != scorecard.CheckSchema:
		return scorecard.Answer{}, fmt.Errorf("%w: it is not a %s", ErrUntrusted, scorecard.CheckSchema)
	case a.URL != q.URL || *cmp.Or(a.PayTo, new("")) != q.PayTo || q.Method != "" && !strings.EqualFold(a.Method, q.Method):
		return scorecard.Answer{}, fmt.Errorf("%w: it answers another question", ErrUntrusted)
	case !c.o.Now().Before(a.ExpiresAt):
		return scorecard.Answer{}, fmt.Errorf("%w: by this machine's clock it expired at %s", ErrUntrusted, a.ExpiresAt.Format(time.RFC3339))
	}
	return a, nil
}

type batch[T any] struct {
	Items []T `json:"items"`
}

func (c *Client) verify(ctx context.Context, document []byte) ([]byte, error) {
	if c.o.Keys != nil {
		return verifyWith(*c.o.Keys, document)
	}
	now := c.o.Now()
	var doubt error
	if known := c.keys.Load(); known != nil && now.Sub(known.at) < keysFor {
		// An unknown key may be a new one.
		signed, err := verifyWith(known.Keys, document)
		if !errors.Is(err, scorecard.ErrUnverified) {
			return signed, err
		}
		doubt = err
	}
	keys, err := ask[scorecard.Keys](ctx, c, http.MethodGet, "/.well-known/teppi-keys.json", nil)
	if err != nil {
		return nil, cmp.Or(doubt, err)
	}
	c.keys.Store(&fetchedKeys{keys, now})
	return verifyWith(keys, document)
}

// verifyWith leaves retired keys out: an answer is always new, and a key may
// have been retired because it was stolen.
func verifyWith(keys scorecard.Keys, document []byte) ([]byte, error) {
	keys.Keys = slices.DeleteFunc(slices.Clone(keys.Keys), func(k scorecard.Key) bool { return k.Status == "retired" })
	signed, err := keys.Verify(document, scorecard.ForChecks)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return signed, nil
}

func ask[T any](ctx context.Context, c *Client, method, path string, body []byte) (document T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.origin+path, bytes.NewReader(body))
	if err != nil {
		return document, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := fetch.Do(c.o.HTTP, request, maxReplyBytes)
	switch {
	case ctx.Err() != nil:
		return document, ctx.Err()
	case errors.Is(err, fetch.ErrTooLarge):
		return document, fmt.Errorf("%w: %s: %w", ErrUntrusted, path, err)
	case err != nil:
		return document, fmt.Errorf("%w: %w", ErrUnreachable, err)
	case response.Status == http.StatusTooManyRequests || response.Status >= 500:
		return document, fmt.Errorf("%w: %s answered %d", ErrUnreachable, path, response.Status)
	case response.Status != http.StatusOK && response.Status != http.StatusAccepted:
		return document, fmt.Errorf("%w: %s answered %d: %.200q", ErrUntrusted, path, response.Status, response.Body)
	}
	if err := json.Unmarshal(response.Body, &document); err != nil {
		return document, fmt.Errorf("%w: %s: %w", ErrUntrusted, path, err)
	}
	return document, nil
}
