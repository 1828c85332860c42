package market

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/standings"
)

const (
	// mostStreams keeps downloads from taking every place among the requests in flight.
	mostStreams = 8
	// batch is how many entries are in memory at once. No connection is held between batches.
	batch = 200
)

var recordLines = rest.Content{MediaType: "application/x-ndjson", Shape: reflect.TypeFor[line]()}

// Note is what a line adds to its entry.
type Note struct {
	LogPosition  int64     `json:"log_position"`
	EvidenceHash string    `json:"evidence_hash"`
	Source       string    `json:"source" enum:"probe,follow_up,recheck" doc:"Only a probe, which is scheduled, enters a grade."`
	ObservedAt   time.Time `json:"observed_at"`
	Corrected    bool      `json:"corrected" doc:"A correction has set it aside."`
}

type record struct {
	Note
	judge.Entry
}

// withheldRecord stands for an entry whose bytes are gone, so that none is dropped in silence.
type withheldRecord struct {
	Note
	CapabilityID string `json:"capability_id"`
	Tier         string `json:"tier"`
	Withheld     bool   `json:"withheld"`
}

type line struct{}

// Schema implements huma.SchemaProvider.
func (line) Schema(r huma.Registry) *huma.Schema {
	whole := rest.Shape(r, reflect.TypeFor[record]())
	return &huma.Schema{AnyOf: []*huma.Schema{whole, rest.Shape(r, reflect.TypeFor[withheldRecord]())}}
}

type recordsInput struct {
	AsOf string `query:"as_of" doc:"An RFC 3339 time: only probes made, and corrections issued, by then."`
	From int64  `query:"from" minimum:"0" doc:"The first log_position, to resume or follow."`
}

func (s *routes) records(ctx context.Context, in *recordsInput, w io.Writer) error {
	var asOf *time.Time
	if in.AsOf != "" {
		// An offset's + arrives as a space unless it was escaped.
		t, err := time.Parse(time.RFC3339, strings.ReplaceAll(in.AsOf, " ", "+"))
		if err != nil {
			return rest.BadRequest("as_of: write a time with its zone, such as 2026-01-31T00:00:00Z")
		}
		asOf = &t
	}
	select {
	case s.streams <- struct{}{}:
		defer func() { <-s.streams }()
	default:
		return rest.TooMany(10*time.Second, "downloads at once")
	}
	for from := in.From; ; {
		rows, err := standings.PaidProbes(ctx, s.DB, from, asOf, batch)
		if err == nil {
			err = s.writeLines(ctx, rows, w)
		}
		if err != nil || len(rows) < batch {
			return err
		}
		from = rows[batch-1].Position + 1
	}
}

func (s *routes) writeLines(ctx context.Context, rows []standings.PaidProbe, w io.Writer) error {
	hashes := make([]string, len(rows))
	for i, row := range rows {
		hashes[i] = row.Hash
	}
	entries, err := evidence.GetAll(ctx, s.DB, hashes)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	lines := json.NewEncoder(&out)
	for _, row := range rows {
		note := Note{LogPosition: row.Position, EvidenceHash: row.Hash, Source: "probe", ObservedAt: row.At, Corrected: row.Corrected}
		if !row.Trigger.Graded() {
			note.Source = string(row.Trigger)
		}
		entry, kept := entries[row.Hash]
		if !kept {
			err = lines.Encode(withheldRecord{Note: note, CapabilityID: row.CapabilityID, Tier: row.Tier, Withheld: true})
		} else if err = lines.Encode(note); err == nil {
			// The entry's own bytes follow, so that it keeps fields which this version does not know.
			out.Truncate(out.Len() - len("}\n"))
			out.WriteString("," + string(entry[len("{"):]) + "\n")
		}
		if err != nil {
			return err
		}
	}
	_, err = out.WriteTo(w)
	return err
}
