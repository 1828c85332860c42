package rig

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
)

// Get fetches a path from the public listener.
func (r *Rig) Get(path string) (status int, body []byte) {
	r.t.Helper()
	resp, err := http.Get(r.Daemon.Origin + path)
	r.check(err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	r.check(err)
	return resp.StatusCode, body
}

// GetJSON fetches a document that must be there.
func GetJSON[T any](r *Rig, path string) (document T) {
	r.t.Helper()
	status, body := r.Get(path)
	if err := json.Unmarshal(body, &document); err != nil || status != http.StatusOK {
		r.t.Fatalf("GET %s: %d (%v)\n%s", path, status, err, body)
	}
	return document
}

// Card returns a capability's leading card.
func (r *Rig) Card(c catalog.Capability) scorecard.Card {
	r.t.Helper()
	return GetJSON[scorecard.Card](r, "/v1/trust/"+c.ID)
}

// Entries returns a capability's published entries, oldest first.
func (r *Rig) Entries(c catalog.Capability) (free, paid []judge.Entry) {
	r.t.Helper()
	hashes, err := postgres.Column[string](r.t.Context(), r.DB, `SELECT hash FROM published WHERE capability_id = $1 ORDER BY at, id`, c.ID)
	r.check(err)
	for _, hash := range hashes {
		if e := GetJSON[judge.Entry](r, "/v1/evidence/"+hash); e.Observed.Purchase == nil {
			free = append(free, e)
		} else {
			paid = append(paid, e)
		}
	}
	return free, paid
}

// Draw is what became of one draw.
type Draw struct {
	ProbeID string
	// Outcome is "paid", or why it was not.
	Outcome      string
	Inconclusive string
}

// Draws returns a capability's draws, oldest first.
func (r *Rig) Draws(c catalog.Capability) []Draw {
	r.t.Helper()
	draws, err := postgres.All[Draw](r.t.Context(), r.DB, `
		SELECT id AS probe_id, coalesce(outcome, '') AS outcome, coalesce(inconclusive, '') AS inconclusive
		FROM probes WHERE capability_id = $1 ORDER BY drawn_at`, c.ID)
	r.check(err)
	return draws
}
