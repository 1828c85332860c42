package loose

import (
	"net/url"
	"strconv"
	"strings"
)

// maxHops ends a ring of references.
const maxHops = 8

// Refs resolves references within one document. It reads each object on the
// way once, so many references into a large document stay cheap.
type Refs struct {
	value    Value
	children map[string]*Refs
}

// NewRefs returns the resolver for a document.
func NewRefs(document Value) *Refs { return &Refs{value: document} }

// Find returns what a reference such as #/$defs/port names. A reference to
// another document is absent.
func (r *Refs) Find(ref string) Value {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if r == nil || !local || err != nil || pointer != "" && pointer[0] != '/' {
		return Value{}
	}
	for _, token := range strings.Split(pointer, "/")[1:] {
		r = r.child(strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~"))
		if r == nil {
			return Value{}
		}
	}
	return r.value
}

// Follow returns v, or what its $ref leads to.
func (r *Refs) Follow(v Value) Value {
	for range maxHops {
		ref := v.Get("$ref")
		if !ref.IsText() {
			return v
		}
		v = r.Find(ref.Text())
	}
	return Value{}
}

func (r *Refs) child(name string) *Refs {
	if r.children == nil {
		r.children = map[string]*Refs{}
		for key, value := range r.value.Members() {
			r.children[key] = NewRefs(value)
		}
		for item := range r.value.Items() {
			r.children[strconv.Itoa(len(r.children))] = NewRefs(item)
		}
	}
	return r.children[name]
}
