package answer

import (
	"bytes"
	"slices"

	"github.com/teppi/teppi/internal/rules/loose"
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

// keepAlives are the names and types of events that only keep a connection open, or mark its ends.
var keepAlives = wordsOf(`ping pong heartbeat keepalive noop connected open start done end close`)

// contentEvents returns the events that carry something.
func (o Output) contentEvents() []event {
	return slices.DeleteFunc(slices.Clone(o.events), func(e event) bool {
		data := loose.Parse(e.data)
		if !data.IsObject() {
			// A stream of text may have any word as a token, so only the plainest signs count.
			return isPing(e.name) || isPing(string(e.data))
		}
		f := fieldsOf(data)
		if isPing(f["type"].Text()) {
			return true
		}
		if fold(e.name) == "done" && !blank(f["message"]) {
			return false
		}
		for name, value := range f {
			if !framingNames[name] && !keepAlives[name] && name != "event" && !blank(value) {
				return isPing(e.name)
			}
		}
		return data.Empty() || keepAlives[fold(e.name)] || keepAlives[f.word("type")] || keepAlives[f.word("event")] ||
			keepAlives[f.word("status")] || f["ping"].Present() || f["heartbeat"].Present() || f["keepalive"].Present()
	})
}

func isPing(word string) bool {
	return len(word) < 16 && slices.Contains([]string{"ping", "heartbeat", "keepalive"}, fold(word))
}

// IsHollow reports whether the output is a stream with nothing but keep-alives in it.
func (o Output) IsHollow() bool { return o.events != nil && len(o.contentEvents()) == 0 }

func keep(events []event, e event) []event {
	return append(events[:min(len(events), maxEvents-1)], e)
}

// splitEvents reads server-sent events. The last one counts without its blank
// line, unless the stream was still open.
func splitEvents(body []byte, open bool) []event {
	var events []event
	var current event
	finish := func() {
		current.data = bytes.TrimSpace(current.data)
		if len(current.data) > 0 && string(current.data) != "[DONE]" {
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
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			events = keep(events, event{data: line})
		}
	}
	return events
}
