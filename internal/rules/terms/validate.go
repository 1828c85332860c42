package terms

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// InvalidError means that a document breaks its schema, or is not JSON.
type InvalidError struct {
	// Path leads to the first value at fault, and is "" for the whole document.
	Path string
	// Problem names the rule that the value breaks. Both are safe to print.
	Problem string

	rule, subject string
}

// BrokenRule gives a failure as codes and values, which unlike its wording can never
// change: the keyword that was broken, and what that keyword asked for, if it is short.
func BrokenRule(e *InvalidError) (keyword, subject string) { return e.rule, e.subject }

func (e *InvalidError) Error() string {
	if e.Path == "" {
		return e.Problem
	}
	return "at " + e.Path + ", " + e.Problem
}

// Validate returns nil, an *InvalidError, or an error that wraps ErrTooCostly.
// The result, with its message, is the same on every machine.
//
// A document is invalid only when that is certain. The format keyword is an
// annotation, and a pattern that Go cannot run decides nothing, even under not
// or oneOf.
func (s *Schema) Validate(doc []byte) error {
	if len(doc) > maxDocumentBytes {
		return tooCostly("the document", maxDocumentBytes, "bytes")
	}
	value, err := decode(bytes.TrimSpace(doc), "the document", maxDocumentDepth, maxDocumentValues)
	if err != nil {
		return err
	}
	// The compiled schema is walked here rather than by its library, whose
	// walk cannot be stopped, keeps every error and follows map order.
	r := run{
		embeds: s.embeds, steps: maxValidationSteps,
		patterns: map[*pattern]*regexp.Regexp{}, plans: map[*jsonschema.Schema]*plan{},
	}
	result := r.apply(s.root, value, nil)
	switch {
	case r.stopped != nil:
		return r.stopped
	case result == invalid:
		return r.fault.asError()
	}
	return nil
}

// verdict is ordered so that min is "and" and max is "or".
type verdict int8

const (
	invalid verdict = iota - 1
	undecided
	valid
)

// run is one validation. Once it has stopped, every verdict is meaningless.
type run struct {
	embeds   bool
	steps    int64
	depth    int
	doubts   int // how often a verdict has been undecided
	stopped  error
	fault    fault
	patterns map[*pattern]*regexp.Regexp
	plans    map[*jsonschema.Schema]*plan
}

// fault is the latest failure. It is worded only at the end, since most
// failures are just branches not taken.
type fault struct {
	rule, subject string
	upward        []string // the path, innermost first
}

func (f fault) asError() *InvalidError {
	var path strings.Builder
	for _, part := range slices.Backward(f.upward) {
		path.WriteString("/" + cut(part, shownRunes))
	}
	problem, worded := problems[f.rule]
	switch {
	case !worded:
		problem = "the value breaks " + quote(f.rule)
	case strings.Contains(problem, "%s"):
		problem = fmt.Sprintf(problem, quote(f.subject))
	}
	return &InvalidError{printable(path.String(), 2*shownRunes), problem, f.rule, printable(f.subject, shownRunes)}
}

// problems is frozen, because entries of verifier version 2026.12.1 hold these words.
var problems = map[string]string{
	"false":                       "no value is allowed",
	"type":                        "the value is not of type %s",
	"pattern":                     "the string does not match %s",
	"required":                    "the required property %s is missing",
	"minLength/maxLength":         "the string breaks minLength or maxLength",
	"minProperties/maxProperties": "the object breaks minProperties or maxProperties",
	"minItems/maxItems":           "the array breaks minItems or maxItems",
}

func (r *run) fail(rule, subject string) verdict {
	r.fault = fault{rule, subject, r.fault.upward[:0]}
	return invalid
}

func (r *run) breaks(rule string) verdict { return r.fail(rule, "") }

func (r *run) doubt() verdict {
	r.doubts++
	return undecided
}

// spend reports whether the run may go on.
func (r *run) spend(steps int64) bool {
	r.steps -= steps
	if r.steps < 0 && r.stopped == nil {
		r.stopped = tooCostly("validation", maxValidationSteps, "steps")
	}
	return r.stopped == nil
}

// spendOn pays for reading a string.
func (r *run) spendOn(s string) bool { return r.spend(1 + int64(len(s))/32) }

func (r *run) sortedKeys(object map[string]any) []string {
	keys := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	for _, key := range keys {
		r.spendOn(key)
	}
	r.spend(int64(len(keys)))
	slices.Sort(keys)
	return keys
}

// marks says which items, or which properties in sorted order, have been
// evaluated. It is nil unless an unevaluated keyword needs to know.
type marks []bool

func (m marks) set(i int) {
	if m != nil {
		m[i] = true
	}
}

// apply checks value against s and, unless it fails, adds to outer what s evaluated.
func (r *run) apply(s *jsonschema.Schema, value any, outer marks) verdict {
	if r.depth == maxValidationDepth && r.stopped == nil {
		r.stopped = tooCostly("the nesting of subschemas", maxValidationDepth, "levels")
	}
	switch {
	case s == nil:
		return valid
	case !r.spend(1):
		return invalid
	case s.Bool != nil && !*s.Bool:
		return r.breaks("false")
	case s.Bool != nil, value == nil && s.Description == nullableMark:
		return valid
	}
	var own marks
	if outer != nil || s.UnevaluatedProperties != nil || s.UnevaluatedItems != nil {
		own = make(marks, length(value))
		r.spend(int64(len(own)) / 4)
	}
	r.depth++
	result := r.keywords(s, value, own)
	r.depth--
	if result != invalid {
		for i := range outer {
			outer[i] = outer[i] || own[i]
		}
	}
	return result
}

func (r *run) keywords(s *jsonschema.Schema, value any, seen marks) verdict {
	if s.Ref != nil && s.DraftVersion < 2019 {
		return r.apply(s.Ref, value, seen) // in these drafts a reference hides its siblings
	}
	doubts := r.doubts
	result := r.ownKeywords(s, value, seen)
	if result != invalid {
		result = min(result, r.combinators(s, value, seen))
	}
	if result == invalid || s.UnevaluatedProperties == nil && s.UnevaluatedItems == nil {
		return result
	}
	if r.doubts != doubts {
		return undecided // and so is which parts were evaluated
	}
	return min(result, r.unevaluated(s, value, seen))
}

func (r *run) combinators(s *jsonschema.Schema, value any, seen marks) verdict {
	result := valid
	and := func(v verdict) bool {
		result = min(result, v)
		return result != invalid
	}
	_ = and(r.references(s, value, seen)) &&
		and(r.allOf(s.AllOf, value, seen)) &&
		and(r.anyOf(s.AnyOf, value, seen)) &&
		and(r.oneOf(s.OneOf, value, seen)) &&
		and(r.not(s.Not, value)) &&
		and(r.conditional(s, value, seen))
	return result
}

func (r *run) references(s *jsonschema.Schema, value any, seen marks) verdict {
	dynamic := s.RecursiveRef
	if s.DynamicRef != nil {
		dynamic = s.DynamicRef.Ref
	}
	result := r.apply(s.Ref, value, seen)
	switch {
	case dynamic == nil || result == invalid:
		return result
	case r.embeds:
		return r.doubt()
	}
	return min(result, r.apply(dynamic, value, seen))
}

func (r *run) allOf(subs []*jsonschema.Schema, value any, seen marks) verdict {
	result := valid
	for _, sub := range subs {
		result = min(result, r.apply(sub, value, seen))
		if result == invalid {
			break
		}
	}
	return result
}

func (r *run) anyOf(subs []*jsonschema.Schema, value any, seen marks) verdict {
	if len(subs) == 0 {
		return valid
	}
	result := invalid
	for _, sub := range subs {
		result = max(result, r.apply(sub, value, seen))
		if result == valid && seen == nil || r.stopped != nil {
			break
		}
	}
	if result == invalid {
		return r.breaks("anyOf")
	}
	return result
}

func (r *run) oneOf(subs []*jsonschema.Schema, value any, seen marks) verdict {
	var certain, possible int
	for _, sub := range subs {
		switch r.apply(sub, value, seen) {
		case valid:
			certain++
		case undecided:
			possible++
		}
	}
	switch {
	case len(subs) == 0, certain == 1 && possible == 0:
		return valid
	case certain > 1, certain+possible == 0:
		return r.breaks("oneOf")
	}
	return undecided
}

func (r *run) not(sub *jsonschema.Schema, value any) verdict {
	if sub == nil {
		return valid
	}
	if result := r.apply(sub, value, nil); result != valid {
		return -result
	}
	return r.breaks("not")
}

func (r *run) conditional(s *jsonschema.Schema, value any, seen marks) verdict {
	if s.If == nil {
		return valid
	}
	switch r.apply(s.If, value, seen) {
	case valid:
		return r.apply(s.Then, value, seen)
	case invalid:
		return r.apply(s.Else, value, seen)
	}
	return undecided
}
