package verify

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/teppi/teppi/internal/record/remote"
)

// Handshakes mostly repeat, so the first few thousand small documents are kept.
const (
	smallBytes = 16 << 10
	mostSmall  = 4096
)

// fetch returns the bytes with this hash, or nil once it has noted why there are none.
func (r *run) fetch(ctx context.Context, c *Check, what, hash string) ([]byte, error) {
	r.mu.Lock()
	data, kept := r.small[hash]
	r.mu.Unlock()
	if kept {
		return data, nil
	}
	data, err := r.instance.Evidence(ctx, hash)
	refusal, refused := errors.AsType[*remote.Refusal](err)
	switch {
	case refused && refusal.Status == http.StatusGone:
		logged, err := r.isWithheldInLog(ctx, hash)
		if logged {
			r.note(c, Incomplete, "%s %s is withheld: %.1000s", what, hash, refusal.Message)
		} else if err == nil {
			r.note(c, Different, "%s %s answers 410, but the signed log has no withholding of it", what, hash)
		}
		return nil, err
	case refused && refusal.Status == http.StatusNotFound:
		r.note(c, Different, "%s %s is not served, and no reason is given", what, hash)
		return nil, nil
	case errors.Is(err, remote.ErrAltered):
		r.note(c, Different, "%s %.80s: %v", what, hash, err)
		return nil, nil
	case err != nil:
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(data) <= smallBytes && len(r.small) < mostSmall {
		r.small[hash] = data
	}
	return data, nil
}

// read is fetch for a JSON document.
func read[T any](ctx context.Context, r *run, c *Check, what, hash string) (*T, []byte, error) {
	data, err := r.fetch(ctx, c, what, hash)
	if data == nil {
		return nil, nil, err
	}
	document := new(T)
	if cause := json.Unmarshal(data, document); cause != nil {
		r.note(c, Different, "%s %s cannot be read as one: %.200s", what, hash, cause)
		document = nil
	}
	return document, data, nil
}
