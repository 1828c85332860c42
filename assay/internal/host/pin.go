package host

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/internal/base/clock"
)

const (
	listingTimeout = 10 * time.Second
	relistAfter    = time.Minute
)

// pin knows the name under which the pinned provider answers. Only OpenRouter's
// listing ties that name to the tag.
type pin struct {
	model string
	api   string // empty if the upstream's URL does not show where a listing would be
	clock clock.Clock
	log   *slog.Logger

	mu       sync.Mutex
	endpoint openrouter.Endpoint
	relistAt time.Time
}

// newPin returns nil if no provider is pinned.
func newPin(ctx context.Context, config Config) *pin {
	u := config.Upstream
	if u.Provider == "" {
		return nil
	}
	p := &pin{model: u.Model, clock: config.Clock, log: config.Log, endpoint: openrouter.Endpoint{Tag: u.Provider}}
	if api, ok := strings.CutSuffix(u.URL, "/chat/completions"); ok {
		p.api = api
		p.list(ctx)
	}
	return p
}

func (p *pin) list(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	listing, err := openrouter.List(ctx, upstreamClient, p.api, p.model)
	var listed openrouter.Endpoint
	if err == nil {
		listed, err = listing.Selected(p.endpoint.Tag)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the URL may hold a key
	}
	if err != nil {
		p.log.Warn("could not find UPSTREAM_PROVIDER in the upstream's listing", "provider", p.endpoint.Tag, "error", err)
		return
	}
	p.endpoint.Provider = listed.Provider
}

// accepts reports whether an answer under this name is the pinned provider's. A
// strange name sends it back to the listing, since providers are sometimes renamed.
func (p *pin) accepts(ctx context.Context, name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := p.clock.Now(); !p.endpoint.Named(name) && p.api != "" && !now.Before(p.relistAt) {
		p.relistAt = now.Add(relistAfter)
		p.list(context.WithoutCancel(ctx)) // other requests depend on it
	}
	return p.endpoint.Named(name)
}

// pause is how long to forward nothing. After an answer that could not be
// recognised for want of the listing, each request would be billed and go unsigned.
func (p *pin) pause() time.Duration {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endpoint.Provider != "" {
		return 0
	}
	return max(0, p.relistAt.Sub(p.clock.Now()))
}
