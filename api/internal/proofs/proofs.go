// Package proofs serves the Merkle log: its checkpoint, its leaves and its proofs.
//
// Nothing past the newest checkpoint is shown, so every answer can be checked.
package proofs

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/witness"
)

type routes struct{ db *pgxpool.Pool }

// Mount adds the routes under /v1/log/.
func Mount(r *rest.Router, db *pgxpool.Pool) {
	s := routes{db}
	get := func(id, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: http.MethodGet, Path: "/v1/log/" + path, Summary: summary}
	}
	rest.Bytes(r, get("getCheckpoint", "checkpoint", "Get the public log's signed head, in the C2SP format"),
		rest.Content{MediaType: "text/plain; charset=utf-8"}, s.checkpoint)
	rest.Bytes(r, get("getCosignedCheckpoint", "cosigned", "Get the newest checkpoint that a witness has cosigned"),
		rest.Content{MediaType: "text/plain; charset=utf-8"}, s.cosigned)
	rest.JSON(r, get("listLogNames", "names", "List the public log's name and key, and any earlier names"), s.names)
	rest.JSON(r, get("listLeaves", "leaves", "List the public log's leaves in order"), s.leaves)
	rest.JSON(r, get("proveInclusion", "inclusion", "Prove that a document is in the log"), s.inclusion)
	rest.JSON(r, get("proveConsistency", "consistency", "Prove that the log has only grown between two sizes"), s.consistency)
}

func (s routes) latest(ctx context.Context) (ledger.Checkpoint, error) {
	head, err := ledger.Latest(ctx, s.db)
	if errors.Is(err, ledger.ErrNoCheckpoint) {
		err = rest.Unavailable("no_checkpoint", err.Error())
	}
	return head, err
}

func (s routes) checkpoint(ctx context.Context, _ *struct{}) (rest.Blob, error) {
	head, err := s.latest(ctx)
	return rest.Blob{Data: []byte(head.Note)}, err
}

type cosignedInput struct {
	Witness string `query:"witness" maxLength:"500" doc:"A witness's verifier key, for the newest checkpoint that this one has cosigned."`
}

func (s routes) cosigned(ctx context.Context, in *cosignedInput) (rest.Blob, error) {
	var key string
	if in.Witness != "" {
		w, err := logdoc.ParseWitness(in.Witness)
		if err != nil {
			return rest.Blob{}, rest.BadRequest("witness: %v; in a URL, write each + as %%2B", err)
		}
		key = w.String()
	}
	signed, err := witness.Cosigned(ctx, s.db, key)
	if err == nil && signed == "" {
		err = rest.NotFound("no such cosignature of this log is held")
	}
	return rest.Blob{Data: []byte(signed)}, err
}

func (s routes) names(ctx context.Context, _ *struct{}) (logdoc.Names, error) {
	return ledger.Names(ctx, s.db)
}

// size returns the size of tree that was asked for, where 0 is the newest.
func (s routes) size(ctx context.Context, name string, asked int64) (int64, error) {
	head, err := s.latest(ctx)
	switch {
	case err != nil || asked == 0:
		return head.Size, err
	case asked > head.Size:
		return 0, rest.BadRequest("%s: the newest checkpoint has only %d leaves", name, head.Size)
	}
	return asked, nil
}

type leavesInput struct {
	Start        int64  `query:"start" minimum:"0" doc:"The first position; the page before gives it as next."`
	Size         int64  `query:"size" minimum:"1" doc:"Stop before this position. The default is the newest checkpoint's size."`
	CapabilityID string `query:"capability_id" maxLength:"64" doc:"Only this endpoint's leaves."`
	Kind         string `query:"kind" enum:"withholding" doc:"Only the statements that some bytes are withheld."`
	Limit        int    `query:"limit" minimum:"1" maximum:"5000" default:"1000"`
}

func (s routes) leaves(ctx context.Context, in *leavesInput) (logdoc.Leaves, error) {
	size, err := s.size(ctx, "size", in.Size)
	if err != nil {
		return logdoc.Leaves{}, err
	}
	return ledger.Leaves(ctx, s.db, ledger.Filter{CapabilityID: in.CapabilityID, Kind: logdoc.Kind(in.Kind)}, in.Start, size, in.Limit)
}

type inclusionInput struct {
	Hash string `query:"hash" required:"true"`
	Size int64  `query:"size" minimum:"1" doc:"The default is the newest checkpoint's size."`
}

func (s routes) inclusion(ctx context.Context, in *inclusionInput) (logdoc.Inclusion, error) {
	hash, ok := digest.Parse(in.Hash)
	if !ok {
		return logdoc.Inclusion{}, rest.BadRequest("a hash is 64 hex digits, with or without sha256: before them")
	}
	size, err := s.size(ctx, "size", in.Size)
	if err != nil {
		return logdoc.Inclusion{}, err
	}
	proof, err := ledger.ProveInclusion(ctx, s.db, hash, size)
	if errors.Is(err, ledger.ErrNotLogged) {
		err = rest.NotFound("%s is not among the log's first %d leaves", hash, size)
	}
	return proof, err
}

type consistencyInput struct {
	From int64 `query:"from" minimum:"0" required:"true"`
	To   int64 `query:"to" minimum:"1" doc:"The default is the newest checkpoint's size."`
}

func (s routes) consistency(ctx context.Context, in *consistencyInput) (logdoc.Consistency, error) {
	to, err := s.size(ctx, "to", in.To)
	if err != nil {
		return logdoc.Consistency{}, err
	}
	if in.From > to {
		return logdoc.Consistency{}, rest.BadRequest("from: it is past the later size, %d", to)
	}
	return ledger.ProveConsistency(ctx, s.db, in.From, to)
}
