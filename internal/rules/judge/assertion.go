package judge

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

const (
	// mostAhead keeps a date in the future from passing as fresh. It allows for a day-long job and a time zone.
	mostAhead = 48 * time.Hour
	// firstMilliseconds is where Unix times are read as milliseconds. As seconds it is the year 5138.
	firstMilliseconds = 1e11
)

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateTime, time.DateOnly, time.RFC1123}

// Assertion is something that the operator expects of an answer.
type Assertion struct {
	// Pointer is a JSON pointer (RFC 6901) to a value that must exist. Empty, it
	// is the whole answer.
	Pointer string `json:"pointer,omitempty"`
	// Equals is the JSON that the value must equal.
	Equals json.RawMessage `json:"equals,omitempty"`
	// Contains is text that the value must contain.
	Contains string `json:"contains,omitempty"`
	// Schema is a JSON Schema that the value must fit.
	Schema json.RawMessage `json:"schema,omitempty"`
	// MaxAgeSeconds says that the value is a timestamp, at most this long before the probe.
	MaxAgeSeconds int64 `json:"max_age_seconds,omitempty"`
}

// brokenBy names the assertion's field that the output does not meet, or returns "".
func (a Assertion) brokenBy(out answer.Output, now time.Time) string {
	values := out.At(a.Pointer)
	switch {
	case len(values) == 0:
		return "pointer"
	case !out.Meets(a.Pointer, a.Equals, ""):
		return "equals"
	case !out.Meets(a.Pointer, a.Equals, a.Contains):
		return "contains"
	case a.Schema != nil && !slices.ContainsFunc(values, a.fitsSchema):
		return "schema"
	case a.MaxAgeSeconds > 0 && !slices.ContainsFunc(values, func(value json.RawMessage) bool { return a.isFresh(value, now) }):
		return "max_age_seconds"
	}
	return ""
}

// fitsSchema is false only when that is certain. The operator's schema was checked when it was added.
func (a Assertion) fitsSchema(value json.RawMessage) bool {
	schema, err := terms.Current.CompileAnySchema(a.Schema)
	if err != nil {
		return true
	}
	_, invalid := schema.Validate(value).(*terms.InvalidError) //nolint:errorlint // Validate does not wrap this error.
	return !invalid
}

func (a Assertion) isFresh(value json.RawMessage, now time.Time) bool {
	at, ok := readTime(loose.Parse(value).String())
	return ok && now.Unix()-at.Unix() <= a.MaxAgeSeconds && at.Sub(now) <= mostAhead
}

// readTime takes a time with no zone as UTC.
func readTime(text string) (time.Time, bool) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 && number < firstMilliseconds*1e3 {
		if number >= firstMilliseconds {
			number /= 1e3
		}
		return time.Unix(int64(number), 0), true
	}
	for _, layout := range timeLayouts {
		if at, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
