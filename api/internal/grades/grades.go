// Package grades serves what is published, as it was stored: the list of endpoints,
// their scorecards, the evidence behind those, and the keys that signed them.
package grades

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

type routes struct{ db *pgxpool.Pool }

// Mount adds the routes.
func Mount(r *rest.Router, db *pgxpool.Pool) {
	s := routes{db}
	rest.JSON(r, huma.Operation{OperationID: "listCapabilities", Method: http.MethodGet, Path: "/v1/capabilities",
		Summary: "List endpoints with their grades, or rank those with one kind of evidence"}, s.list)
	rest.Bytes(r, huma.Operation{OperationID: "getCard", Method: http.MethodGet, Path: "/v1/trust/{id}",
		Summary: "Get an endpoint's main signed scorecard, or that for one kind of evidence"},
		rest.Document[scorecard.Card](), s.card)
	rest.JSON(r, huma.Operation{OperationID: "getHistory", Method: http.MethodGet, Path: "/v1/trust/{id}/history",
		Summary: "List an endpoint's scorecards and withdrawals, newest first"}, s.history)
	rest.Bytes(r, huma.Operation{OperationID: "getEvidence", Method: http.MethodGet, Path: "/v1/evidence/{hash}",
		Summary: "Get the exact bytes that a hash names"}, rest.Content{MediaType: "application/octet-stream"}, s.evidence)
	rest.JSON(r, huma.Operation{OperationID: "getKeys", Method: http.MethodGet, Path: "/.well-known/teppi-keys.json",
		Summary: "List the signing keys, retired ones too"}, s.keys)
}

func (s routes) keys(ctx context.Context, _ *struct{}) (scorecard.Keys, error) {
	keys, err := standings.Keys(ctx, s.db)
	return scorecard.Keys{Keys: keys}, err
}

type evidenceInput struct {
	Hash string `path:"hash" doc:"64 hex digits, with or without sha256: before them."`
}

func (s routes) evidence(ctx context.Context, in *evidenceInput) (rest.Blob, error) {
	hash, ok := digest.Parse(rest.Unescape(in.Hash))
	if !ok {
		return rest.Blob{}, rest.BadRequest("a hash is 64 hex digits, with or without sha256: before them")
	}
	data, err := evidence.GetPublic(ctx, s.db, hash)
	if errors.Is(err, evidence.ErrUnknown) {
		err = rest.NotFound("no published evidence has the hash %s", hash)
	} else if gone, ok := errors.AsType[*evidence.GoneError](err); ok {
		err = rest.Fail(http.StatusGone, "gone", "%s", gone.Reason)
	}
	// The bytes are a stranger's. They never change, but a cache must ask again, since they may be withheld.
	return rest.Blob{Data: data, Hash: hash, Header: http.Header{
		"Content-Disposition":     {"attachment"},
		"Content-Security-Policy": {"default-src 'none'; sandbox"},
	}}, err
}
