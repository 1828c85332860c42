package terms

import (
	"math"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func length(value any) int {
	object, _ := value.(map[string]any)
	array, _ := value.([]any)
	return len(object) + len(array)
}

func (r *run) property(s *jsonschema.Schema, key string, value any) verdict {
	result := r.apply(s, value, nil)
	if result == invalid {
		r.fault.upward = append(r.fault.upward, key)
	}
	return result
}

func (r *run) item(s *jsonschema.Schema, index int, value any) verdict {
	result := r.apply(s, value, nil)
	if result == invalid {
		r.fault.upward = append(r.fault.upward, strconv.Itoa(index))
	}
	return result
}

func (r *run) object(s *jsonschema.Schema, p *plan, object map[string]any, seen marks) verdict {
	if outside(len(object), s.MinProperties, s.MaxProperties) {
		return r.breaks("minProperties/maxProperties")
	}
	if r.requires(s.Required, object) == invalid {
		return invalid
	}
	result := r.dependents(s, p, object, seen)
	if len(s.Properties)+len(p.patterns) == 0 && s.AdditionalProperties == nil && s.PropertyNames == nil || result == invalid {
		return result
	}
	for i, key := range r.sortedKeys(object) {
		member, evaluated := r.member(s, p, key, object[key])
		result = min(result, member)
		if result == invalid {
			break
		}
		if evaluated {
			seen.set(i)
		}
	}
	return result
}

func (r *run) requires(keys []string, object map[string]any) verdict {
	for _, key := range keys {
		if _, ok := object[key]; !r.spendOn(key) || !ok {
			return r.fail("required", key)
		}
	}
	return valid
}

func (r *run) dependents(s *jsonschema.Schema, p *plan, object map[string]any, seen marks) verdict {
	result := valid
	for _, key := range p.dependents {
		if _, ok := object[key]; r.spendOn(key) && ok && result != invalid {
			needed, _ := s.Dependencies[key].([]string)
			result = min(result,
				r.apply(subschema(s.Dependencies[key]), object, seen), r.apply(s.DependentSchemas[key], object, seen))
			result = min(result, r.requires(needed, object), r.requires(s.DependentRequired[key], object))
		}
	}
	return result
}

func (r *run) member(s *jsonschema.Schema, p *plan, key string, value any) (result verdict, evaluated bool) {
	named, evaluated := s.Properties[key]
	result = r.property(named, key, value)
	if result != invalid && s.PropertyNames != nil {
		result = min(result, r.property(s.PropertyNames, key, key))
	}
	for _, re := range p.patterns {
		if result == invalid || !r.spend(1) {
			return invalid, false
		}
		matched := r.matches(re, key)
		evaluated = evaluated || matched != invalid
		switch matched {
		case valid:
			result = min(result, r.property(s.PatternProperties[re], key, value))
		case undecided:
			result = undecided
		}
	}
	if evaluated || result == invalid || s.AdditionalProperties == nil {
		return result, evaluated
	}
	return min(result, r.property(subschema(s.AdditionalProperties), key, value)), true
}

func (r *run) array(s *jsonschema.Schema, array []any, seen marks) verdict {
	if outside(len(array), s.MinItems, s.MaxItems) {
		return r.breaks("minItems/maxItems")
	}
	if s.UniqueItems && !r.unique(array) {
		return r.breaks("uniqueItems")
	}
	result := r.contains(s, array, seen)
	prefix, rest := itemSchemas(s)
	for i, value := range array {
		sub := rest
		if i < len(prefix) {
			sub = prefix[i]
		}
		if sub == nil || result == invalid {
			break
		}
		result = min(result, r.item(sub, i, value))
		seen.set(i)
	}
	return result
}

func (r *run) unique(array []any) bool {
	met := map[string]bool{}
	for _, value := range array {
		identity := r.identity(value)
		if !r.spend(2) || met[identity] {
			return false
		}
		met[identity] = true
	}
	return true
}

func (r *run) contains(s *jsonschema.Schema, array []any, seen marks) verdict {
	if s.Contains == nil {
		return valid
	}
	var certain, possible int
	for i, value := range array {
		switch r.apply(s.Contains, value, nil) {
		case valid:
			certain++
			if s.DraftVersion >= 2020 {
				seen.set(i)
			}
		case undecided:
			possible++
		}
	}
	least, most := 1, math.MaxInt
	if s.MinContains != nil {
		least = *s.MinContains
	}
	if s.MaxContains != nil {
		most = *s.MaxContains
	}
	switch {
	case certain+possible < least || certain > most:
		return r.breaks("contains")
	case certain < least || certain+possible > most:
		return undecided
	}
	return valid
}

func (r *run) unevaluated(s *jsonschema.Schema, value any, seen marks) verdict {
	result := valid
	if object, ok := value.(map[string]any); ok && s.UnevaluatedProperties != nil {
		for i, key := range r.sortedKeys(object) {
			if !seen[i] && result != invalid {
				result, seen[i] = min(result, r.property(s.UnevaluatedProperties, key, object[key])), true
			}
		}
	}
	if array, ok := value.([]any); ok && s.UnevaluatedItems != nil {
		for i, item := range array {
			if !seen[i] && result != invalid {
				result, seen[i] = min(result, r.item(s.UnevaluatedItems, i, item)), true
			}
		}
	}
	return result
}
