package answer

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

var punctuation = strings.NewReplacer("_", "", "-", "", " ", "")

// fold gives errorCode, error_code and ERROR-CODE one spelling.
func fold(name string) string { return punctuation.Replace(strings.ToLower(name)) }

// words is a set of folded names.
type words map[string]bool

func wordsOf(list string) words {
	set := words{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// fields are the members of a JSON object, by their folded names.
type fields map[string]loose.Value

func fieldsOf(v loose.Value) fields {
	all := fields{}
	for name, value := range v.Members() {
		all[fold(name)] = value
	}
	return all
}

// word is a field's text, folded.
func (f fields) word(name string) string { return fold(f[name].Text()) }

func (f fields) isFalse(name string) bool { return f[name].IsBool() && !f[name].IsTrue() }

// blank reports whether a value is absent, null, white space, or an empty list or object.
func blank(v loose.Value) bool {
	switch {
	case v.IsText():
		return strings.TrimSpace(v.Text()) == ""
	case isContainer(v):
		return v.Empty()
	}
	return !v.Present()
}

func isContainer(v loose.Value) bool { return v.IsObject() || v.IsList() }

// parts returns an object's values or a list's items.
func parts(v loose.Value) []loose.Value {
	all := slices.Collect(v.Items())
	for _, value := range v.Members() {
		all = append(all, value)
	}
	return all
}

// document is the output as JSON. It is absent for a stream, and for a body that is not JSON.
func (o Output) document() loose.Value {
	if o.events != nil {
		return loose.Value{}
	}
	return loose.Parse(o.body)
}
