// Package answer reads a seller's paid output by its media type.
//
// Its results decide entries, so whatever a released verifier version calls must keep its
// behaviour, lists of words included. A later version adds functions of its own. Where a
// body can be read two ways, the reading kinder to the seller stands.
package answer

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/transcript"
)

// ErrEmpty means that there is no output.
var ErrEmpty = errors.New("the body is empty")

// Malformed means that a body is not what its headers say that it is.
type Malformed struct {
	// Code is one of the constants below, and MediaType the one that was claimed.
	Code, MediaType string
}

// The ways in which a body can be malformed.
const (
	BadEncoding = "bad_encoding"
	BadJSON     = "bad_json"
	BadJSONLine = "bad_json_line"
	BadXML      = "bad_xml"
	TextAsMedia = "text_as_media"
	BadImage    = "bad_image"
)

func (m Malformed) Error() string { return m.Code }

// endEvents is how many events at each end of a stream are tried one by one.
const endEvents = 4

// signed are the media types whose first bytes show what they are.
var signed = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf", "application/zip"}

// Output is a decoded body.
type Output struct {
	body      []byte
	mediaType string
	// events holds the parts of a stream; it is nil for any other body.
	events []event
}

// Read decodes a response and checks that it is well formed for its media type.
// With open set, the response is a stream that had not ended.
func Read(r transcript.Response, open bool) (Output, error) {
	body, err := r.Decoded()
	mediaType := r.MediaType()
	out := Output{body: bytes.TrimPrefix(body, []byte("\xef\xbb\xbf")), mediaType: mediaType}
	switch {
	case errors.Is(err, transcript.ErrTooLarge) && !open:
		return out, err
	case err != nil && !open:
		return out, Malformed{BadEncoding, mediaType}
	case len(bytes.TrimSpace(out.body)) == 0:
		return out, ErrEmpty
	case mediaType == eventStream:
		out.events = splitEvents(out.body, open)
		if len(out.events) == 0 {
			return out, ErrEmpty
		}
	case strings.HasSuffix(mediaType, "ndjson"), strings.HasSuffix(mediaType, "jsonl"), strings.HasSuffix(mediaType, "jsonlines"):
		out.events = splitLines(out.body)
		if slices.ContainsFunc(out.events, func(e event) bool { return !json.Valid(e.data) }) {
			return out, Malformed{BadJSONLine, mediaType}
		}
	case hasSyntax(mediaType, "json") && !json.Valid(out.body):
		return out, Malformed{BadJSON, mediaType}
	case hasSyntax(mediaType, "xml") && !wellFormedXML(out.body):
		return out, Malformed{BadXML, mediaType}
	case slices.Contains(signed, mediaType) && strings.HasPrefix(http.DetectContentType(body), "text/plain"),
		slices.Contains(signed, mediaType) && strings.HasPrefix(http.DetectContentType(body), "text/html"):
		return out, Malformed{TextAsMedia, mediaType}
	}
	return out, nil
}

func hasSyntax(mediaType, syntax string) bool {
	return strings.HasSuffix(mediaType, "/"+syntax) || strings.HasSuffix(mediaType, "+"+syntax)
}

func wellFormedXML(body []byte) bool {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(body, []byte("?"))))
	// Only the structure matters here, not the character set or the entities.
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	depth, elements := 0, 0
	for {
		token, err := decoder.RawToken()
		if err != nil {
			return errors.Is(err, io.EOF) && elements > 0 && depth == 0
		}
		switch token.(type) {
		case xml.StartElement:
			depth, elements = depth+1, elements+1
		case xml.EndElement:
			depth--
		}
	}
}

// Documents lists the JSON documents that the output can be taken for. Text
// that is not JSON is a JSON string.
func (o Output) Documents() [][]byte {
	if o.events == nil {
		if json.Valid(o.body) && !hasPrefix(o.body, `{["`) {
			// Plain text such as 42 may be described as a string.
			return [][]byte{o.body, quoted(o.body)}
		}
		return [][]byte{asJSON(o.body)}
	}
	var documents, all [][]byte
	for i, e := range o.events {
		all = append(all, asJSON(e.data))
		if i < endEvents || i >= len(o.events)-endEvents {
			documents = append(documents, all[i])
		}
	}
	slices.Reverse(documents)
	return append(documents, slices.Concat([]byte("["), bytes.Join(all, []byte(",")), []byte("]")), quoted(o.body))
}

func hasPrefix(text []byte, anyOf string) bool {
	return bytes.IndexAny(bytes.TrimSpace(text), anyOf) == 0
}

func asJSON(text []byte) []byte {
	if json.Valid(text) {
		return text
	}
	return quoted(text)
}

// quoted blanks what would swell when escaped, so that a binary body stays its size.
func quoted(text []byte) []byte {
	text = bytes.Map(func(r rune) rune {
		if r == '\uFFFD' || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			return '?'
		}
		return r
	}, text)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(text)) // a string always encodes
	return out.Bytes()
}

// Fingerprint is the first 16 hex digits of the decoded body's SHA-256.
func (o Output) Fingerprint() string {
	sum := sha256.Sum256(o.body)
	return hex.EncodeToString(sum[:8])
}
