// Package watch lists the changes of defects, grades, prices and payees, and tells watchers of them.
//
// Changes are listed, and notices are signed and queued, in the transaction of the scorecards that they report. So
// there is one for each change, and none for a change that was rolled back.
//
// A receiver gets one challenge and, unless it echoes that, nothing more. Every request goes through the guarded
// dialer and follows no redirect. A receiver's URL may hold a secret, so no log, job or error repeats it.
package watch

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

// Each watcher costs a signature in a scorecard's transaction, so their number is bounded.
const (
	mostAtOneOrigin  = 100
	mostOfOne        = 1000
	mostOfEverything = 100
	mostOfAPlace     = 100
)

const matchTime = 10 * time.Second

// Options are the package's parts.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Dial  *dial.Guard
}

// Refusal tells a subscriber why it was turned down.
type Refusal struct{ Code, Message string }

func (r *Refusal) Error() string { return r.Message }

// The codes of refusals.
const (
	Invalid         = "bad_request"
	Full            = "too_many_watchers"
	ChallengeFailed = "challenge_failed"
)

func refuse(code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// Subscription is a receiver, and the endpoints that it wants to hear of. With none, it hears of all.
type Subscription struct {
	receiver, origin string
	ids, places      []string
}

func (s Subscription) everything() bool { return len(s.ids)+len(s.places) == 0 }

// Wanted names endpoints. A URL or a host covers those that enter the catalog later, too.
type Wanted struct{ CapabilityIDs, URLs, Hosts []string }

// Check refuses a subscription that cannot succeed, without troubling its receiver.
func (o Options) Check(ctx context.Context, receiver string, wanted Wanted) (Subscription, error) {
	receiver = strings.TrimSpace(receiver)
	address, err := capability.Parse(http.MethodPost, receiver)
	if err != nil {
		return Subscription{}, refuse(Invalid, "url: %v", err)
	}
	s := Subscription{receiver: receiver, origin: address.Origin(), ids: wanted.CapabilityIDs}
	for _, given := range wanted.Hosts {
		host, err := ParseHost(given)
		if err != nil {
			return s, refuse(Invalid, "hosts: %v", err)
		}
		s.places = append(s.places, cmp.Or(host.withPort, host.name))
	}
	if err := s.addURLs(ctx, o.DB, wanted.URLs); err != nil {
		return s, err
	}
	s.ids = slices.Compact(slices.Sorted(slices.Values(s.ids)))
	s.places = slices.Compact(slices.Sorted(slices.Values(s.places)))
	return s, s.checkRoom(ctx, o.DB)
}

// addURLs keeps no query string, which may hold a secret. It also adds the endpoint that /v1/check
// would answer for, whose own URL differs if it is a template.
func (s *Subscription) addURLs(ctx context.Context, db postgres.Querier, urls []string) error {
	matcher := standings.NewMatcher(db, matchTime)
	for i, given := range urls {
		bare, _, _ := strings.Cut(strings.TrimSpace(given), "?")
		a, err := capability.Parse(http.MethodGet, bare)
		if err != nil {
			return refuse(Invalid, "urls[%d]: %v", i, err)
		}
		s.places = append(s.places, route(a))
		found, err := matcher.Match(ctx, a, true, "")
		if err != nil {
			return err
		}
		if found.CapabilityID != nil {
			s.ids = append(s.ids, *found.CapabilityID)
		}
	}
	return nil
}

// Subscribe challenges the receiver, and adds a watcher if it answers. The token is needed to unsubscribe.
func (o Options) Subscribe(ctx context.Context, s Subscription) (id, token string, err error) {
	if err := o.challenge(ctx, s.receiver); err != nil {
		return "", "", err
	}
	id, token = "wat_"+strings.ToLower(rand.Text()[:16]), rand.Text()
	return id, token, postgres.Locked(ctx, o.DB, postgres.LockWatchers, func(tx pgx.Tx) error {
		if err := s.checkRoom(ctx, tx); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `
			WITH watcher AS (INSERT INTO watchers (id, url, origin, token_hash, everything, created_at) VALUES ($1, $2, $3, $4, $5, $6)),
			places AS (INSERT INTO watched_places (place, watcher_id) SELECT unnest($8::text[]), $1)
			INSERT INTO watches (capability_id, watcher_id) SELECT unnest($7::text[]), $1`,
			id, s.receiver, s.origin, digest.Of([]byte(token)), s.everything(), o.Clock.Now(), s.ids, s.places)
		return err
	})
}

// Unsubscribe deletes a watcher, and reports whether one had this id and token.
func (o Options) Unsubscribe(ctx context.Context, id, token string) (bool, error) {
	tag, err := o.DB.Exec(ctx, `DELETE FROM watchers WHERE id = $1 AND token_hash = $2`, id, digest.Of([]byte(token)))
	return tag.RowsAffected() > 0, err
}

func (s Subscription) checkRoom(ctx context.Context, q postgres.Querier) error {
	found, err := postgres.One[struct {
		Unknown, Crowded, CrowdedPlace *string
		AtOrigin, OfEverything         int
	}](ctx, q, `
		SELECT (SELECT w.id FROM unnest($1::text[]) w (id) WHERE NOT EXISTS (SELECT FROM capabilities c WHERE c.id = w.id) LIMIT 1) AS unknown,
		       (SELECT capability_id FROM watches WHERE capability_id = ANY ($1) GROUP BY 1 HAVING count(*) >= $2 LIMIT 1) AS crowded,
		       (SELECT place FROM watched_places WHERE place = ANY ($4) GROUP BY 1 HAVING count(*) >= $5 LIMIT 1) AS crowded_place,
		       (SELECT count(*) FROM watchers WHERE origin = $3) AS at_origin,
		       (SELECT count(*) FROM watchers WHERE everything) AS of_everything`, s.ids, mostOfOne, s.origin, s.places, mostOfAPlace)
	switch {
	case err != nil:
		return err
	case found.Unknown != nil:
		return refuse(Invalid, "capability_ids: no endpoint has the id %.40q", *found.Unknown)
	case found.Crowded != nil:
		return refuse(Full, "%s has its limit of %d watchers", *found.Crowded, mostOfOne)
	case found.CrowdedPlace != nil:
		return refuse(Full, "%s has its limit of %d watchers: give capability_ids", *found.CrowdedPlace, mostOfAPlace)
	case found.AtOrigin >= mostAtOneOrigin:
		return refuse(Full, "the receiver's origin has its limit of %d watchers: delete one", mostAtOneOrigin)
	case s.everything() && found.OfEverything >= mostOfEverything:
		return refuse(Full, "the limit of %d watchers of everything is reached: give capability_ids", mostOfEverything)
	}
	return nil
}

func (o Options) challenge(ctx context.Context, receiver string) error {
	sent := scorecard.Challenge{Schema: scorecard.ChallengeSchema, Challenge: rand.Text()}
	document, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	answer, err := post(ctx, o.Dial, receiver, document)
	if err != nil {
		return refuse(ChallengeFailed, "the receiver did not take the challenge: %v", err)
	}
	var echoed scorecard.Challenge
	if json.Unmarshal(answer, &echoed) != nil || echoed.Challenge != sent.Challenge {
		return refuse(ChallengeFailed, `the receiver must answer {"challenge": …} with the value that it was posted`)
	}
	return nil
}
