package scripted

import (
	"net/http"
	"slices"
	"strings"

	"github.com/teppi/teppi/assay/internal/openrouter"
)

// Router serves hosts as OpenRouter does, under /api/v1, each with its name as
// its tag. Each can also be asked directly, at /<name>/v1/chat/completions.
func Router(seed string, cast []Character) http.Handler {
	type pricing struct {
		Prompt     string `json:"prompt"`
		Completion string `json:"completion"`
	}
	type endpoint struct {
		Tag          string  `json:"tag"`
		Provider     string  `json:"provider_name"`
		Quantization string  `json:"quantization"`
		Pricing      pricing `json:"pricing"`
	}
	var listing struct {
		Data struct {
			Endpoints []endpoint `json:"endpoints"`
		} `json:"data"`
	}
	mux := http.NewServeMux()
	var hosts []*Host
	for _, c := range cast {
		host := NewHost(c, seed)
		hosts = append(hosts, host)
		mux.Handle("POST /"+c.Name+"/v1/chat/completions", host)
		listing.Data.Endpoints = append(listing.Data.Endpoints, endpoint{c.Name, c.provider(), "unknown", pricing{"0.0000006", "0.0000022"}})
	}
	mux.HandleFunc("GET /api/v1/models/"+Model+"/endpoints", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, listing) })
	mux.HandleFunc("POST /api/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		request, ok := decode(w, r)
		if !ok {
			return
		}
		request.routed, request.wantsMetadata = true, r.Header.Get("X-OpenRouter-Metadata") == "enabled"
		i := slices.IndexFunc(hosts, func(h *Host) bool { return allows(request.Provider, h.Name) })
		switch {
		case r.Header.Get("Authorization") == "":
			refuse(w, http.StatusUnauthorized)
		case i < 0 || request.Model != Model:
			refuse(w, http.StatusNotFound)
		default:
			hosts[i].serve(w, request)
		}
	})
	return mux
}

// allows reads a pin as OpenRouter does: a slug also stands for the tags that add a suffix to it.
func allows(pin *openrouter.Pin, tag string) bool {
	covers := func(slug string) bool { return strings.HasPrefix(tag+"/", slug+"/") }
	return pin == nil || slices.ContainsFunc(pin.Only, covers) && !slices.ContainsFunc(pin.Ignore, covers)
}
