package answer

import (
	"bytes"

	"github.com/teppi/teppi/internal/rules/transcript"
)

const (
	eventStream = "text/event-stream"
	// maxEvents bounds memory. Past it, the newest event replaces the one before.
	maxEvents = 100_000
)

type event struct {
	name string
	data []byte
}

// HasEvents reports whether the response is an event stream that has delivered
// at least one whole event. A feed need not end to have delivered.
func HasEvents(r transcript.Response) bool {
	if r.MediaType() != eventStream {
		return false
	}
	_, err := Read(r, true)
	return err == nil
}

func keep(events []event, e event) []event {
	return append(events[:min(len(events), maxEvents-1)], e)
}

// splitEvents reads server-sent events. The last one counts without its blank
// line, unless the stream was still open.
func splitEvents(body []byte, open bool) []event {
	var events []event
	var current event
	finish := func() {
		if current.data = bytes.TrimSpace(current.data); len(current.data) > 0 && string(current.data) != "[DONE]" {
			events = keep(events, current)
		}
		current = event{}
	}
	for line := range bytes.Lines(body) {
		line = bytes.TrimRight(line, "\r\n")
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0:
			finish()
		case string(field) == "event":
			current.name = string(value)
		case string(field) == "data":
			current.data = append(append(current.data, value...), '\n')
		}
	}
	if !open {
		finish()
	}
	return events
}

func splitLines(body []byte) []event {
	var events []event
	for line := range bytes.Lines(body) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			events = keep(events, event{data: line})
		}
	}
	return events
}
