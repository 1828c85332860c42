// Package watch holds the routes that list changes, and that add and delete watchers.
package watch

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/watch"
)

var (
	eachCaller = rest.Rate{Burst: 20, Every: time.Minute}
	allCallers = rest.Rate{Burst: 100, Every: 2 * time.Second}
)

type routes struct {
	watch.Options
	limiter *rest.Limiter
	origin  string
}

// Mount adds the routes. The origin is this instance's public address.
func Mount(r *rest.Router, o watch.Options, origin string) {
	s := routes{Options: o, limiter: rest.NewLimiter(o.Clock, eachCaller, allCallers), origin: origin}
	s.mountChanges(r)
	rest.JSON(r, huma.Operation{
		OperationID: "watch", Method: http.MethodPost, Path: "/v1/watchers", DefaultStatus: http.StatusCreated, MaxBodyBytes: 64 << 10,
		Summary: "Have signed notices posted to a receiver, which must first echo a challenge",
	}, s.subscribe)
	rest.Bytes(r, huma.Operation{
		OperationID: "unwatch", Method: http.MethodDelete, Path: "/v1/watchers/{id}", DefaultStatus: http.StatusNoContent,
		Summary: "Stop a watcher's notices",
	}, rest.Content{}, s.unsubscribe)
}

type subscription struct {
	URL           string   `json:"url" doc:"The receiver."`
	CapabilityIDs []string `json:"capability_ids,omitempty" minItems:"1" maxItems:"1000" doc:"With no list, every endpoint is watched."`
	URLs          []string `json:"urls,omitempty" minItems:"1" maxItems:"100" doc:"Endpoints by URL, with any method and query."`
	Hosts         []string `json:"hosts,omitempty" minItems:"1" maxItems:"100" doc:"Every endpoint on these hosts."`
}

type watcher struct {
	ID    string `json:"id"`
	Token string `json:"token" doc:"Unsubscribes. It is shown only once."`
}

func (s routes) subscribe(ctx context.Context, in *struct{ Body subscription }) (watcher, error) {
	wanted, err := s.Check(ctx, in.Body.URL, watch.Wanted{CapabilityIDs: in.Body.CapabilityIDs, URLs: in.Body.URLs, Hosts: in.Body.Hosts})
	if err != nil {
		return watcher{}, problem(err)
	}
	if wait := s.limiter.Take(ctx); wait > 0 {
		return watcher{}, rest.TooMany(wait, "new watchers")
	}
	id, token, err := s.Subscribe(ctx, wanted)
	return watcher{ID: id, Token: token}, problem(err)
}

// problem gives a refusal its HTTP status.
func problem(err error) error {
	refusal, refused := errors.AsType[*watch.Refusal](err)
	if !refused {
		return err
	}
	status := http.StatusBadRequest
	if refusal.Code == watch.Full {
		status = http.StatusConflict
	}
	return rest.Fail(status, refusal.Code, "%s", refusal)
}

type unsubscription struct {
	ID            string `path:"id"`
	Authorization string `header:"Authorization" doc:"Bearer, and the watcher's token."`
}

func (s routes) unsubscribe(ctx context.Context, in *unsubscription) (rest.Blob, error) {
	scheme, token, _ := strings.Cut(in.Authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		err := rest.Fail(http.StatusUnauthorized, "unauthorized", "send the watcher's token as `Authorization: Bearer TOKEN`")
		return rest.Blob{}, huma.ErrorWithHeaders(err, http.Header{"Www-Authenticate": {"Bearer"}})
	}
	found, err := s.Unsubscribe(ctx, in.ID, strings.TrimSpace(token))
	if err == nil && !found {
		err = rest.NotFound("no watcher has this id and token")
	}
	return rest.Blob{}, err
}
