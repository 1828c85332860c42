package terms

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// plan is the parts of a subschema in a form that is quick to use and has a fixed order.
type plan struct {
	types      []string
	expected   string
	constant   string
	enum       map[string]bool
	patterns   []jsonschema.Regexp
	dependents []string
}

func (r *run) planOf(s *jsonschema.Schema) *plan {
	if p, ok := r.plans[s]; ok {
		return p
	}
	p := &plan{enum: map[string]bool{}}
	r.plans[s] = p
	if s.Types != nil {
		p.types = s.Types.ToStrings()
		p.expected = strings.Join(p.types, " or ")
	}
	if s.Const != nil {
		p.constant = r.identity(*s.Const)
	}
	if s.Enum != nil {
		for _, value := range s.Enum.Values {
			p.enum[r.identity(value)] = true
		}
	}
	p.patterns = slices.SortedFunc(maps.Keys(s.PatternProperties),
		func(a, b jsonschema.Regexp) int { return strings.Compare(a.String(), b.String()) })
	p.dependents = slices.Concat(slices.Sorted(maps.Keys(s.Dependencies)), slices.Sorted(maps.Keys(s.DependentRequired)),
		slices.Sorted(maps.Keys(s.DependentSchemas)))
	return p
}

// ownKeywords checks the keywords that look at the value itself or at its parts.
func (r *run) ownKeywords(s *jsonschema.Schema, value any, seen marks) verdict {
	p := r.planOf(s)
	switch {
	case len(p.types) > 0 && !r.hasType(value, p.types):
		return r.fail("type", p.expected)
	case s.Const != nil && r.identity(value) != p.constant:
		return r.breaks("const")
	case s.Enum != nil && !p.enum[r.identity(value)]:
		return r.breaks("enum")
	}
	switch v := value.(type) {
	case map[string]any:
		return r.object(s, p, v, seen)
	case []any:
		return r.array(s, v, seen)
	case string:
		return r.text(s, v)
	case json.Number:
		return r.number(s, v)
	}
	return valid
}

func (r *run) hasType(value any, types []string) bool {
	name := "null"
	switch v := value.(type) {
	case map[string]any:
		name = "object"
	case []any:
		name = "array"
	case string:
		name = "string"
	case bool:
		name = "boolean"
	case json.Number:
		return slices.Contains(types, "number") ||
			slices.Contains(types, "integer") && r.spendOn(string(v)) && parseDecimal(string(v)).exponent >= 0
	}
	return slices.Contains(types, name)
}

// identity is the same string for exactly the values that JSON Schema calls equal.
func (r *run) identity(value any) string { return string(r.appendIdentity(nil, value)) }

func (r *run) appendIdentity(out []byte, value any) []byte {
	if !r.spend(2) {
		return out
	}
	switch v := value.(type) {
	case map[string]any:
		out = append(out, '{')
		for _, key := range r.sortedKeys(v) {
			out = r.appendIdentity(r.appendIdentity(out, key), v[key])
		}
	case []any:
		out = append(out, '[')
		for _, item := range v {
			out = r.appendIdentity(out, item)
		}
	case string:
		r.spendOn(v)
		out = append(append(strconv.AppendInt(out, int64(len(v)), 10), '"'), v...)
	case json.Number:
		r.spendOn(string(v))
		out = append(out, parseDecimal(string(v)).String()...)
	case bool:
		out = strconv.AppendBool(out, v)
	}
	return append(out, ';')
}

func outside(count int, least, most *int) bool {
	return least != nil && count < *least || most != nil && count > *most
}

func (r *run) text(s *jsonschema.Schema, text string) verdict {
	if anySet(s.MinLength, s.MaxLength) && r.spendOn(text) && outside(utf8.RuneCountInString(text), s.MinLength, s.MaxLength) {
		return r.breaks("minLength/maxLength")
	}
	if s.Pattern == nil {
		return valid
	}
	if result := r.matches(s.Pattern, text); result != invalid {
		return result
	}
	return r.fail("pattern", s.Pattern.String())
}

func (r *run) number(s *jsonschema.Schema, number json.Number) verdict {
	bounds := []*big.Rat{s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum, s.MultipleOf}
	if !anySet(bounds...) {
		return valid
	}
	d := parseDecimal(string(number))
	if d.width() > maxNumberDigits && r.stopped == nil {
		r.stopped = tooCostly("a number in the document", maxNumberDigits, "digits")
	}
	for _, bound := range bounds {
		if bound != nil {
			r.spend(4 + d.width()/2 + int64(bound.Num().BitLen()+bound.Denom().BitLen())/8)
		}
	}
	if !r.spendOn(string(number)) {
		return invalid
	}
	switch n := d.rat(); {
	case s.Minimum != nil && n.Cmp(s.Minimum) < 0:
		return r.breaks("minimum")
	case s.Maximum != nil && n.Cmp(s.Maximum) > 0:
		return r.breaks("maximum")
	case s.ExclusiveMinimum != nil && n.Cmp(s.ExclusiveMinimum) <= 0:
		return r.breaks("exclusiveMinimum")
	case s.ExclusiveMaximum != nil && n.Cmp(s.ExclusiveMaximum) >= 0:
		return r.breaks("exclusiveMaximum")
	case s.MultipleOf != nil && !n.Quo(n, s.MultipleOf).IsInt():
		return r.breaks("multipleOf")
	}
	return valid
}
