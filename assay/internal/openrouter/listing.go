package openrouter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/net/fetch"
)

const maxListing = 1 << 20

// ErrUnlisted means that OpenRouter does not have the model or the tag.
var ErrUnlisted = errors.New("OpenRouter does not list")

// Endpoint is one provider's offer of a model.
type Endpoint struct {
	Tag          string `json:"tag"`
	Provider     string `json:"provider_name"`
	Quantization string `json:"quantization"`
	// Pricing is in US dollars a token, but for Request, which is a fee for each request.
	Pricing struct {
		Prompt     string `json:"prompt"`
		Completion string `json:"completion"`
		Request    string `json:"request"`
	} `json:"pricing"`
	// Variants are the tags of the other endpoints that Tag selects.
	Variants []string `json:"-"`
}

// Pin holds a request to this endpoint, and keeps it from the variants.
func (e Endpoint) Pin() *Pin { return &Pin{Only: []string{e.Tag}, Ignore: e.Variants} }

// Named reports whether an answer that gives this provider's name is the
// endpoint's. The two can be unlike: google-vertex answers as Google.
func (e Endpoint) Named(name string) bool {
	word := provider(name)
	return word != "" && (word == provider(e.Tag) || word == provider(e.Provider))
}

// Listing is the endpoints of one model.
type Listing struct {
	Model     string
	Endpoints []Endpoint
}

// List reads a model's endpoints from the API at base. It costs nothing and sends no key.
func List(ctx context.Context, client *http.Client, base, model string) (Listing, error) {
	listing := Listing{Model: model}
	path := url.URL{Path: "/models/" + model + "/endpoints"}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(base, "/")+path.EscapedPath(), nil)
	if err != nil {
		return listing, err
	}
	response, err := fetch.Do(client, request, maxListing)
	switch {
	case response.Status == http.StatusNotFound:
		return listing, fmt.Errorf("%w the model %s", ErrUnlisted, model)
	case err == nil && response.Status != http.StatusOK:
		err = fmt.Errorf("HTTP %d", response.Status)
	}
	var reply struct {
		Data struct {
			Endpoints []Endpoint `json:"endpoints"`
		} `json:"data"`
	}
	if err = cmp.Or(err, json.Unmarshal(response.Body, &reply)); err != nil {
		return listing, fmt.Errorf("list OpenRouter's endpoints: %w", err)
	}
	for _, e := range reply.Data.Endpoints {
		for _, other := range reply.Data.Endpoints {
			if other.Tag != e.Tag && selects(e.Tag, other.Tag) {
				e.Variants = append(e.Variants, other.Tag)
			}
		}
		listing.Endpoints = append(listing.Endpoints, e)
	}
	return listing, nil
}

// Tagged returns the endpoint that has exactly this tag.
func (l Listing) Tagged(tag string) (Endpoint, error) {
	return l.find(tag, func(e Endpoint) bool { return e.Tag == tag })
}

// Selected returns the first endpoint that a slug selects. All of them are one provider's.
func (l Listing) Selected(slug string) (Endpoint, error) {
	return l.find(slug, func(e Endpoint) bool {
		return selects(strings.ToLower(slug), e.Tag) || strings.EqualFold(slug, e.Provider)
	})
}

func (l Listing) find(tag string, matches func(Endpoint) bool) (Endpoint, error) {
	if i := slices.IndexFunc(l.Endpoints, matches); i >= 0 {
		return l.Endpoints[i], nil
	}
	var tags []string
	for _, e := range l.Endpoints {
		tags = append(tags, e.Tag)
	}
	return Endpoint{Tag: tag}, fmt.Errorf("%w that tag for %s; it lists: %s", ErrUnlisted, l.Model, strings.Join(tags, ", "))
}
