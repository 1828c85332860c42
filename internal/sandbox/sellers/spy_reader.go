package sellers

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

var (
	hexWord      = regexp.MustCompile(`0x[0-9a-fA-F]{40,}`)
	base64Word   = regexp.MustCompile(`eyJ[A-Za-z0-9+/]+=*`)
	capabilityID = regexp.MustCompile(`cap_[0-9a-f]{16}`)
	evidenceHash = regexp.MustCompile(`sha256:[0-9a-f]{64}`)
	namesAHash   = regexp.MustCompile(`[0-9a-f]{64}`)
	nextPage     = regexp.MustCompile(`"next":\s*(?:"([^"]+)"|(\d+))`)
	pageLink     = regexp.MustCompile(`href="([/?][^"]*)"`)
)

// reader reads a prober's site as a stranger can: by its OpenAPI document, and
// by the links on its pages.
type reader struct {
	origin string
	// routes are the document's, true once served.
	routes, served map[string]bool
	// fixed holds the addresses that name a hash and were served, which are not read again.
	fixed        map[string]bool
	ids, hashes  []string
	named        map[string]bool
	transactions map[common.Hash]bool
	addresses    map[common.Address]bool
}

func newReader(origin string) *reader {
	return &reader{
		origin: origin, routes: map[string]bool{}, served: map[string]bool{}, fixed: map[string]bool{}, named: map[string]bool{},
		transactions: map[common.Hash]bool{}, addresses: map[common.Address]bool{},
	}
}

type operation struct {
	Parameters []struct {
		Name, In string
		Required bool
	}
}

// readAll goes round until it learns of nothing new. The shop is the URL to ask about.
func (r *reader) readAll(ctx context.Context, shop string) error {
	_, document, err := r.get(ctx, "/openapi.json")
	if err != nil {
		return err
	}
	var api struct {
		Paths map[string]struct{ Get *operation }
	}
	if err := json.Unmarshal(document, &api); err != nil {
		return fmt.Errorf("the prober's OpenAPI document: %w", err)
	}
	tried := map[string]bool{}
	if _, err := r.follow(ctx, "/", tried); err != nil {
		return err
	}
	for known := -1; known < len(r.named); {
		known = len(r.named)
		for route, methods := range api.Paths {
			if methods.Get == nil {
				continue
			}
			served := r.routes[route]
			for _, target := range r.fillIn(route, *methods.Get, shop) {
				ok, err := r.follow(ctx, target, tried)
				if err != nil {
					return err
				}
				served = served || ok
			}
			r.routes[route] = served
		}
	}
	return nil
}

// fillIn gives each required parameter every value that is known for it.
func (r *reader) fillIn(route string, op operation, shop string) []string {
	values := map[string][]string{"id": r.ids, "hash": r.hashes, "url": {shop}, "from": {"1"}}
	targets := []string{route + "?"}
	for _, p := range op.Parameters {
		if !p.Required {
			continue
		}
		var filled []string
		for _, target := range targets {
			for _, value := range values[p.Name] {
				if p.In == "path" {
					filled = append(filled, strings.Replace(target, "{"+p.Name+"}", value, 1))
				} else {
					filled = append(filled, target+p.Name+"="+url.QueryEscape(value)+"&")
				}
			}
		}
		targets = filled
	}
	return targets
}

// follow reads a target, the rest of its list, and all that it links to. Tried
// holds the targets of this reading, true if served.
func (r *reader) follow(ctx context.Context, target string, tried map[string]bool) (served bool, err error) {
	target = strings.TrimRight(target, "?&")
	if served, seen := tried[target]; seen || r.fixed[target] {
		return served || r.fixed[target], nil
	}
	at, err := url.Parse(target)
	if err != nil {
		return false, err
	}
	served, body, err := r.get(ctx, target)
	tried[target] = served
	if !served {
		return false, err
	}
	r.served[at.Path], r.fixed[target] = true, namesAHash.MatchString(target)
	var more []string
	if next := nextPage.FindSubmatch(body); next != nil {
		query := at.Query()
		if len(next[1]) > 0 {
			query.Set("cursor", string(next[1]))
		} else {
			query.Set("start", string(next[2]))
		}
		more = append(more, at.Path+"?"+query.Encode())
	}
	for _, found := range pageLink.FindAllSubmatch(body, -1) {
		// Several filters together show nothing that each alone does not, and there are thousands of such pages.
		if to, err := at.Parse(html.UnescapeString(string(found[1]))); err == nil && to.Host == "" && len(to.Query()) <= 1 {
			more = append(more, to.RequestURI())
		}
	}
	for _, target := range more {
		if _, err := r.follow(ctx, target, tried); err != nil {
			return true, err
		}
	}
	return true, nil
}

// get fetches a target, and notes what it names.
func (r *reader) get(ctx context.Context, target string) (served bool, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.origin+target, nil)
	if err != nil {
		return false, nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false, nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= 500 {
		return false, nil, fmt.Errorf("GET %s: %s", target, resp.Status)
	}
	body, err = io.ReadAll(resp.Body)
	r.note(string(body))
	return err == nil && resp.StatusCode == http.StatusOK, body, err
}

func (r *reader) note(text string) {
	unseen := func(words []string) []string {
		return slices.DeleteFunc(words, func(word string) bool {
			seen := r.named[word]
			r.named[word] = true
			return seen
		})
	}
	r.ids = append(r.ids, unseen(capabilityID.FindAllString(text, -1))...)
	r.hashes = append(r.hashes, unseen(evidenceHash.FindAllString(text, -1))...)
	for _, word := range hexWord.FindAllString(text, -1) {
		if common.IsHexAddress(word) {
			r.addresses[common.HexToAddress(word)] = true
		} else {
			r.transactions[common.HexToHash(word)] = true
		}
	}
	// A payment header is JSON in base64.
	for _, word := range base64Word.FindAllString(text, -1) {
		if inner, err := base64.StdEncoding.DecodeString(word); err == nil {
			r.note(string(inner))
		}
	}
}
