package counterprobe

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/teppi/teppi/api/internal/rest"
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
	Entry             json.RawMessage `json:"entry" doc:"The filer's own entry."`
	TranscriptMatches bool            `json:"transcript_matches" doc:"Whether that entry names the request and response that were filed."`
	Request           []byte          `json:"-"`
	Response          []byte          `json:"-"`
}

type listed struct {
	Hash, Answers string
	FiledAt       time.Time
	ProvenAt      *time.Time
	Position      int64
}

type place struct {
	Proven   bool  `json:"proven"`
	Position int64 `json:"position"`
}

// List returns a page of counter-probes: the proven ones first, and the newest
// first within each kind.
func List(ctx context.Context, q postgres.Querier, f Filter, cursor string, limit int) (page rest.Page[Item], err error) {
	after, err := rest.After[place](cursor)
	if err != nil {
		return page, err
	}
	if after == nil {
		after = &place{true, 1 << 62}
	}
	rows, err := postgres.AllByPosition[listed](ctx, q, `
		SELECT c.hash, c.answers, c.filed_at, p.seen_at, l.position
		FROM counter_probes c JOIN log l USING (hash) LEFT JOIN origin_proofs p ON p.counter_probe = c.hash
		WHERE c.capability_id = coalesce(nullif($1, ''), (SELECT capability_id FROM entries WHERE hash = $2)) AND $2 IN ('', c.answers)
		  AND (p.hash IS NOT NULL, l.position) < ($3, $4)
		ORDER BY p.hash IS NOT NULL DESC, l.position DESC LIMIT $5`, f.CapabilityID, f.Answers, after.Proven, after.Position, limit+1)
	if err != nil {
		return page, err
	}
	rows, page.Next = rest.Cut(rows, limit, func(r listed) place { return place{r.ProvenAt != nil, r.Position} })
	page.Items = make([]Item, len(rows))
	for i, r := range rows {
		item := &page.Items[i]
		*item = Item{ID: idOf(r.Hash), EvidenceHash: r.Hash, Answers: r.Answers, FiledAt: r.FiledAt, OriginProven: r.ProvenAt != nil, ProvenAt: r.ProvenAt}
		if err := item.read(ctx, q); err != nil {
			return page, err
		}
		if f.Brief {
			item.Request, item.Response = nil, nil
		}
	}
	return page, nil
}

func (item *Item) read(ctx context.Context, q postgres.Querier) error {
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
