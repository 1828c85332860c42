// Package watch keeps the list of watchers and delivers their notices.
//
// A receiver gets one challenge and, unless it echoes that, nothing more. Every
// request goes through the guarded dialer and follows no redirect. A receiver's
// URL may hold a secret, so no log, job or error repeats it.
package watch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/scorecard"
)

// Each watcher costs a signature in a card's transaction, so their number is bounded.
const (
	mostAtOneOrigin  = 100
	mostOfOne        = 1000
	mostOfEverything = 100
)

var (
	eachCaller = rest.Rate{Burst: 20, Every: time.Minute}
	allCallers = rest.Rate{Burst: 100, Every: 2 * time.Second}
)

// Options are the package's parts.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Dial  *dial.Guard
}

type routes struct {
	Options
	limiter *rest.Limiter
}

// Mount adds the routes.
func Mount(r *rest.Router, o Options) {
	s := routes{o, rest.NewLimiter(o.Clock, eachCaller, allCallers)}
	rest.JSON(r, huma.Operation{OperationID: "watch", Method: http.MethodPost, Path: "/v1/watchers", DefaultStatus: http.StatusCreated, MaxBodyBytes: 64 << 10,
		Summary: "Have signed notices posted to a receiver, which must first echo a challenge"}, s.subscribe)
	rest.Bytes(r, huma.Operation{OperationID: "unwatch", Method: http.MethodDelete, Path: "/v1/watchers/{id}", DefaultStatus: http.StatusNoContent,
		Summary: "Stop a watcher's notices"}, rest.Content{}, s.unsubscribe)
}

type subscription struct {
	URL           string   `json:"url" doc:"The receiver."`
	CapabilityIDs []string `json:"capability_ids,omitempty" minItems:"1" maxItems:"1000" doc:"Every capability if left out."`
}

type watcher struct {
	ID    string `json:"id"`
	Token string `json:"token" doc:"Unsubscribes. It is shown only once."`
}

func (s routes) subscribe(ctx context.Context, in *struct{ Body subscription }) (watcher, error) {
	receiver := strings.TrimSpace(in.Body.URL)
	ids := slices.Compact(slices.Sorted(slices.Values(in.Body.CapabilityIDs)))
	address, err := capability.Parse(http.MethodPost, receiver)
	if err != nil {
		return watcher{}, rest.BadRequest("url: %v", err)
	}
	// Asked first too, so that a hopeless request troubles no receiver.
	if err := admit(ctx, s.DB, address.Origin(), ids); err != nil {
		return watcher{}, err
	}
	if wait := s.limiter.Take(ctx); wait > 0 {
		return watcher{}, rest.TooMany(wait, "new watchers")
	}
	if err := s.challenge(ctx, receiver); err != nil {
		return watcher{}, err
	}
	w := watcher{"wat_" + strings.ToLower(rand.Text()[:16]), rand.Text()}
	return w, pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, "watchers"); err != nil {
			return err
		}
		if err := admit(ctx, tx, address.Origin(), ids); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `
			WITH watcher AS (INSERT INTO watchers (id, url, origin, token_hash, everything, created_at) VALUES ($1, $2, $3, $4, $5, $6))
			INSERT INTO watches SELECT unnest($7::text[]), $1`,
			w.ID, receiver, address.Origin(), digest.Of([]byte(w.Token)), len(ids) == 0, s.Clock.Now(), ids)
		return err
	})
}

func admit(ctx context.Context, q postgres.Querier, origin string, ids []string) error {
	var unknown, crowded *string
	var atOrigin, ofEverything int
	err := q.QueryRow(ctx, `
		SELECT (SELECT w.id FROM unnest($1::text[]) w (id) WHERE NOT EXISTS (SELECT FROM capabilities c WHERE c.id = w.id) LIMIT 1),
		       (SELECT capability_id FROM watches WHERE capability_id = ANY ($1) GROUP BY 1 HAVING count(*) >= $2 LIMIT 1),
		       (SELECT count(*) FROM watchers WHERE origin = $3), (SELECT count(*) FROM watchers WHERE everything)`,
		ids, mostOfOne, origin).Scan(&unknown, &crowded, &atOrigin, &ofEverything)
	const full = "too_many_watchers"
	switch {
	case err != nil:
		return err
	case unknown != nil:
		return rest.BadRequest("capability_ids: no capability has the id %.40q", *unknown)
	case crowded != nil:
		return rest.Fail(http.StatusConflict, full, "%s has its limit of %d watchers", *crowded, mostOfOne)
	case atOrigin >= mostAtOneOrigin:
		return rest.Fail(http.StatusConflict, full, "the receiver's origin has its limit of %d watchers: delete one", mostAtOneOrigin)
	case len(ids) == 0 && ofEverything >= mostOfEverything:
		return rest.Fail(http.StatusConflict, full, "the limit of %d watchers of everything is reached: give capability_ids", mostOfEverything)
	}
	return nil
}

func (s routes) challenge(ctx context.Context, receiver string) error {
	sent := scorecard.Challenge{Schema: scorecard.ChallengeSchema, Challenge: rand.Text()}
	document, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	answer, err := post(ctx, s.Dial, receiver, document)
	if err != nil {
		return rest.Fail(http.StatusBadRequest, "challenge_failed", "the receiver did not take the challenge: %v", err)
	}
	var echoed scorecard.Challenge
	if json.Unmarshal(answer, &echoed) != nil || echoed.Challenge != sent.Challenge {
		return rest.Fail(http.StatusBadRequest, "challenge_failed", `the receiver must answer {"challenge": …} with the value that it was posted`)
	}
	return nil
}

type unsubscription struct {
	ID            string `path:"id"`
	Authorization string `header:"Authorization" doc:"Bearer, and the watcher's token."`
}

func (s routes) unsubscribe(ctx context.Context, in *unsubscription) (rest.Blob, error) {
	scheme, token, _ := strings.Cut(in.Authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return rest.Blob{}, huma.ErrorWithHeaders(rest.Fail(http.StatusUnauthorized, "unauthorized", "send the watcher's token as `Authorization: Bearer TOKEN`"),
			http.Header{"Www-Authenticate": {"Bearer"}})
	}
	tag, err := s.DB.Exec(ctx, `DELETE FROM watchers WHERE id = $1 AND token_hash = $2`, in.ID, digest.Of([]byte(strings.TrimSpace(token))))
	if err == nil && tag.RowsAffected() == 0 {
		err = rest.NotFound("no watcher has this id and token")
	}
	return rest.Blob{}, err
}
