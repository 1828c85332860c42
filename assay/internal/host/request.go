package host

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/text"
)

const (
	defaultMaxTokens = 1024
	// maxParams bounds the receipt's header, which holds the params twice over.
	maxParams = 64 << 10
)

// With these a client could have OpenRouter run another model than the receipt
// names, or buy extras with the owner's key.
var forbidden = []string{"models", "route", "preset", "plugins", "web_search_options"}

// members is a JSON object whose values keep their bytes. Within a tool's
// schema the order of members steers a model, so it is forwarded as it came.
type members map[string]json.RawMessage

func (m members) has(name string) bool { return m[name] != nil && string(m[name]) != "null" }

// request is a chat request that the host will forward.
type request struct {
	salt    receipt.Salt
	signed  receipt.Request
	forward members // messages and params
}

func badRequest(message string) error { return refuse(http.StatusBadRequest, message) }

func (r *request) readHeaders(header http.Header) error {
	if r.salt.UnmarshalText([]byte(header.Get(receipt.SaltHeader))) != nil {
		return badRequest("X-Assay-Salt header is required: 32 random bytes as 64 hex chars")
	}
	if values := header.Values(receipt.CosignerHeader); len(values) > 0 {
		r.signed.Cosigner = new(common.Hash)
		if len(values) > 1 || r.signed.Cosigner.UnmarshalText([]byte(values[0])) != nil || values[0] == "" {
			return badRequest("X-Assay-Cosigner must be 0x + 64 hex (keccak256(abi.encode(qx, qy)))")
		}
	}
	return nil
}

func (r *request) readBody(body []byte, tokenLimit int) (err error) {
	body = text.TrimBOM(body)
	if json.Unmarshal(body, &r.forward) != nil || !bytes.HasPrefix(r.forward["messages"], []byte("[")) {
		return badRequest("body must be a JSON object with a messages array")
	}
	if r.forward.has("stream") && string(r.forward["stream"]) != "false" {
		return badRequest("v0 is non-streaming: send stream false or omit it")
	}
	if _, err := digest.Canonical(json.RawMessage(body)); err != nil {
		return badRequest("body has no RFC 8785 form to commit to: " + err.Error())
	}
	if err := r.refuseExtras(); err != nil {
		return err
	}
	for name, value := range r.forward {
		switch {
		case name == "model" || name == "stream" || name == "provider":
			delete(r.forward, name)
		case value[0] == '-' || '0' <= value[0] && value[0] <= '9':
			// RFC 8785 rounds a seed above 2^53. What is signed is what is sent.
			if r.forward[name], err = digest.Canonical(value); err != nil {
				return err
			}
		}
	}
	if err := r.budget(tokenLimit); err != nil {
		return err
	}
	return r.commit()
}

// refuseExtras refuses what would change the model or the price.
func (r *request) refuseExtras() error {
	notAllowed := func(what string) error {
		return badRequest(what + " is not allowed: this host serves one model, as its receipts say")
	}
	for _, name := range forbidden {
		if r.forward[name] != nil {
			return notAllowed(name)
		}
	}
	// A faster tier costs more, and on OpenRouter it may be another model.
	for _, name := range []string{"service_tier", "speed"} {
		tier := gjson.ParseBytes(r.forward[name]).Str
		if r.forward.has(name) && !slices.Contains([]string{"auto", "default", "standard", "flex"}, tier) {
			return notAllowed(fmt.Sprintf("the %s %.40q", name, tier))
		}
	}
	// The upstream runs any other kind of tool itself. Some are billed, and some call other models.
	for _, tool := range gjson.ParseBytes(r.forward["tools"]).Array() {
		if kind := tool.Get("type").Str; kind != "" && !slices.Contains([]string{"function", "custom"}, kind) {
			return notAllowed(fmt.Sprintf("a tool of type %.40q", kind))
		}
	}
	return nil
}

// budget gives the request a token limit if it has none, and holds it within the host's.
func (r *request) budget(limit int) error {
	names := []string{"max_tokens", "max_completion_tokens"}
	if !r.forward.has(names[0]) && !r.forward.has(names[1]) {
		fill := defaultMaxTokens
		if limit > 0 {
			fill = min(fill, limit)
		}
		r.forward[names[0]] = json.RawMessage(strconv.Itoa(fill))
	}
	if limit == 0 {
		return nil
	}
	choices := 1
	if r.forward.has("n") && (json.Unmarshal(r.forward["n"], &choices) != nil || choices < 1) {
		return badRequest("n must be a whole number above zero")
	}
	for _, name := range names {
		var tokens int
		if r.forward.has(name) && (json.Unmarshal(r.forward[name], &tokens) != nil || tokens < 1 || tokens > limit/choices) {
			return badRequest(fmt.Sprintf("%s, times n, must be a whole number from 1 to %d on this host", name, limit))
		}
	}
	return nil
}

func (r *request) commit() (err error) {
	params := maps.Clone(r.forward)
	delete(params, "messages")
	if r.signed.Params, err = digest.Canonical(params); err != nil {
		return err
	}
	if len(r.signed.Params) > maxParams {
		return refuse(http.StatusRequestEntityTooLarge,
			fmt.Sprintf("tools and other parameters are larger than %d bytes, and would not fit in the receipt's header", maxParams))
	}
	r.signed.Commit, err = r.salt.RequestCommit(r.forward["messages"], r.signed.Params)
	return err
}
