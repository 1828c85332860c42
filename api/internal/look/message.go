package look

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// shownBytes is how much of a head, or of a body, a page holds.
const shownBytes = 16 << 10

// Message is a request or a response, fit to be shown.
type Message struct {
	Title string
	// Hash leads to the exact bytes, if they are served on their own.
	Hash       string
	Head, Body string
	// Terms is a 402's header, decoded.
	Terms string
	// Notes say how what is shown differs from the bytes.
	Notes []string
}

// ShowMessage prepares stored bytes for the frame's "message" template.
func ShowMessage(title, hash string, stored []byte) Message {
	m := Message{Title: title, Hash: hash}
	if len(stored) == 0 {
		m.Notes = []string{"There was none."}
		return m
	}
	head, body, _ := bytes.Cut(stored, []byte("\r\n\r\n"))
	if reply, err := transcript.ParseResponse(stored); err == nil {
		head, body = bytes.TrimRight(stored[:len(stored)-len(reply.Body)], "\r\n"), reply.Body
		if decoded, err := reply.Decoded(); err == nil && !bytes.Equal(decoded, body) {
			body, m.Notes = decoded, append(m.Notes, "The body is shown decompressed.")
		}
		// Indenting can multiply deeply nested JSON, so only a header of ordinary size is tried.
		var terms bytes.Buffer
		if raw, err := base64.StdEncoding.DecodeString(reply.Header.Get("Payment-Required")); err == nil && len(raw) <= shownBytes &&
			bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) < 500 && json.Indent(&terms, raw, "", "  ") == nil {
			m.Terms = m.excerpt("terms", terms.Bytes())
		}
	}
	m.Head = m.excerpt("head", head)
	m.Body = m.excerpt("body", body)
	return m
}

// excerpt keeps lines and tabs, and spells out every other byte that is not plain text.
func (m *Message) excerpt(part string, data []byte) string {
	if len(data) > shownBytes {
		note := fmt.Sprintf("Only the first %s of the %s's %s bytes are shown.", Number(shownBytes), part, Number(len(data)))
		m.Notes = append(m.Notes, note)
		data = data[:shownBytes]
	}
	var out strings.Builder
	for rest := strings.ReplaceAll(string(data), "\r\n", "\n"); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, rest[0])
		case r == '\n', r == '\t':
			out.WriteRune(r)
		default:
			out.WriteString(text.Safe(rest[:size]))
		}
		rest = rest[size:]
	}
	return out.String()
}
