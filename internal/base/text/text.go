// Package text handles text that others wrote: it reads it as editors save it, and keeps it
// from steering a terminal, a page or a shell.
package text

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Safe spells out control characters, and those that reorder or hide text.
func Safe(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes text one word of a shell command that a person may paste.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// TrimBOM removes the byte order mark that some editors put at the start of a UTF-8 file.
func TrimBOM[T string | []byte](data T) T {
	const mark = "\ufeff"
	if len(data) >= len(mark) && string(data[:len(mark)]) == mark {
		return data[len(mark):]
	}
	return data
}
