package answer

import (
	"encoding/json"
	"slices"
	"strings"
)

// This file is frozen. It holds the readings that only verifier version 2026.12.1 uses.

const firstEnvelopeBytes = 64 << 10

var (
	firstErrorFields = strings.Fields(`error errors errorcode errormessage errortype errordescription message msg code status
		statuscode success ok detail details reason description type title hint help docs documentation documentationurl
		timestamp time path method id requestid traceid jsonrpc retry retryable retryafter stack meta`)
	firstNothing     = []string{"", "null", "false", `""`, "0", "[]", "{}", `"none"`, `"ok"`}
	firstUnfinished  = strings.Fields(`pending queued processing running inprogress accepted submitted started starting waiting`)
	firstPunctuation = strings.NewReplacer("_", "", "-", "", " ", "")
)

// envelope is the top level of a JSON object, with its names in lower case and
// without underscores, hyphens or spaces.
type envelope map[string]string

func readEnvelope(document []byte, fold func(string) string) envelope {
	var fields map[string]json.RawMessage
	if len(document) > firstEnvelopeBytes || json.Unmarshal(document, &fields) != nil {
		return nil
	}
	e := envelope{}
	for name, value := range fields {
		name = firstPunctuation.Replace(strings.ToLower(name))
		// Two spellings of one name must not make the result depend on map order.
		e[name] = max(e[name], fold(string(value)))
	}
	return e
}

func (e envelope) has(name string) bool { return !slices.Contains(firstNothing, e[name]) }

// FirstIsError reports whether the output is an error and nothing else. A result
// that reports on some other failure, such as a simulation's, is not.
func (o Output) FirstIsError() bool {
	document := o.body
	if len(o.events) > 0 {
		last := o.events[len(o.events)-1]
		if last.name == "error" {
			return true
		}
		document = last.data
	}
	e := readEnvelope(document, strings.ToLower)
	for name := range e {
		// A false or a zero is a result too, as in {"valid": false, "error": "bad checksum"}.
		if !slices.Contains(firstErrorFields, name) && e[name] != "null" {
			return false
		}
	}
	return e.has("error") || e.has("errors") || e["success"] == "false" || e["status"] == `"error"`
}

// FirstIsPending reports whether the answer to a poll says that the work is not done.
func (o Output) FirstIsPending() bool {
	e := readEnvelope(o.body, func(s string) string { return firstPunctuation.Replace(strings.ToLower(strings.Trim(s, `"`))) })
	return slices.Contains(firstUnfinished, e["status"]) || slices.Contains(firstUnfinished, e["state"])
}
