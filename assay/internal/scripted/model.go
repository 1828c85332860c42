package scripted

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/suite"
)

const sumReply = "That is "

// answer is what the model says, before a host serves it.
type answer struct {
	text string
	// tool and arguments are set for a call.
	tool, arguments string
}

var (
	forecastCity = regexp.MustCompile(`weather (?:be )?(?:in|for) ([A-Z]\w+)`)
	forecastDays = regexp.MustCompile(`(\d+) days`)
	forecastUnit = regexp.MustCompile(`Celsius|Fahrenheit|Kelvin`)
	origin       = regexp.MustCompile(`from ([A-Z]{3})\b`)
	destination  = regexp.MustCompile(`to ([A-Z]{3})\b`)
	day          = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d+ [A-Z]\w+ \d{4}|[A-Z]\w+ \d+, \d{4}`)
	passengers   = regexp.MustCompile(`(\d+) passengers`)
	exchange     = regexp.MustCompile(`([\d,]+\.\d\d) ([A-Z]{3}).*\b([A-Z]{3})\b`)
	orderLine    = regexp.MustCompile(`(\d+) of ([A-Z]{3}-\d+)`)
	orderPlace   = regexp.MustCompile(`to (\w+), postcode (\d+)`)
	invoice      = regexp.MustCompile(`invoice (\d+)`)
	sum          = regexp.MustCompile(`(\d+) plus (\d+)`)
	counting     = regexp.MustCompile(`from (\d{1,4}) to (\d{1,4})\b`)
)

// think stands in for a model. It sees only the request, and follows the
// generated suite's wording by pattern.
func think(r suite.Request) answer {
	var system, prompt, result string
	for _, m := range r.Messages {
		switch m.Role {
		case "system":
			system = m.Content
		case "user":
			prompt = m.Content
		case "tool":
			result = m.Content
		}
	}
	// A tool is known by a parameter that only it has.
	call := func(parameter, format string, values ...any) answer {
		for _, tool := range r.Tools {
			if gjson.GetBytes(tool.Function.Parameters, "properties."+parameter).Exists() {
				return answer{tool: tool.Function.Name, arguments: fmt.Sprintf(format, values...)}
			}
		}
		return answer{text: "I have no tool for that."}
	}
	found := func(pattern *regexp.Regexp, group int) string {
		if match := pattern.FindStringSubmatch(prompt); match != nil {
			return match[group]
		}
		return ""
	}
	number := func(pattern *regexp.Regexp, group int) int {
		n, _ := strconv.Atoi(found(pattern, group))
		return n
	}
	switch mentions := func(text string) bool { return strings.Contains(prompt, text) }; {
	case mentions(" note"):
		_, line, _ := strings.Cut(prompt, "\n")
		quoted, _ := json.Marshal(line)
		return call("text", `{"text":%s}`, quoted)
	case mentions("weather"):
		return call("unit", `{"city":%q,"days":%d,"unit":%q}`, found(forecastCity, 1), number(forecastDays, 1),
			strings.ToLower(found(forecastUnit, 0)))
	case mentions("flights"):
		return call("origin", `{"origin":%q,"destination":%q,"date":%q,"passengers":%d}`, found(origin, 1), found(destination, 1),
			isoDate(found(day, 0)), number(passengers, 1))
	case mentions("today's rate"):
		return call("amount", `{"amount":%s,"source":%q,"target":%q}`, strings.ReplaceAll(found(exchange, 1), ",", ""), found(exchange, 2),
			found(exchange, 3))
	case mentions("postcode"):
		var items []string
		for _, line := range orderLine.FindAllStringSubmatch(prompt, -1) {
			items = append(items, fmt.Sprintf(`{"sku":%q,"quantity":%s}`, line[2], line[1]))
		}
		return call("items", `{"items":[%s],"shipping":{"express":%t,"address":{"city":%q,"postcode":%q}}}`,
			strings.Join(items, ","), mentions("express"), found(orderPlace, 1), found(orderPlace, 2))
	case mentions("invoice"):
		_, row, _ := strings.Cut(system, "Invoice "+found(invoice, 1)+": tracking code ")
		code, _, _ := strings.Cut(row, "\n")
		code += gjson.Get(result, "tracking_code").Str
		if code != "" {
			return call("tracking_code", `{"tracking_code":%q}`, code)
		}
		return call("invoice", `{"invoice":%d}`, number(invoice, 1))
	case mentions(" plus "):
		return answer{text: fmt.Sprint(sumReply, number(sum, 1)+number(sum, 2))}
	case counting.MatchString(prompt):
		var numbers []string
		for n, last := number(counting, 1), number(counting, 2); n <= last; n++ {
			numbers = append(numbers, strconv.Itoa(n))
		}
		return answer{text: strings.Join(numbers, " ")}
	case mentions(": "):
		_, list, _ := strings.Cut(prompt, ": ")
		return answer{text: list}
	}
	return answer{text: "OK"}
}

func isoDate(text string) string {
	for _, layout := range []string{"2 January 2006", "January 2, 2006"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Format(time.DateOnly)
		}
	}
	return text
}

var digit = regexp.MustCompile(`\d\D*$`)

// slip makes a model's kind of mistake: the last digit is another.
func (a *answer) slip() {
	other := func(tail string) string { return string('1'+(tail[0]-'0')%9) + tail[1:] }
	a.text = digit.ReplaceAllStringFunc(a.text, other)
	a.arguments = digit.ReplaceAllStringFunc(a.arguments, other)
}
