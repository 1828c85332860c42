// Package inputs turns what a seller says of its request into one that can be sent.
//
// No value is ever invented: each is the seller's or the operator's. A seller is blamed
// for refusing its own example, so an input is called an example only if it is sent just
// as it was published. One that was completed, trimmed or encoded by a guess counts as ours.
package inputs

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	// MaxBytes is the largest input taken from a seller.
	MaxBytes = 256 << 10
	// maxTargetBytes is the longest URL that common servers accept.
	maxTargetBytes = 8000
	// maxMissing and maxNameBytes bound the list of what is missing.
	maxMissing, maxNameBytes = 20, 100

	tooLarge = "(an input within the limits)"
)

// ours are the headers that a seller's description can't set, beside those of framing.
var ours = []string{
	"x-payment", "payment-signature", "payment-required", "payment-response", "x-payment-response",
	"content-type", "content-encoding", "accept-encoding", "user-agent",
}

// Part is what is said of one part of a request. Either may be absent.
type Part struct {
	Example, Schema loose.Value
}

// Description is what a seller says of its request.
type Description struct {
	Path, Query, Headers, Body Part
	// MediaType is the body's. Empty is JSON.
	MediaType string
	// Guessed means that the seller's words could be read another way.
	Guessed bool
	// Prose means that a string in an example may describe its field, as in x402 v1.
	Prose bool
	// Refs resolves the schemas' references.
	Refs *loose.Refs
	// Work, if set, grows by the bytes of schema that were read.
	Work *int
}

// Declare returns the input for a request to this address. It has no Input if
// there is nothing to send.
func (d Description) Declare(address capability.Address) capability.Declared {
	b := builder{refs: d.Refs, prose: d.Prose, chosen: d.Guessed, budget: maxWork}
	d = b.rearrange(d, address)
	in, draft := b.request(d, address)
	if d.Work != nil {
		*d.Work += maxWork - b.budget
	}
	target, unfilled := address.Expand(in)
	if b.budget < 0 || len(target) > maxTargetBytes || len(loose.Encode(in.Headers)) > maxTargetBytes || len(in.Body) > MaxBytes {
		return capability.Declared{Missing: []string{tooLarge}}
	}
	declared := capability.Declared{Missing: tidy(append(b.missing, unfilled...)), Vetted: true}
	if len(declared.Missing) > 0 {
		// The path values stay, since the live 402 may supply the rest but only echoes the path.
		in = capability.Input{Path: in.Path}
		if len(loose.Encode(draft)) <= maxDraftBytes {
			declared.Draft = &draft
		}
	}
	if len(unfilled) > 0 || len(in.Path) == 0 && !in.HasFields() {
		return declared
	}
	in.Source = capability.FromExample
	if b.chosen {
		in.Source = capability.FromSchema
	}
	declared.Input = &in
	return declared
}

// request puts the parts together. The draft is of use only if a value is missing.
func (b *builder) request(d Description, address capability.Address) (in capability.Input, draft capability.Draft) {
	in.Path = b.path(d.Path, address)
	draft.Path = b.takeDraft()
	in.Query = b.query(d.Query, address)
	draft.Query = b.takeDraft()
	in.Headers = b.headers(d.Headers)
	draft.Headers = in.Headers
	b.takeDraft() // a header that has no value is most often a credential, so none is ever supplied
	in.ContentType, in.Body = b.body(d.Body, d.MediaType)
	if address.Method == http.MethodGet {
		b.chosen = b.chosen || in.Body != ""
		in.ContentType, in.Body = "", ""
		return in, draft
	}
	draft.Body, draft.MediaType = b.takeDraft(), d.MediaType
	if len(draft.Body) == 0 {
		draft.MediaType, draft.WholeBody = in.ContentType, in.Body
	}
	return in, draft
}

func tidy(names []string) []string {
	for i, name := range names {
		names[i] = strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), maxMissing)]
}

// builder collects what is learned while one request is put together.
type builder struct {
	refs  *loose.Refs
	prose bool
	// chosen means that the request is no longer the seller's example.
	chosen  bool
	missing []string
	// drafted are the fields of the part that is being read.
	drafted []capability.DraftField
	// examples are those of the path, the query and the body. One part's may hold a field that another requires.
	examples []loose.Value
	// budget is how many more bytes of schema may be read.
	budget int
}

func (b *builder) path(p Part, address capability.Address) map[string]string {
	names := address.Parameters()
	for name := range p.Example.Members() {
		if !slices.Contains(names, name) {
			b.chosen = true // the URL has its own value, which the seller did not choose
		}
	}
	var values map[string]string
	for _, f := range b.fields(p, names, func(name string) bool { return !slices.Contains(names, name) }) {
		values = with(values, f.name, f.value.String())
	}
	return values
}

func (b *builder) query(p Part, address capability.Address) map[string][]string {
	_, rawQuery, _ := strings.Cut(address.URL, "?")
	fixed, _ := url.ParseQuery(rawQuery)
	for name := range maps.Keys(fixed) {
		b.chosen = b.chosen || p.Example.Get(name).String() != fixed.Get(name)
	}
	return b.form(b.fields(p, nil, fixed.Has))
}

func (b *builder) headers(p Part) map[string]string {
	var values map[string]string
	for _, f := range b.fields(p, nil, isReservedHeader) {
		if wire.CheckHeader(f.name, f.value.String()) != nil {
			b.missing = append(b.missing, f.name)
		} else if f.value.Present() {
			values = with(values, f.name, f.value.String())
		}
	}
	return values
}

func isReservedHeader(name string) bool {
	return slices.Contains(ours, strings.ToLower(name)) || wire.CheckHeader(name, "") != nil
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
