package scripted

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/suite"
)

// request is a chat request as it arrived.
type request struct {
	suite.Request
	MaxCompletionTokens int `json:"max_completion_tokens"`

	raw []byte
	// routed is set if it came through the router, and wantsMetadata if it asked the router who serves it.
	routed, wantsMetadata bool
}

func decode(w http.ResponseWriter, r *http.Request) (chat request, ok bool) {
	var err error
	chat.raw, err = io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(chat.raw, &chat) != nil {
		refuse(w, http.StatusBadRequest)
		return chat, false
	}
	return chat, true
}

type errorBody[T problem | objection] struct {
	Error T `json:"error"`
}

// problem is an error in OpenRouter's form.
type problem struct {
	Code     int    `json:"code"`
	Message  string `json:"message"`
	Metadata struct {
		// Raw is the provider's own error.
		Raw string `json:"raw"`
	} `json:"metadata,omitzero"`
}

// objects sends the first of the dialect's objections that applies, if one does.
func (d dialect) objects(w http.ResponseWriter, r request) bool {
	for _, o := range d.objections {
		if !o.to(gjson.ParseBytes(r.raw)) {
			continue
		}
		status := cmp.Or(o.status, http.StatusBadRequest)
		if !r.routed {
			reply(w, status, errorBody[objection]{o})
			return true
		}
		raw, _ := json.Marshal(errorBody[objection]{o}) // strings always encode
		wrapped := problem{Code: status, Message: "Provider returned error"}
		wrapped.Metadata.Raw = string(raw)
		reply(w, status, errorBody[problem]{wrapped})
		return true
	}
	return false
}

func (r *refusal) send(w http.ResponseWriter) {
	if r.retryAfter != "" {
		w.Header().Set("Retry-After", r.retryAfter)
	}
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, r.body) // the caller has gone
}

func refuse(w http.ResponseWriter, status int) {
	reply(w, status, errorBody[problem]{problem{Code: status, Message: http.StatusText(status)}})
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}
