// Package openrouter lists OpenRouter's endpoints for a model, holds a request
// to one of them, and tells who answered.
package openrouter

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// API is the base of OpenRouter's routes.
const API = "https://openrouter.ai/api/v1"

// Pin is a request's provider member, which says who must answer.
type Pin struct {
	Only           []string `json:"only"`
	Ignore         []string `json:"ignore,omitempty"`
	AllowFallbacks bool     `json:"allow_fallbacks"`
}

// Only pins the endpoints that this slug selects, with no fallback.
func Only(slug string) *Pin { return &Pin{Only: []string{slug}} }

// selects reports whether a slug in a pin takes in the endpoint with this tag.
// The slug deepinfra takes in deepinfra/turbo too.
func selects(slug, tag string) bool { return tag == slug || strings.HasPrefix(tag, slug+"/") }

// AskWhoServes opts in to the routing metadata. That is the documented place for
// the provider's name: the answer's provider member is not in the API's schema.
func AskWhoServes(header http.Header) { header.Set("X-OpenRouter-Metadata", "enabled") }

// ServedBy returns the name of the provider that an answer came from, or "".
func ServedBy(body string) string {
	return cmp.Or(gjson.Get(body, "provider").Str, gjson.Get(body, "openrouter_metadata.endpoints.available.#(selected==true).provider").Str)
}

var punctuation = regexp.MustCompile(`[^a-z0-9]`)

// provider reduces an endpoint's tag ("moonshotai/int4") and the name that an
// answer gives ("Moonshot AI") to the same word.
func provider(tagOrName string) string {
	name, _, _ := strings.Cut(tagOrName, "/")
	return punctuation.ReplaceAllString(strings.ToLower(name), "")
}
