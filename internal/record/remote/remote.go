// Package remote reads the record of an instance through its public routes. It
// trusts nothing that it is sent: answers are bounded, and evidence is hashed.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/fetch"
)

const (
	// AtOnce is how many requests a reader should have under way.
	AtOnce = 8

	maxAnswerBytes = 64 << 20
	requestTime    = 2 * time.Minute
	// A busy instance is asked again, unless it wants a longer pause than this.
	longestPause = 5 * time.Second
	attempts     = 5
)

// ErrAltered means that the bytes that were served have another hash.
var ErrAltered = errors.New("the bytes served do not have that hash")

// Refusal is a 4xx answer: the instance's own word, where any other error means
// that it could not be asked.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return fmt.Sprintf("%.1000s (HTTP %d)", r.Message, r.Status) }

// Instance is a Teppi at some address.
type Instance struct {
	// Origin is normalised, and has no slash at its end.
	Origin string
	client *http.Client
}

// Open checks an address, and makes no request.
func Open(origin string) (*Instance, error) {
	origin = strings.TrimSpace(origin)
	if origin == "" {
		return nil, errors.New("give the address of a Teppi instance, such as https://teppi.example")
	}
	u, err := url.Parse(origin)
	if err != nil || u.Host == "" || u.RawQuery != "" {
		return nil, fmt.Errorf("the origin must be an instance's address, such as https://teppi.example, not %.100q", origin)
	}
	if origin, err = capability.NormalizeURL(origin); err != nil {
		return nil, fmt.Errorf("the origin: %w", err)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: AtOnce}
	return &Instance{strings.TrimRight(origin, "/"), &http.Client{Timeout: requestTime, Transport: transport}}, nil
}

// Close closes the connections.
func (in *Instance) Close() { in.client.CloseIdleConnections() }

// Get returns the body at a path.
func (in *Instance) Get(ctx context.Context, path string) ([]byte, error) {
	return in.do(ctx, http.MethodGet, path, nil)
}

// Evidence returns the bytes that have this hash.
func (in *Instance) Evidence(ctx context.Context, hash string) ([]byte, error) {
	if plain, ok := digest.Parse(hash); !ok || plain != hash {
		return nil, ErrAltered
	}
	data, err := in.Get(ctx, "/v1/evidence/"+hash)
	if err == nil && digest.Of(data) != hash {
		return nil, ErrAltered
	}
	return data, err
}

// JSON returns the document at a path.
func JSON[T any](ctx context.Context, in *Instance, path string) (T, error) {
	return exchange[T](ctx, in, http.MethodGet, path, nil)
}

// Post sends JSON to a route that is safe to repeat, and returns its answer.
func Post[T any](ctx context.Context, in *Instance, path string, body []byte) (T, error) {
	return exchange[T](ctx, in, http.MethodPost, path, body)
}

func exchange[T any](ctx context.Context, in *Instance, method, path string, body []byte) (document T, err error) {
	data, err := in.do(ctx, method, path, body)
	if err != nil {
		return document, err
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return document, fmt.Errorf("%s%s does not answer as Teppi does: %w", in.Origin, path, err)
	}
	return document, nil
}

func (in *Instance) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, method, in.Origin+path, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		if body != nil {
			request.Header.Set("Content-Type", "application/json")
		}
		response, err := fetch.Do(in.client, request, maxAnswerBytes)
		pause, retry := fetch.RetryAfter(response.Header, time.Now())
		switch {
		case err != nil && response.Status == 0:
			return nil, err
		case err != nil:
			return nil, fmt.Errorf("%s: could not read the answer: %w", request.URL, err)
		case response.Status/100 == 2:
			return response.Body, nil
		case !retry, pause > longestPause, attempt == attempts:
			return nil, failure(request.URL, response.Status, response.Body)
		}
		if err := (clock.System{}).Wait(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func failure(from *url.URL, status int, body []byte) error {
	var problem struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &problem) // a proxy's own page has no message
	message := cmp.Or(problem.Error.Message, http.StatusText(status))
	if status/100 == 4 && status != http.StatusTooManyRequests {
		return &Refusal{status, message}
	}
	return fmt.Errorf("%s: %.1000s (HTTP %d)", from, message, status)
}
