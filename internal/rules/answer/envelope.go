package answer

import (
	"encoding/json"
	"slices"
	"strings"
)

// maxEnvelopeBytes is more than any error or job status needs.
const maxEnvelopeBytes = 64 << 10

var (
	// The fields of an error, as opposed to the fields of a result.
	errorFields = strings.Fields(`error errors errorcode errormessage errortype errordescription message msg code status
		statuscode success ok detail details reason description type title hint help docs documentation documentationurl
		timestamp time path method id requestid traceid jsonrpc retry retryable retryafter stack meta`)
	nothing     = []string{"", "null", "false", `""`, "0", "[]", "{}", `"none"`, `"ok"`}
	unfinished  = strings.Fields(`pending queued processing running inprogress accepted submitted started starting waiting`)
	pollFields  = strings.Fields(`statusurl pollurl pollingurl poll resulturl joburl checkurl location url href`)
	punctuation = strings.NewReplacer("_", "", "-", "", " ", "")
)

// envelope is the top level of a JSON object, with its names in lower case and
// without punctuation.
type envelope map[string]string

func readEnvelope(document []byte, fold func(string) string) envelope {
	var fields map[string]json.RawMessage
	if len(document) > maxEnvelopeBytes || json.Unmarshal(document, &fields) != nil {
		return nil
	}
	e := envelope{}
	for name, value := range fields {
		name = punctuation.Replace(strings.ToLower(name))
		// Two spellings of one name must not make the result depend on map order.
		e[name] = max(e[name], fold(string(value)))
	}
	return e
}

func (e envelope) has(name string) bool { return !slices.Contains(nothing, e[name]) }

// IsError reports whether the output is an error and nothing else. A result
// that reports on some other failure, such as a simulation's, is not.
func (o Output) IsError() bool {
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
		if !slices.Contains(errorFields, name) && e[name] != "null" {
			return false
		}
	}
	return e.has("error") || e.has("errors") || e["success"] == "false" || e["status"] == `"error"`
}

// Pending reports whether the answer to a poll says that the work is not done.
func (o Output) Pending() bool {
	e := readEnvelope(o.body, func(s string) string { return punctuation.Replace(strings.ToLower(strings.Trim(s, `"`))) })
	return slices.Contains(unfinished, e["status"]) || slices.Contains(unfinished, e["state"])
}

// PollURL returns the address that the body of a 202 says to poll, or "".
func (o Output) PollURL() string {
	e := readEnvelope(o.body, strings.TrimSpace)
	for _, name := range pollFields {
		var address string
		if json.Unmarshal([]byte(e[name]), &address) == nil && address != "" {
			return address
		}
	}
	return ""
}
