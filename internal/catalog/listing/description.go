package listing

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	maxDescriptionRunes = 1000
	maxTags             = 10
	maxTagRunes         = 40
)

func nameOf(candidates ...loose.Value) string { return firstText(maxNameRunes, candidates) }

func descriptionOf(candidates ...loose.Value) string {
	return firstText(maxDescriptionRunes, candidates)
}

// tagsOf gathers the tags and keywords in these places. Each may be a list, or one text with commas.
func tagsOf(places ...loose.Value) (tags []string) {
	for _, place := range places {
		for _, key := range []string{"tags", "keywords"} {
			value := place.Get(key)
			tags = addTags(tags, value.Text())
			for item := range value.Items() {
				tags = addTags(tags, item.Text())
			}
		}
	}
	return tags
}

// addTags adds the new tags in a text, in lower case, while there is room.
func addTags(tags []string, text string) []string {
	for written := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		if len(tags) == maxTags {
			break
		}
		if tag := line(strings.ToLower(written), maxTagRunes); tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}
