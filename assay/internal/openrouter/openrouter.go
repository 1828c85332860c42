// Package openrouter holds a request to one of OpenRouter's providers.
package openrouter

import (
	"regexp"
	"strings"
)

// API is the base of OpenRouter's routes.
const API = "https://openrouter.ai/api/v1"

// Pin is a request's provider member, which says who must answer.
type Pin struct {
	Only           []string `json:"only"`
	AllowFallbacks bool     `json:"allow_fallbacks"`
}

// Only pins the endpoint with this tag, with no fallback.
func Only(tag string) *Pin { return &Pin{Only: []string{tag}} }

var punctuation = regexp.MustCompile(`[^a-z0-9]`)

// Provider reduces an endpoint's tag ("moonshotai/int4") and the name that an
// answer gives ("Moonshot AI") to the same word.
func Provider(tagOrName string) string {
	name, _, _ := strings.Cut(tagOrName, "/")
	return punctuation.ReplaceAllString(strings.ToLower(name), "")
}
