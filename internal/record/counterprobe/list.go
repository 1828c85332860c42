package counterprobe

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Filter picks the answers to a capability's entries, or to one entry.
type Filter struct {
	CapabilityID, Answers string
	// Brief leaves out the transcripts.
	Brief bool
}

// Item is one published counter-probe. All that the filer wrote is a stranger's text.
type Item struct {
	ID           string     `json:"id"`
	EvidenceHash string     `json:"evidence_hash" doc:"Names the whole filing, with its transcript."`
	Answers      string     `json:"answers"`
	FiledAt      time.Time  `json:"filed_at"`
	OriginProven bool       `json:"origin_proven"`
	ProvenAt     *time.Time `json:"proven_at"`
	Gone         *string    `json:"gone" doc:"Why the filing is withheld, if it is."`
	// Entry is the JSON null if the filing is withheld.
	Entry             json.RawMessage `json:"entry" doc:"The filer's own probe result."`
	TranscriptMatches bool            `json:"transcript_matches" doc:"Whether that result names the filed request and response."`
	Request           []byte          `json:"-"`
	Response          []byte          `json:"-"`

	position int64
}

type listed struct {
	Hash, Answers string
	FiledAt       time.Time
	ProvenAt      *time.Time
	Position      int64
}

// Place is the sort key of a list.
type Place struct {
	Proven   bool  `json:"proven"`
	Position int64 `json:"position"`
}

// Place returns where the item stands in a list.
func (item Item) Place() Place { return Place{item.OriginProven, item.position} }

// List returns the counter-probes that follow a place, or from the start if it is nil:
// the proven ones first, and the newest first within each kind.
func List(ctx context.Context, q postgres.Querier, f Filter, after *Place, limit int) ([]Item, error) {
	if after == nil {
		after = &Place{true, 1 << 62}
	}
	rows, err := postgres.All[listed](ctx, q, `
		SELECT c.hash, c.answers, c.filed_at, p.seen_at AS proven_at, l.position
		FROM counter_probes c JOIN log l USING (hash) LEFT JOIN origin_proofs p ON p.counter_probe = c.hash
		WHERE c.capability_id = coalesce(nullif($1, ''), (SELECT capability_id FROM entries WHERE hash = $2)) AND $2 IN ('', c.answers)
		  AND (p.hash IS NOT NULL, l.position) < ($3, $4)
		ORDER BY p.hash IS NOT NULL DESC, l.position DESC LIMIT $5`, f.CapabilityID, f.Answers, after.Proven, after.Position, limit)
	if err != nil {
		return nil, err
	}
	items := make([]Item, len(rows))
	for i, r := range rows {
		item := &items[i]
		*item = Item{
			ID: idOf(r.Hash), EvidenceHash: r.Hash, Answers: r.Answers, FiledAt: r.FiledAt,
			OriginProven: r.ProvenAt != nil, ProvenAt: r.ProvenAt, position: r.Position,
		}
		if err := readFiling(ctx, q, item); err != nil {
			return nil, err
		}
		if f.Brief {
			item.Request, item.Response = nil, nil
		}
	}
	return items, nil
}

func readFiling(ctx context.Context, q postgres.Querier, item *Item) error {
	data, err := evidence.GetPublic(ctx, q, item.EvidenceHash)
	if gone, ok := errors.AsType[*evidence.GoneError](err); ok {
		item.Gone, item.Entry = &gone.Reason, json.RawMessage("null")
		return nil
	} else if err != nil {
		return err
	}
	var filing logdoc.Filing
	var entry judge.Entry
	if err := errors.Join(json.Unmarshal(data, &filing), json.Unmarshal(filing.Entry, &entry)); err != nil {
		return err
	}
	item.Entry, item.Request, item.Response = filing.Entry, filing.Request, filing.Response
	item.TranscriptMatches = names(entry.RequestHash, filing.Request) && names(entry.ResponseHash, filing.Response)
	return nil
}

func names(hash *string, message []byte) bool {
	return hash == nil && len(message) == 0 || hash != nil && *hash == digest.Of(message)
}
