package runner

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/dialect"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/openrouter"
)

const openRouterKey = "OPENROUTER_API_KEY"

// Endpoint is a host, ready to be asked.
type Endpoint struct {
	bundle.Host
	// Problem is why the host cannot be asked, if it cannot.
	Problem error

	url, model       string
	keyVariable, key string
	price            *price
	client           *http.Client
	listed           openrouter.Endpoint // of a pinned host
	dialect          *dialect.Learned
}

func (e *Endpoint) pinned() bool { return strings.HasPrefix(e.Name, openRouterPrefix) }

// Unusable is the endpoint's Problem, or else that its key is missing.
func (e *Endpoint) Unusable() error {
	if e.Problem == nil && e.keyVariable != "" && e.key == "" {
		return fmt.Errorf("%s is not set: it should hold an API key", e.keyVariable)
	}
	return e.Problem
}

// Resolve finds each of the plan's hosts, the reference first. It costs nothing
// and sends no key. A host that cannot be found comes back with its Problem.
func (r *Runner) Resolve(ctx context.Context, plan Plan) ([]Endpoint, error) {
	targets, err := plan.targets()
	if err != nil {
		return nil, err
	}
	var endpoints []Endpoint
	for _, t := range targets {
		if t.name != everyEndpoint {
			endpoints = append(endpoints, r.resolve(ctx, t, cmp.Or(t.model, plan.Model)))
		}
	}
	var listing openrouter.Listing
	if slices.ContainsFunc(targets, func(t target) bool { return t.name == everyEndpoint }) {
		listing, err = openrouter.List(ctx, r.Typed, r.OpenRouter, plan.Model)
	}
	for _, l := range listing.Endpoints {
		name := openRouterPrefix + l.Tag
		if grade.IsHostName(name) && !slices.ContainsFunc(endpoints, func(e Endpoint) bool { return e.Name == name || e.Tag == l.Tag }) {
			endpoints = append(endpoints, r.routed(l, plan.Model))
		}
	}
	for i := range endpoints {
		endpoints[i].dialect = new(dialect.Learned)
	}
	return endpoints, err
}

func (r *Runner) resolve(ctx context.Context, t target, model string) Endpoint {
	e := Endpoint{
		Host: bundle.Host{Tag: t.name, Name: t.name}, url: t.url, model: model,
		keyVariable: t.keyVariable, key: strings.TrimSpace(r.Getenv(t.keyVariable)), price: t.price, client: r.Typed,
	}
	var err error
	if tag, routed := strings.CutPrefix(t.name, openRouterPrefix); routed {
		var l openrouter.Endpoint
		l, err = r.find(ctx, model, tag)
		e = r.routed(l, model)
	} else if t.url == "" {
		e.client = r.Guarded
		e.url, err = r.chatURL(ctx, t.name)
	}
	if err != nil {
		e.Problem = fmt.Errorf("%s: %w", t.name, err)
	}
	return e
}

func (r *Runner) routed(l openrouter.Endpoint, model string) Endpoint {
	return Endpoint{
		Host: bundle.Host{Tag: l.Tag, Name: openRouterPrefix + l.Tag, Quantization: l.Quantization},
		url:  strings.TrimRight(r.OpenRouter, "/") + "/chat/completions", model: model, listed: l,
		keyVariable: openRouterKey, key: strings.TrimSpace(r.Getenv(openRouterKey)),
		price: newPrice(l.Pricing.Prompt, l.Pricing.Completion, big.NewRat(1, 1)), client: r.Typed,
	}
}

func (r *Runner) find(ctx context.Context, model, tag string) (openrouter.Endpoint, error) {
	listing, err := openrouter.List(ctx, r.Typed, r.OpenRouter, model)
	l, unlisted := listing.Tagged(tag)
	return l, cmp.Or(err, unlisted)
}
