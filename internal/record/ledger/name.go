package ledger

import (
	"context"
	"crypto/ed25519"
	"errors"

	"golang.org/x/mod/sumdb/note"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// identity is the log's name and public key. Both are empty before the first checkpoint.
type identity struct {
	Generation int
	Name       string
	PublicKey  []byte
}

const selectIdentity = `
	SELECT coalesce(generation, 0) AS generation, coalesce(name, '') AS name, public_key FROM (SELECT) one LEFT JOIN log_name ON true`

// identify stores the name and the key if they are new, and refuses any other key.
func (w *Writer) identify(origin string, public ed25519.PublicKey) error {
	id := &w.identity
	if id.Name == "" {
		id.Name = logdoc.Name(origin)
		w.Batch.Queue(`INSERT INTO log_names (generation, name) VALUES (0, $1)`, id.Name)
	}
	if id.PublicKey == nil {
		id.PublicKey = public
		w.Batch.Queue(`UPDATE log_names SET public_key = $2 WHERE name = $1`, id.Name, id.PublicKey)
	}
	if !public.Equal(ed25519.PublicKey(id.PublicKey)) {
		return errors.New("the log's key comes from another wallet seed than this one: restore that seed")
	}
	return nil
}

// Name is the log's name, or empty if no checkpoint has been signed.
func (w *Writer) Name() string { return w.identity.Name }

// Restart ends the log and begins another, which has the same leaves and then the notice. The caller must Seal it.
func (w *Writer) Restart(ctx context.Context, notice logdoc.Restart) error {
	notice.Schema, notice.KeptLeaves = logdoc.RestartSchema, w.Size()
	hash, err := evidence.PutPublic(ctx, w.tx, notice)
	if err != nil {
		return err
	}
	w.Append(logdoc.Leaf{Kind: logdoc.KindRestart, Hash: hash})
	if w.identity.Name == "" {
		w.Batch.Queue(`INSERT INTO log_names (generation, name) VALUES (0, $1)`, notice.Previous)
	}
	w.identity = identity{Generation: w.identity.Generation + 1, Name: notice.Name}
	w.Batch.Queue(`INSERT INTO log_names (generation, name, notice) VALUES ($1, $2, $3)`, w.identity.Generation, notice.Name, hash)
	return nil
}

// Names lists every name that the log has had, the current one first.
func Names(ctx context.Context, q postgres.Querier) (logdoc.Names, error) {
	type row struct {
		Name, Notice string
		PublicKey    []byte
	}
	rows, err := postgres.All[row](ctx, q, `SELECT name, coalesce(notice, '') AS notice, public_key FROM log_names ORDER BY generation DESC`)
	if err != nil {
		return logdoc.Names{}, err
	}
	names := logdoc.Names{Items: make([]logdoc.Named, len(rows))}
	for i, r := range rows {
		names.Items[i] = logdoc.Named{Name: r.Name, Notice: r.Notice}
		if r.PublicKey == nil {
			continue
		}
		if names.Items[i].Key, err = note.NewEd25519VerifierKey(r.Name, r.PublicKey); err != nil {
			return logdoc.Names{}, err
		}
	}
	return names, nil
}
