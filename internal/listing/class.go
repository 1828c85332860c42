package listing

import "strings"

// Class spells a category as the catalog does: lower case, with hyphens.
func Class(category string) string {
	return strings.Join(strings.Fields(strings.ToLower(category)), "-")
}
