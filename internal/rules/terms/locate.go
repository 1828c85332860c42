package terms

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	termsHeader    = "PAYMENT-REQUIRED"
	misnamedHeader = "X-Payment-Required"
)

var otherChallenge = regexp.MustCompile(`(?i)(?:^|,)\s*(L402|LSAT|Payment|MPP|Lightning|Cashu)(?:\s|,|$)`)

// locate returns the terms to use and the body's copy, either of which may be none.
func (r *Reading) locate(header http.Header, body []byte) (used, inBody envelope) {
	inHeader := r.readHeader(header, termsHeader)
	if inHeader.version == 0 {
		inHeader = r.readHeader(header, misnamedHeader)
		if inHeader.version != 0 {
			r.raise(defect(TermsMisplaced, "The terms header is named %s.", misnamedHeader))
		}
	}
	inBody = parseEnvelope(body)
	switch {
	case inHeader.version == 1 && inBody.version != 1:
		r.raise(defect(TermsMisplaced, "The v1 terms are only in a header."))
	case inHeader.version == 0 && inBody.version == 2:
		r.raise(defect(TermsMisplaced, "The v2 terms came from the body."))
	}
	if inHeader.version != 0 && inBody.version != 0 {
		r.compareCopies(inHeader, inBody)
	}
	used = inHeader
	if used.version == 0 {
		used = inBody
	}

	malformed := slices.IndexFunc(r.Defects, func(d Defect) bool { return d.Code == MalformedHeader })
	if used.version != 0 && malformed >= 0 {
		r.Defects[malformed].Blocks = BlocksNone
	} else if used.version == 0 && malformed < 0 {
		r.raise(noTerms(header, body))
	}
	return used, inBody
}

// readHeader returns the terms in the first value of the header that holds any.
func (r *Reading) readHeader(header http.Header, name string) (first envelope) {
	for _, value := range encodedValues(header, name) {
		if len(value) > maxHeaderBytes {
			r.raise(defect(OversizedHeader, "The %s header is %d bytes long.", name, len(value)))
		}
		if len(value) > maxTermsBytes {
			r.raise(defect(MalformedHeader, "The %s header is past this prober's limit of %d bytes.", name, maxTermsBytes).excused())
			continue
		}
		decoded, oddity := decodeHeader(value)
		if e := parseEnvelope(decoded); e.version == 0 {
			r.raise(defect(MalformedHeader, "The %s header %s: %s.", name, whyNoTerms(decoded), quote(value)))
		} else if first.version == 0 {
			first = e
			if oddity != "" {
				r.raise(defect(NonstandardEncoding, "The %s header is %s.", name, oddity))
			}
		}
	}
	return first
}

// headerValues matches the name in any case, as a header need not have come from net/http.
func headerValues(header http.Header, name string) (values []string) {
	for _, key := range slices.Sorted(maps.Keys(header)) {
		if strings.EqualFold(key, name) {
			values = append(values, header[key]...)
		}
	}
	return values
}

// encodedValues also parts the repeats that a proxy has joined with commas.
func encodedValues(header http.Header, name string) (values []string) {
	const mostJoined = 8
	for _, value := range headerValues(header, name) {
		parts := []string{value}
		if !strings.Contains(value, "{") {
			parts = strings.SplitN(value, ",", mostJoined)
		}
		for _, part := range parts {
			values = append(values, strings.Trim(part, " \t"))
		}
	}
	return values
}

// decodeHeader returns nil if no encoding fits, and names any but the standard one.
func decodeHeader(value string) (decoded []byte, oddity string) {
	if strings.HasPrefix(value, "{") {
		return []byte(value), "raw JSON"
	}
	for _, form := range []struct {
		*base64.Encoding
		oddity string
	}{
		{base64.StdEncoding, ""},
		{base64.RawStdEncoding, "base64 without its padding"},
		{base64.URLEncoding, "base64url"},
		{base64.RawURLEncoding, "base64url"},
	} {
		if decoded, err := form.DecodeString(value); err == nil {
			return decoded, form.oddity
		}
	}
	return nil, ""
}

func whyNoTerms(decoded []byte) string {
	switch v := loose.Parse(decoded); {
	case decoded == nil:
		return "is not base64"
	case !v.IsObject():
		return "does not hold a whole JSON object"
	default:
		return "holds an object whose x402Version is " + show(v.Get("x402Version"))
	}
}

func noTerms(header http.Header, body []byte) Defect {
	if len(body) > maxTermsBytes && bytes.HasPrefix(bytes.TrimLeft(body, "\ufeff \t\r\n"), []byte("{")) {
		return defect(NoTerms, "There is no terms header, and the body is past this prober's limit of %d bytes.", maxTermsBytes).excused()
	}
	document := loose.Parse(body)
	if sign := otherProtocol(header, document); sign != "" {
		return defect(NoTerms, "The 402 has no x402 terms, but sells over another protocol (%s).", sign).excused()
	}
	if document.IsObject() {
		return defect(NoTerms, "There is no terms header, and the body's x402Version is %s.", show(document.Get("x402Version")))
	}
	return defect(NoTerms, "There is no terms header, and the body is not a JSON object.")
}

// otherProtocol names the sign, if any, that a 402 is meant for another kind of buyer.
func otherProtocol(header http.Header, body loose.Value) string {
	if m := otherChallenge.FindStringSubmatch(strings.Join(headerValues(header, "WWW-Authenticate"), ",")); m != nil {
		return "WWW-Authenticate: " + m[1]
	}
	for _, name := range []string{"X-Cashu", "Crawler-Price"} {
		if len(headerValues(header, name)) > 0 {
			return name
		}
	}
	if body.Any("payment_request_url", "payment_request", "macaroon").IsText() {
		return "L402"
	}
	return ""
}
