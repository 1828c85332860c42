package listing

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/teppi/teppi/internal/rules/loose"
)

// Other is the class of a capability for which nobody has named one.
const Other = "other"

const maxNameRunes, maxClassRunes = 120, 60

// vague are the tags that every seller could use.
var vague = []string{"x402", "api", "paid", "payment-required", "http", "default", "v1", "v2"}

// colour is what copying from a terminal leaves around a word.
var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Class spells a category as the catalog does: lower case, with hyphens.
func Class(category string) string {
	return strings.ReplaceAll(line(strings.ToLower(category), maxClassRunes), " ", "-")
}

// Name makes any text one short line of valid UTF-8 without control characters.
func Name(text string) string { return line(text, maxNameRunes) }

func line(text string, runes int) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || isInvisible(r):
			return -1
		}
		return r
	}, colour.ReplaceAllString(text, ""))
	kept := []rune(strings.Join(strings.Fields(text), " "))
	return strings.TrimSpace(string(kept[:min(len(kept), runes)]))
}

// isInvisible is true for what pasting leaves around a word.
func isInvisible(r rune) bool { return r == '\ufeff' || r == '\u200b' }

// classOf returns the first category in any of these places, else the first tag that says something.
func classOf(places ...loose.Value) string {
	for _, key := range []string{"class", "category", "categories", "tags"} {
		for _, place := range places {
			value := place.Get(key)
			for _, word := range slices.AppendSeq([]loose.Value{value}, value.Items()) {
				if class := Class(word.Text()); class != "" && !slices.Contains(vague, class) {
					return class
				}
			}
		}
	}
	return ""
}

// firstText returns the first of these that has any text, as one line of at most this many characters.
func firstText(runes int, candidates []loose.Value) string {
	for _, candidate := range candidates {
		if text := line(candidate.Text(), runes); text != "" {
			return text
		}
	}
	return ""
}
