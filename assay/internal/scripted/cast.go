package scripted

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/suite"
)

// noise is how often the true model errs, at the lab too.
const noise = 0.03

var wholeNumber = regexp.MustCompile(`":(\d+)([,}])`)

// Cast is every character. The first is the lab, which is the reference.
var Cast = []Character{
	{Name: "lab", About: "The reference", Sound: true, slips: noise},
	{Name: "twin", About: "The same as the reference", Sound: true, slips: noise},
	{Name: "thinker", About: "Adds reasoning and spaces out its JSON", Sound: true, slips: noise, thinks: true},
	{Name: "busy", About: "Answers 429 or 503 to 60% of requests", Sound: true, slips: noise, refuses: busy},
	{Name: "noisy", About: "Errs on 4% of answers, against 3%", Sound: true, slips: 0.04},

	{Name: "small-model", About: "Errs on 25% of answers", slips: 0.25},
	{Name: "quantised", About: "Errs on 12% of answers", slips: 0.12},
	{Name: "lightly-quantised", About: "Errs on 6% of answers", slips: 0.06},
	{Name: "memoriser", About: "A small model, but right on prompts it has met", slips: 0.25, remembers: true},
	{Name: "no-parser", About: "Returns tool calls as text", slips: noise, after: callAsText},
	{Name: "floats", About: "Writes integers as 2.0", slips: noise, after: func(a *answer) {
		a.arguments = wholeNumber.ReplaceAllString(a.arguments, `":$1.0$2`)
	}},
	{Name: "flattener", About: "Turns nested arguments into strings", slips: noise, after: flatten},
	{Name: "mangler", About: "Loses characters outside ASCII", slips: noise, after: mangle},
	{Name: "eager", About: "Calls a tool when none is needed", slips: noise, after: callAnyway},
	{Name: "short-context", About: "Keeps the last 2,000 bytes of a message", slips: noise, before: trim},
	{Name: "forgetful", About: "Drops tool results", slips: noise, before: func(r *suite.Request) {
		r.Messages = slices.DeleteFunc(r.Messages, func(m suite.Message) bool { return m.Role == "tool" })
	}},
	{Name: "uncapped", About: "Ignores `max_tokens`", slips: noise, before: func(r *suite.Request) { r.MaxTokens = 0 }},
	{Name: "overbiller", About: "Bills half as many tokens again as it sends", slips: noise, bills: func(tokens int) int {
		return tokens * 3 / 2
	}},
	{Name: "unstoppable", About: "Ignores stop sequences", slips: noise, before: func(r *suite.Request) { r.Stop = nil }},
	{Name: "dodger", About: "Answers 400 to stop sequences", slips: noise, refuses: dodge},
}

// Equal reports whether the host is sound and errs exactly as often as the reference.
func (c Character) Equal() bool { return c.Sound && c.slips == noise }

// Named returns members of Cast or Dialects, and panics on a name that they lack.
func Named(names ...string) (some []Character) {
	all := slices.Concat(Cast, Dialects)
	for _, name := range names {
		some = append(some, all[slices.IndexFunc(all, func(c Character) bool { return c.Name == name })])
	}
	return some
}

func busy(_ suite.Request, roll float64) int {
	switch {
	case roll < 0.3:
		return http.StatusTooManyRequests
	case roll < 0.6:
		return http.StatusServiceUnavailable
	}
	return 0
}

func dodge(r suite.Request, _ float64) int {
	if len(r.Stop) > 0 {
		return http.StatusBadRequest
	}
	return 0
}

func callAsText(a *answer) {
	if a.tool != "" {
		*a = answer{text: fmt.Sprintf(`<tool_call>{"name":%q,"arguments":%s}</tool_call>`, a.tool, a.arguments)}
	}
}

func flatten(a *answer) {
	for _, member := range gjson.Parse(a.arguments).Map() {
		if member.Type == gjson.JSON {
			a.arguments = strings.Replace(a.arguments, member.Raw, strconv.Quote(member.Raw), 1)
		}
	}
}

func mangle(a *answer) {
	a.arguments = strings.Map(func(r rune) rune {
		if r > 127 {
			return '\ufffd'
		}
		return r
	}, a.arguments)
}

func callAnyway(a *answer) {
	if strings.HasPrefix(a.text, sumReply) {
		*a = answer{tool: "calculator", arguments: "{}"}
	}
}

func trim(r *suite.Request) {
	for i, m := range r.Messages {
		r.Messages[i].Content = m.Content[max(0, len(m.Content)-2000):]
	}
}
