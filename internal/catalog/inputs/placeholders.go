package inputs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

// typeWord matches the name of a type.
const typeWord = `(?:string|number|integer|boolean|object|array|float|bool)`

var (
	placeholder = regexp.MustCompile(`(?i)^(?:bearer |basic )?(?:` + strings.Join([]string{
		`(?:an? )?(?:(?:optional|required) )?` + typeWord +
			`(?: (?:value|param|parameter|field|input|type|of ` + typeWord + `s?))?` +
			`(?:\[\]|\?|,? (?:optional|required)\b.*| *[(|<].*| +- .*|: .*)?`,
		`.+ \((?:` + typeWord + `|optional|required)(?:[,;] [^()]*)?\)\.?`,
		`example|(?:example|sample|some)[-_ ](?:value|string)|(?:your |the )?search (?:query|terms?|keywords?|string)`,
		`<[^<>/]+>`, `\$?\{\{? *[\w .-]+\}\}?`, `\[[a-z][\w -]*\]`, `(?::|%3A)[a-z_][\w-]*`, `%7B[\w-]+%7D`,
		`(?:0x|sk[-_])?your[-_]\S+`, `0xyour\w+`, `your (?:\w+ ){0,3}(?:key|token|address|id|here)`, `\S+[-_]here`,
		`(?:0x|sk[-_])?x{3,}`, `(?:0x\w*|sk[-_]\w*|eyJ\w*|\S*[/,])?(?:\.\.\.|…)\w*`, `\w+(?:\.\.\.|…)\w+`,
		`https?://\S*[/=](?:<[^<>]+>|\{\w+\})\S*`, `placeholder|changeme|replace[-_ ]me`,
	}, "|") + `)$`)
	prose = regexp.MustCompile(`(?i)\b(?:required|optional|e\.g|defaults?|comma[- ]separated)\b|^(?:the|an?) .*\b(?:to|of|for)\b|` +
		` (?:name|address|id|code|symbol|url|query|text|number|string|term|key|hash)$|` +
		` to (?:search|look|fetch|check|analy[sz]e|translate|summari[sz]e)\b|` +
		`\b(?:options|examples?|format): |\b(?:must be|one of|number of|list of)\b|^\w+(?: ?\| ?\w+)+$|^\w+ (?:of|for) the\b|^whether `)
	// lastWord finds the noun in a name such as walletAddress or port_code.
	lastWord = regexp.MustCompile(`[A-Z]?[a-z]+$`)

	types               = []string{"string", "number", "integer", "boolean", "object", "array"}
	descriptionKeywords = []string{
		"type", "required", "description", "title", "default", "example", "examples", "enum", "const", "format", "pattern", "nullable",
		"optional",
		"minimum", "maximum", "minLength", "maxLength", "items", "minItems", "maxItems", "properties", "additionalProperties",
		"min", "max", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems", "options",
	}
)

// maxPlaceholderBytes spares long values the search.
const maxPlaceholderBytes = 500

// holds reports whether a value, or one within it, passes a test.
func holds(name string, v loose.Value, depth int, test func(name string, v loose.Value, depth int) bool) bool {
	if depth > maxDepth {
		return false
	}
	for key, member := range v.Members() {
		if holds(key, member, depth+1, test) {
			return true
		}
	}
	for item := range v.Items() {
		if holds(name, item, depth+1, test) {
			return true
		}
	}
	return test(name, v, depth)
}

// holdsPlaceholder reports whether a value, or one within it, only stands for a value.
func holdsPlaceholder(name string, v loose.Value) bool {
	return holds(name, v, 0, func(name string, v loose.Value, depth int) bool {
		text := strings.TrimSpace(v.Text())
		// Under "type", the name of a type is meant as it is written.
		meant := name == "type" && depth > 0 && slices.Contains(types, text)
		return !meant && len(text) <= maxPlaceholderBytes && placeholder.MatchString(text)
	})
}

// holdsProse reports whether a value, or one within it, describes its field, as "City name" does.
func holdsProse(name string, v loose.Value) bool {
	return holds(name, v, 0, func(name string, v loose.Value, _ int) bool {
		if len(v.Text()) > maxPlaceholderBytes {
			return false
		}
		words := strings.Fields(strings.ToLower(v.Text()))
		named := slices.Contains(words, strings.ToLower(name)) || slices.Contains(words, strings.ToLower(lastWord.FindString(name)))
		return prose.MatchString(v.Text()) || len(words) > 1 && named || isDescription(v, false)
	})
}

func saysOptional(v loose.Value) bool {
	return strings.Contains(strings.ToLower(v.Text()), "optional") || strings.HasSuffix(v.Text(), "?")
}

// isDescription reports whether v is a field's schema, standing where its value
// should. Where descriptions are expected, it takes less to tell one.
func isDescription(v loose.Value, expected bool) bool {
	if expected && (v.Get("description").IsText() || v.Get("required").IsBool() || slices.Contains(types, v.Get("type").Text())) {
		return true
	}
	for key := range v.Members() {
		if !slices.Contains(descriptionKeywords, key) {
			return false
		}
	}
	kind := v.Get("type")
	return slices.Contains(types, kind.Text()) || !kind.Present() && (v.Get("required").IsBool() || v.Get("enum").IsList())
}

// isObjectSchema reports whether v is the schema of all the fields.
func isObjectSchema(v loose.Value) bool {
	return v.Get("properties").IsObject() && (v.Get("type").Text() == "object" || v.Get("required").IsList())
}
