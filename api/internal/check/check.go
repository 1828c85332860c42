// Package check answers the question that a buyer asks before paying.
//
// An answer costs one signature and one database round trip, which questions
// asked together share, or two for a URL with no query that is not listed as it
// is. A buyer's query string may hold secrets, so it goes into the answer and
// nowhere else: not to the database, the log, the cache or the seller.
package check

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/maypok86/otter/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/interest"
	"github.com/teppi/teppi/internal/catalog/lookups"
	"github.com/teppi/teppi/internal/net/caller"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

const (
	// goodFor is how long an answer holds after the cache last serves it.
	goodFor = 5 * time.Minute
	// keyTrustedFor is how long after a rotation the cache may serve the old key's answers.
	keyTrustedFor = time.Second
	// cacheBytes bounds the cache, counting entryBytes of upkeep for each answer. It holds about 110,000.
	cacheBytes = 256 << 20
	entryBytes = 384
	// droppedAfter frees an answer's memory. It is the longest CacheFor that the settings allow.
	droppedAfter = time.Minute
)

// Options are a Checker's parts.
type Options struct {
	DB     *pgxpool.Pool
	Signer *signing.Signer
	Clock  clock.Clock
	Origin string
	// CacheFor is how long an answer is reused.
	CacheFor time.Duration
	Unknown  *lookups.Queue
}

// Checker makes signed answers.
type Checker struct {
	Options
	rechecks *rest.Limiter
	// rechecked spares the database the buyers who all hold the same new payee.
	rechecked *otter.Cache[string, time.Time]
	interest  *interest.Counter
	matcher   *standings.Matcher
	key       atomic.Pointer[keyInForce]
	cache     *otter.Cache[scorecard.Question, cached]
	snapshots snapshots
}

// keyInForce is the key in force when the database was last asked.
type keyInForce struct {
	signing.Key
	at time.Time
}

type cached struct {
	blob  rest.Blob
	keyID string
	since time.Time
	// capabilityID is nil for a URL that is not in the catalog.
	capabilityID *string
}

// New returns a checker with an empty cache.
func New(o Options) *Checker {
	c := &Checker{Options: o, matcher: standings.NewMatcher(o.DB, rest.WorkTime), interest: interest.NewCounter(o.DB, o.Clock)}
	c.cache = otter.Must(&otter.Options[scorecard.Question, cached]{
		MaximumWeight:    cacheBytes,
		ExpiryCalculator: otter.ExpiryWriting[scorecard.Question, cached](droppedAfter),
		Weigher:          func(q scorecard.Question, c cached) uint32 { return uint32(entryBytes + len(q.URL) + cap(c.blob.Data)) },
	})
	c.key.Store(new(keyInForce))
	c.rechecks = rest.NewLimiter(o.Clock, eachRechecks, allRechecks)
	c.rechecked = otter.Must(&otter.Options[string, time.Time]{MaximumSize: 10_000})
	return c
}

// Ask returns the signed answer to a question, within rest.WorkTime.
func (c *Checker) Ask(ctx context.Context, sent scorecard.Question) (rest.Blob, error) {
	if blob, ok := c.cached(ctx, sent); ok {
		return blob, nil
	}
	ctx, cancel := context.WithTimeout(ctx, rest.WorkTime)
	defer cancel()
	now := c.Clock.Now()
	q, err := parse(sent)
	if err != nil {
		return rest.Blob{}, rest.BadRequest("%v", err)
	}
	found, err := c.matcher.MatchOn(ctx, q.whole, q.anyMethod, q.PayTo, q.network)
	if err != nil {
		return rest.Blob{}, err
	}
	c.noteInterest(ctx, found.CapabilityID)
	unlisted := found.CapabilityID == nil
	private := unlisted && matchPrivate(q, &found)
	answer := newAnswer(q, &found, c.Origin)
	if unlisted {
		waiting, err := c.Unknown.Add(ctx, q.route, q.anyMethod, found.Lookup)
		if err != nil {
			return rest.Blob{}, err
		}
		answer.Queued = waiting && !private
	} else if err := c.recheckPayee(ctx, q, &found, now); err != nil {
		return rest.Blob{}, err
	}
	answer.Why = Why(&answer, found.PaidCalls)
	if private && len(answer.Defects) == 0 {
		answer.Why = whyPrivate
	}
	answer.AnsweredAt = now.Truncate(time.Second)
	answer.ExpiresAt = now.Add(c.CacheFor + goodFor).Truncate(time.Second)

	key, err := c.keyNamed(ctx, found.KeyID, now)
	if err != nil {
		return rest.Blob{}, err
	}
	blob := rest.Blob{Data: sign(key, &answer)}
	blob.Hash = digest.Of(blob.Data)
	switch {
	// The query of an exact match is in the catalog already.
	case private, strings.Contains(q.URL, "#"), strings.Contains(q.URL, "?") && answer.Matched != scorecard.MatchExact:
		blob.Cache = rest.Secret
	// An unknown URL may be known in a moment, and is not worth a place.
	case c.CacheFor > 0 && answer.Matched != scorecard.MatchNone:
		// The question's text may be part of a far larger request.
		own := scorecard.Question{
			URL: strings.Clone(sent.URL), Method: strings.Clone(sent.Method),
			PayTo: strings.Clone(sent.PayTo), Network: strings.Clone(sent.Network),
		}
		c.cache.Set(own, cached{blob, key.ID, now, found.CapabilityID})
	}
	return blob, nil
}

func (c *Checker) cached(ctx context.Context, sent scorecard.Question) (rest.Blob, bool) {
	hit, ok := c.cache.GetIfPresent(sent)
	now := c.Clock.Now()
	if !ok || now.Sub(hit.since).Abs() >= c.CacheFor || hit.keyID != c.recentKey(ctx, now) {
		return rest.Blob{}, false
	}
	c.noteInterest(ctx, hit.capabilityID)
	return hit.blob, true
}

func (c *Checker) noteInterest(ctx context.Context, capabilityID *string) {
	if capabilityID != nil {
		c.interest.Note(*capabilityID, caller.Site(rest.CallerOf(ctx)))
	}
}

// keyNamed follows a rotation, at the cost of a second query only then.
func (c *Checker) keyNamed(ctx context.Context, id string, now time.Time) (key signing.Key, err error) {
	key = c.key.Load().Key
	if key.ID != id || id == "" {
		if key, err = c.Signer.Key(ctx, c.DB); err != nil {
			return key, err
		}
	}
	c.key.Store(&keyInForce{key, now})
	return key, nil
}

// recentKey names the key in force, since clients refuse a retired one. When it
// is due to be looked up, one caller does that and the rest go on.
func (c *Checker) recentKey(ctx context.Context, now time.Time) string {
	last := c.key.Load()
	if now.Sub(last.at) < keyTrustedFor || !c.key.CompareAndSwap(last, &keyInForce{last.Key, now}) {
		return last.ID
	}
	ctx, cancel := context.WithTimeout(ctx, rest.WorkTime)
	defer cancel()
	key, err := c.Signer.Key(ctx, c.DB)
	if err != nil {
		return last.ID // the cache outlasts a restart of the database
	}
	c.key.Store(&keyInForce{key, now})
	return key.ID
}
