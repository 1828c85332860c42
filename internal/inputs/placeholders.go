package inputs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

var (
	placeholder = regexp.MustCompile(`(?i)^(?:bearer |basic )?(?:` + strings.Join([]string{
		`(?:string|number|integer|boolean|object|array)(?:\[\]|\?| *[(|].*| +- .*|: .*)?`,
		`<[^<>/]+>`, `\$?\{\{? *[\w .-]+\}\}?`, `\[[a-z][\w -]*\]`, `(?::|%3A)[a-z_][\w-]*`, `%7B[\w-]+%7D`,
		`(?:0x|sk[-_])?your[-_]\S+`, `0xyour\w+`, `your (?:\w+ ){0,3}(?:key|token|address|id|here)`, `\S+[-_]here`,
		`(?:0x|sk[-_])?x{3,}`, `(?:0x\w*|sk[-_]\w*|eyJ\w*|\S*[/,])?(?:\.\.\.|…)\w*`, `\w+(?:\.\.\.|…)\w+`,
		`https?://\S*[/=](?:<[^<>]+>|\{\w+\})\S*`, `placeholder|changeme|replace[-_ ]me`,
	}, "|") + `)$`)
	prose = regexp.MustCompile(`(?i)\b(?:required|optional|e\.g|defaults?|comma[- ]separated)\b|^(?:the|an?) .*\b(?:to|of|for)\b|` +
		` (?:name|address|id|code|symbol|url|query|text|number|string|term|key|hash)$| to (?:search|look|fetch|check|analy[sz]e|translate|summari[sz]e)\b`)

	types               = []string{"string", "number", "integer", "boolean", "object", "array"}
	descriptionKeywords = []string{
		"type", "required", "description", "title", "default", "example", "examples", "enum", "const", "format", "pattern", "nullable", "optional",
		"minimum", "maximum", "minLength", "maxLength", "items", "minItems", "maxItems", "properties", "additionalProperties",
	}
)

// maxPlaceholderBytes spares long values the search.
const maxPlaceholderBytes = 500

// holdsPlaceholder reports whether a value, or one within it, only stands for a value.
func holdsPlaceholder(name string, v loose.Value, depth int) bool {
	if text := strings.TrimSpace(v.Text()); v.IsText() {
		// Under "type", the name of a type is meant as it is written.
		return len(text) <= maxPlaceholderBytes && placeholder.MatchString(text) && (name != "type" || depth == 0 || !slices.Contains(types, text))
	}
	if depth > maxDepth {
		return false
	}
	for key, member := range v.Members() {
		if holdsPlaceholder(key, member, depth+1) {
			return true
		}
	}
	for item := range v.Items() {
		if holdsPlaceholder(name, item, depth+1) {
			return true
		}
	}
	return false
}

// readsAsProse reports whether text describes the field, as "City name" does.
func readsAsProse(name, text string) bool {
	words := strings.Fields(strings.ToLower(text))
	return len(text) <= maxPlaceholderBytes && (prose.MatchString(text) || len(words) > 1 && slices.Contains(words, strings.ToLower(name)))
}

func saysOptional(v loose.Value) bool {
	return strings.Contains(strings.ToLower(v.Text()), "optional") || strings.HasSuffix(v.Text(), "?")
}

// isDescription reports whether v is a field's schema, standing where its value should.
func isDescription(v loose.Value) bool {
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
