// Package check answers the question that a buyer asks before paying.
//
// An answer costs one database round trip and one signature. A buyer's query
// string may hold secrets, so it goes into the answer and nowhere else: not to
// the database, the log, the cache or the seller.
package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/maypok86/otter/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/capability"
	"github.com/teppi/teppi/internal/clock"
	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/signing"
	"github.com/teppi/teppi/scorecard"
)

const (
	// goodFor is how long an answer holds after the cache last serves it.
	goodFor = 5 * time.Minute
	// cacheBytes bounds the cache, counting entryBytes of upkeep for each answer.
	cacheBytes = 128 << 20
	entryBytes = 512
	// maxURLBytes leaves room for a long query, which is no part of a capability.
	maxURLBytes = 16 << 10
)

var payeeForm = regexp.MustCompile(`^[!-~]{0,128}$`)

// Options are a Checker's parts.
type Options struct {
	DB     *pgxpool.Pool
	Signer *signing.Signer
	Clock  clock.Clock
	Origin string
	// CacheFor is how long an answer is reused.
	CacheFor time.Duration
	// Queue asks for a free handshake, and reports whether one is waiting.
	Queue func(context.Context, capability.Address) (bool, error)
}

// Checker makes signed answers.
type Checker struct {
	Options
	key   atomic.Pointer[signing.Key]
	cache *otter.Cache[scorecard.Question, cached]
}

type cached struct {
	blob  rest.Blob
	since time.Time
}

// New returns a checker with an empty cache.
func New(o Options) *Checker {
	return &Checker{Options: o, cache: otter.Must(&otter.Options[scorecard.Question, cached]{
		MaximumWeight: cacheBytes,
		Weigher:       func(q scorecard.Question, c cached) uint32 { return uint32(entryBytes + len(q.URL) + cap(c.blob.Data)) },
	})}
}

// Ask returns the signed answer to a question.
func (c *Checker) Ask(ctx context.Context, q scorecard.Question) (rest.Blob, error) {
	now := c.Clock.Now()
	if hit, ok := c.cache.GetIfPresent(q); ok && !now.Before(hit.since) && now.Sub(hit.since) < c.CacheFor {
		return hit.blob, nil
	}
	asked, err := parse(q)
	if err != nil {
		return rest.Blob{}, rest.BadRequest("%v", err)
	}
	found, err := lookUp(ctx, c.DB, asked)
	if err != nil {
		return rest.Blob{}, err
	}
	answer := found.answer(asked, c.Origin)
	if answer.Matched == scorecard.MatchNone {
		if answer.Queued, err = c.Queue(ctx, asked.route); err != nil {
			return rest.Blob{}, err
		}
	}
	answer.Why = why(&answer)
	answer.AnsweredAt = now.Truncate(time.Second)
	answer.ExpiresAt = answer.AnsweredAt.Add(c.CacheFor + goodFor).Truncate(time.Second)

	key, err := c.keyNamed(ctx, found.keyID)
	if err != nil {
		return rest.Blob{}, err
	}
	data, err := sign(key, &answer)
	if err != nil {
		return rest.Blob{}, err
	}
	blob := rest.Blob{Data: data, Hash: digest.Of(data)}
	switch {
	// The query of an exact match is in the catalog already.
	case strings.Contains(q.URL, "#"), strings.Contains(q.URL, "?") && answer.Matched != scorecard.MatchExact:
		blob.Cache = rest.Secret
	// One caller's spent allowance must not keep a URL from being queued by another.
	case c.CacheFor > 0 && (answer.Matched != scorecard.MatchNone || answer.Queued):
		// The question's text may be part of a far larger request.
		own := scorecard.Question{URL: strings.Clone(q.URL), Method: strings.Clone(q.Method), PayTo: strings.Clone(q.PayTo)}
		c.cache.Set(own, cached{blob, now})
	}
	return blob, nil
}

// keyNamed follows a rotation, at the cost of a second query only then.
func (c *Checker) keyNamed(ctx context.Context, id string) (signing.Key, error) {
	if key := c.key.Load(); key != nil && key.ID == id {
		return *key, nil
	}
	key, err := c.Signer.Key(ctx, c.DB)
	if err == nil {
		c.key.Store(&key)
	}
	return key, err
}

// question is a scorecard.Question that has been read.
type question struct {
	scorecard.Question
	// route is the address without its query.
	route capability.Address
	// id is the capability that the whole URL would be, if it could be one.
	id string
}

func parse(q scorecard.Question) (asked question, err error) {
	switch {
	case len(q.URL) > maxURLBytes:
		return asked, fmt.Errorf("url: it is longer than %d bytes", maxURLBytes)
	case !utf8.ValidString(q.URL):
		return asked, errors.New("url: it is not UTF-8")
	case !payeeForm.MatchString(q.PayTo):
		return asked, fmt.Errorf("pay_to: %.60q is not an address", q.PayTo)
	}
	bare := q.URL
	if i := strings.IndexAny(bare, "?#"); i >= 0 {
		bare = bare[:i]
	}
	// HEAD is GET without the body.
	method, head := q.Method, strings.EqualFold(q.Method, http.MethodHead)
	if head {
		method = http.MethodGet
	}
	if asked.route, err = capability.Parse(method, bare); err != nil {
		return asked, err
	}
	asked.Question, asked.Method = q, asked.route.Method
	if head {
		asked.Method = http.MethodHead
	}
	if bare == q.URL {
		asked.id = asked.route.ID()
	} else if whole, err := capability.Parse(method, q.URL); err == nil {
		asked.id = whole.ID()
	}
	return asked, nil
}
