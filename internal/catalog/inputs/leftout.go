package inputs

import (
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// LeftOut reports whether the seller's terms describe a request field, required
// or not, that this input does not send. A field counts as sent in any part of
// the request, since sellers often describe one in the wrong part.
func LeftOut(r terms.Reading, address capability.Address, in capability.Input) bool {
	sent := sentFields(address, in)
	for _, d := range descriptions(r, address) {
		b := builder{refs: d.Refs, budget: maxWork}
		d = b.rearrange(d, address)
		headers := slices.DeleteFunc(b.fieldNames(d.Headers), isReservedHeader)
		if slices.ContainsFunc(headers, func(name string) bool { return !sent[strings.ToLower(name)] }) {
			return true
		}
		for _, name := range slices.Concat(b.fieldNames(d.Query), b.fieldNames(d.Body)) {
			// The pathParams of a URL with no parameters name the segments that it has.
			if !sent[name] && !d.Path.Example.Get(name).IsText() {
				return true
			}
		}
	}
	return false
}

// sentFields names the fields of a request. Headers are in lower case.
func sentFields(address capability.Address, in capability.Input) map[string]bool {
	sent := map[string]bool{}
	for name := range in.Path {
		sent[name] = true
	}
	contentType := in.ContentType
	for name, value := range in.Headers {
		sent[strings.ToLower(name)] = true
		if strings.EqualFold(name, "content-type") {
			contentType = value
		}
	}
	for name := range loose.Parse([]byte(in.Body)).Members() {
		sent[name] = true
	}
	target, _ := address.Expand(in)
	_, query, _ := strings.Cut(target, "?")
	switch mediaType, params, _ := mime.ParseMediaType(contentType); mediaType {
	case Form:
		query += "&" + in.Body
	case Multipart:
		parts := multipart.NewReader(strings.NewReader(in.Body), params["boundary"])
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			sent[part.FormName()] = true
		}
	}
	values, _ := url.ParseQuery(query) // what can't be read is not sent as a field
	for name := range values {
		sent[name] = true
	}
	return sent
}
