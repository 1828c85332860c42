package look

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/base/text"
)

var funcs = template.FuncMap{
	"version": func() string { return version },
	// Escaping stops markup, but not characters that hide or reorder what follows them.
	"text":     text.Safe,
	"number":   Number,
	"count":    Count,
	"span":     Span,
	"moment":   func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
	"day":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
	"percent":  Percent,
	"network":  Network,
	"sentence": Sentence,
}

// Number writes a count with commas.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count writes a count with its noun, which must take a plain plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Span writes a length of time in the one unit that suits it.
func Span(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return Count(int(max(d, 0).Seconds()), "second")
	case d < 2*time.Hour:
		return Count(int(d.Minutes()), "minute")
	case d < 48*time.Hour:
		return Count(int(d.Hours()), "hour")
	}
	return Count(int(d.Hours()/24), "day")
}

// Percent writes a share as an SVG length, held between 0% and 100%.
func Percent(share float64) string {
	if math.IsNaN(share) {
		share = 0
	}
	return fmt.Sprintf("%.2f%%", 100*min(max(share, 0), 1))
}

// Network names a network for a person.
func Network(id string) string {
	rail, known := rails.Find(id)
	if !known {
		return id
	}
	words := strings.Split(rail.Name, "-")
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, " ")
}

// Sentence gives a phrase a full stop and, unless it begins with a name such as rpc.base, a capital.
func Sentence(phrase string) string {
	phrase = strings.TrimSuffix(phrase, ".") + "."
	if word, _, _ := strings.Cut(phrase[:len(phrase)-1], " "); strings.ContainsAny(word, "._") {
		return phrase
	}
	first, size := utf8.DecodeRuneInString(phrase)
	return string(unicode.ToUpper(first)) + phrase[size:]
}
