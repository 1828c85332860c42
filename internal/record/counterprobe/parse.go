package counterprobe

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/gowebpki/jcs"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/rules/judge"
)

// maxEntryBytes keeps a page of the list small.
const maxEntryBytes = 64 << 10

// filing is a well-formed counter-probe.
type filing struct {
	canonical     []byte
	hash, answers string
	capabilityID  string
}

func parse(body []byte) (f filing, err error) {
	body = text.TrimBOM(body)
	if !json.Valid(body) || !utf8.Valid(body) {
		return f, refuse(Invalid, "the body is not JSON in UTF-8")
	}
	if f.canonical, err = jcs.Transform(body); err != nil {
		return f, refuse(Invalid, "the body has no RFC 8785 form: %.200s", err)
	}
	var sent logdoc.Filing
	decoder := json.NewDecoder(bytes.NewReader(f.canonical))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&sent); err != nil {
		return f, refuse(Invalid, "a filing is {answers, entry, request, response}, the last two in standard base64: %.200s", cause(err))
	}
	if len(f.canonical) > logdoc.MaxFilingBytes || len(sent.Entry) > maxEntryBytes {
		return f, refuse(TooLarge, "a filing may be %d bytes, and its entry %d", logdoc.MaxFilingBytes, maxEntryBytes)
	}
	var ok bool
	if f.answers, ok = digest.Parse(sent.Answers); !ok {
		return f, refuse(Invalid, "answers: %s", NotAHash)
	}
	var entry judge.Entry
	switch err := json.Unmarshal(sent.Entry, &entry); {
	case len(sent.Entry) == 0:
		return f, refuse(Invalid, "entry: it is missing")
	case err != nil:
		return f, refuse(Invalid, "entry: %.200s", cause(err))
	case entry.Schema != judge.EntrySchema:
		return f, refuse(Invalid, "entry: its schema must be %q", judge.EntrySchema)
	case len(sent.Request) == 0:
		return f, refuse(Invalid, "request: it is missing, and an answer needs its transcript")
	}
	f.hash, f.capabilityID = digest.Of(f.canonical), entry.CapabilityID
	return f, nil
}

func cause(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return wrong.Field + " cannot be a JSON " + wrong.Value
	}
	return err.Error()
}
