package answer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	// maxMessageBytes is how much of one message is searched.
	maxMessageBytes = 2 << 10
	maxMessageDepth = 6
)

var (
	messageNames = wordsOf(`message msg detail details reason code hint title description issues content text`)

	saysMissing = regexp.MustCompile(`(?i)\b(?:missing|required|requires|provide|specify|supply|invalid|malformed|validation|bad request|` +
		`must (?:be|include|contain|have)|(?:cannot|can't|must not) be (?:empty|blank)|not (?:provided|specified|supplied|given)|` +
		`no \w+(?: \w+)? (?:was |were )?(?:given|provided|supplied|specified))\b`)
	saysWrong = regexp.MustCompile(`(?i)\b(?:unknown|unsupported|unrecogni[sz]ed|no such|not found|not supported|out of range|` +
		`too (?:long|short)|not (?:a )?valid)\b`)
	// The same words describe what the seller itself lacks, or what its own source sent it.
	aboutTheSeller = regexp.MustCompile(`(?i)api.?key|upstream|credential|environment|env var|unknown error`)
	mayBeTheSeller = regexp.MustCompile(`(?i)config|payment|facilitator|signature|\bresponse\b|database|provider`)
	namesInput     = regexp.MustCompile(`(?i)\b(?:param(?:eter)?s?|fields?|arguments?|query string|request body)\b`)

	camelCase = regexp.MustCompile(`([a-z])([A-Z])`)
)

// Messages returns what an error says: the texts in its error fields or, for a body that
// is not JSON, its start.
func (o Output) Messages() []string {
	body := o.body
	if events := o.contentEvents(); len(events) > 0 {
		body = events[len(events)-1].data
	}
	if len(body) > maxErrorBytes {
		return nil
	}
	document := loose.Parse(body)
	if !isContainer(document) {
		return []string{string(body[:min(len(body), maxMessageBytes)])}
	}
	return messagesIn(document, document.IsList(), 0)
}

func messagesIn(v loose.Value, inMessage bool, depth int) (texts []string) {
	if text := v.Text(); text != "" && inMessage {
		return []string{text[:min(len(text), maxMessageBytes)]}
	}
	if depth == maxMessageDepth {
		return nil
	}
	for item := range v.Items() {
		texts = append(texts, messagesIn(item, inMessage, depth+1)...)
	}
	for name, value := range v.Members() {
		texts = append(texts, messagesIn(value, inMessage || errorNames[fold(name)] || messageNames[fold(name)], depth+1)...)
	}
	return texts
}

// BlamesInput reports whether an error says that input is missing or invalid. With sentValues,
// it also counts words such as "unknown" and "not found", which can't be about an empty request.
func (o Output) BlamesInput(sentValues bool) bool {
	return slices.ContainsFunc(o.Messages(), func(text string) bool {
		text = strings.ReplaceAll(camelCase.ReplaceAllString(text, "$1 $2"), "_", " ")
		if aboutTheSeller.MatchString(text) || mayBeTheSeller.MatchString(text) && !namesInput.MatchString(text) {
			return false
		}
		return saysMissing.MatchString(text) || sentValues && saysWrong.MatchString(text)
	})
}

// IsOnlyAComplaint reports whether the output is a short message about a parameter or a
// field, which is an error even though nothing marks it as one.
func (o Output) IsOnlyAComplaint() bool {
	const longest = 300
	short := len(o.body) <= longest && !isContainer(o.document())
	marked := len(o.body) <= maxErrorBytes && (o.Job().Bare() || len(fieldsOf(o.document()).errorSigns()) > 0)
	return (short || marked) && slices.ContainsFunc(o.Messages(), namesInput.MatchString)
}
