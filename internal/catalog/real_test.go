package catalog_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/rules/loose"
)

const realListings = "../../../shared/x402/real/listings.json"

// walk visits every value within a document, with the key that it stands under.
func walk(key string, v loose.Value, visit func(key string, v loose.Value)) {
	visit(key, v)
	for name, member := range v.Members() {
		walk(name, member, visit)
	}
	for item := range v.Items() {
		walk(key, item, visit)
	}
}

// isNoValue shares no code or pattern with the importer, and suspects far more than it does.
func isNoValue(text string, descriptions map[string]bool) bool {
	lower := strings.ToLower(text)
	words := strings.FieldsFunc(lower, func(r rune) bool { return strings.ContainsRune(" ,()[]|_", r) })
	suspect := []string{
		"string", "integer", "number", "boolean", "object", "array", "parameter", "value", "optional", "required", "default",
		"example", "placeholder", "query", "e.g.", "options:", "describing", "comma-separated", "format",
	}
	return descriptions[text] || strings.ContainsAny(text, "{}<>…") || strings.Contains(text, "...") || strings.Contains(lower, "your_") ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(suspect, word) })
}

// No daemon runs here, so nothing is probed.
func TestRealListingsImportWithNoPlaceholders(t *testing.T) {
	data, err := os.ReadFile(realListings)
	if err != nil {
		t.Skipf("the real listings are absent: %v", err)
	}
	document := loose.Parse(data)
	descriptions := map[string]bool{}
	walk("", document, func(key string, v loose.Value) {
		if key == "description" && v.Text() != "" {
			descriptions[v.Text()] = true
		}
	})
	l := must(listing.ReadFile(realListings))
	if rows := len(slices.Collect(document.Get("items").Items())); rows != 599 || len(l.Rejected) > 0 || l.Partial != "" {
		t.Fatalf("%d rows, rejected %v, partial %q", rows, l.Rejected, l.Partial)
	}
	s := newShelf(t)
	s.expect(catalog.Changes{Added: 597}, l) // two routes are listed twice

	made := 0
	for _, e := range l.Entries {
		in := must(catalog.Get(t.Context(), s.db, e.ID())).Declared.Input
		if in == nil {
			continue
		}
		made++
		if in.Source != capability.FromSchema {
			t.Errorf("%s: a file gave input source %s", e.URL, in.Source)
		}
		body := loose.Parse([]byte(in.Body)).Or(loose.Parse(loose.Encode(in.Body)))
		for _, part := range []loose.Value{
			loose.Parse(loose.Encode(in.Path)), loose.Parse(loose.Encode(in.Query)), loose.Parse(loose.Encode(in.Headers)), body,
		} {
			walk("", part, func(key string, v loose.Value) {
				if isNoValue(v.Text(), descriptions) {
					t.Errorf("%s: %s is %q", e.URL, key, v.Text())
				}
			})
		}
	}
	// Sending nothing at all would hold no placeholder either.
	if made < 100 {
		t.Errorf("only %d inputs were made", made)
	}
}
