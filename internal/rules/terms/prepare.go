package terms

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// decode measures a JSON text before it spends memory on it.
func decode(text []byte, what string, maxDepth, maxValues int) (any, error) {
	const parserDepth = 10_000 // past which encoding/json calls any text invalid
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	switch depth, values := measure(text); {
	case depth <= parserDepth && !json.Valid(text):
		return nil, &InvalidError{Problem: what + " is not JSON"}
	case depth > maxDepth:
		return nil, tooCostly(what, maxDepth, "levels")
	case values > maxValues:
		return nil, tooCostly(what, maxValues, "values")
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(text))
}

// measure counts an empty object or array as two values.
func measure(text []byte) (deepest, values int) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
			values++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
	}
	return deepest, values + 1
}

// preparation walks a decoded schema before the compiler sees it, to hold it to
// the limits that bound the compiler's work.
type preparation struct {
	subschemas    int
	embeds        bool
	liftsRequired bool
}

// schema takes every unknown keyword for a subschema, since a $ref may point at it.
func (p *preparation) schema(value any, pathBytes int) error {
	object, ok := value.(map[string]any)
	if _, isBool := value.(bool); ok || isBool {
		p.subschemas++
		if p.subschemas > maxSubschemas {
			return tooCostly("the schema", maxSubschemas, "subschemas")
		}
	}
	if !ok {
		return eachPart(value, pathBytes, p.schema)
	}
	if p.liftsRequired {
		liftRequired(object)
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var err error
		switch at := pathBytes + 1 + len(key); key {
		case "const", "enum", "default", "example", "examples":
			err = checkData(object[key], at)
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			err = eachPart(object[key], at, p.schema)
		default:
			err = p.schema(object[key], at)
		}
		if err != nil {
			return err
		}
	}
	p.embeds = p.embeds || pathBytes > 0 && object["$id"] != nil
	amend(object)
	return checkData(nil, pathBytes)
}

func checkData(value any, pathBytes int) error { return eachPart(value, pathBytes, checkData) }

// eachPart checks one value, and visits what it holds in a fixed order.
func eachPart(value any, pathBytes int, visit func(any, int) error) error {
	if pathBytes > maxSchemaPathBytes {
		return tooCostly("a path in the schema", maxSchemaPathBytes, "bytes")
	}
	switch v := value.(type) {
	case json.Number:
		if len(v) > maxNumberDigits || parseDecimal(string(v)).width() > maxNumberDigits {
			return tooCostly("a number in the schema", maxNumberDigits, "digits")
		}
	case []any:
		for i, item := range v {
			if err := visit(item, pathBytes+len(fmt.Sprint("/", i))); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if err := visit(v[key], pathBytes+1+len(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

// amend rewrites what the compiler would take to be stricter than was meant.
func amend(schema map[string]any) {
	for _, key := range []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains",
		"maxContains"} {
		// The compiler wraps a count that does not fit an int.
		if number, ok := schema[key].(json.Number); ok {
			if count, _ := number.Float64(); count > math.MaxInt32 {
				schema[key] = json.Number(strconv.Itoa(math.MaxInt32))
			}
		}
	}
	if schema["nullable"] == true {
		// Unknown keywords are dropped by the compiler, so this one is carried
		// to the validator in an annotation that it keeps.
		schema["description"] = nullableMark
	}
}

// liftRequired accepts "required": true inside a property, as x402 v1 writes it, by
// moving the property's name to the list in which JSON Schema expects it.
func liftRequired(schema map[string]any) {
	if _, isFlag := schema["required"].(bool); isFlag {
		delete(schema, "required")
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property, _ := properties[name].(map[string]any)
		required, _ := schema["required"].([]any)
		if property["required"] == true && !slices.Contains(required, any(name)) {
			schema["required"] = append(required, name)
		}
	}
}

// nullableMark is not valid UTF-8, so no decoded schema can hold it by itself.
const nullableMark = "\xffnullable"
