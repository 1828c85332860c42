package store

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	receiptsFile = "receipts.jsonl"
	batchesFile  = "batches.jsonl"
)

// Imported counts what an import added.
type Imported struct {
	Receipts, Batches int
	// Torn counts last lines that a crash cut short, which are left out.
	Torn int
}

// Import takes in the receipts.jsonl and batches.jsonl that the Assay project's
// host keeps in dir, and renames them *.imported. One bad line stops it with
// nothing changed. A crash leaves files that can be imported again to no effect.
func (s Store) Import(ctx context.Context, dir string, contract common.Address) (Imported, error) {
	var n Imported
	receipts := filepath.Join(dir, receiptsFile)
	batches := filepath.Join(dir, batchesFile)
	err := pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		if err := s.lockBatches(ctx, tx); err != nil {
			return err
		}
		importReceipt := func(line []byte) (bool, error) { return s.importReceipt(ctx, tx, line) }
		if err := eachLine(receipts, &n.Receipts, &n.Torn, importReceipt); err != nil {
			return err
		}
		return eachLine(batches, &n.Batches, &n.Torn, func(line []byte) (bool, error) { return s.importBatch(ctx, tx, line, contract) })
	})
	if err != nil {
		return Imported{}, fmt.Errorf("nothing was imported: %w", err)
	}
	return n, errors.Join(retire(receipts), retire(batches))
}

func (s Store) importReceipt(ctx context.Context, tx pgx.Tx, line []byte) (added bool, err error) {
	var old struct {
		Hash common.Hash     `json:"hash"`
		Body json.RawMessage `json:"body"`
		JWS  string          `json:"jws"`
	}
	if err := json.Unmarshal(line, &old); err != nil {
		return false, err
	}
	r, err := receipt.Decode(old.JWS)
	switch {
	case err != nil:
		return false, err
	case r.Hash != old.Hash || !r.HasBody(old.Body):
		return false, errors.New("its hash or body is not the one that was signed")
	case r.Body.Host.AgentID != s.Host:
		return false, fmt.Errorf("it is a receipt of %s, and this host is %s", r.Body.Host.AgentID, s.Host)
	}
	return s.insert(ctx, tx, r)
}

func (s Store) importBatch(ctx context.Context, tx pgx.Tx, line []byte, contract common.Address) (added bool, err error) {
	var old struct {
		Root     common.Hash                   `json:"root"`
		Count    int32                         `json:"count"`
		AnchorTx *common.Hash                  `json:"anchorTx"`
		Proofs   map[common.Hash][]common.Hash `json:"proofs"`
	}
	if err := json.Unmarshal(line, &old); err != nil {
		return false, err
	}
	if old.AnchorTx == nil || old.Count < 1 || int(old.Count) != len(old.Proofs) {
		return false, errors.New("a batch needs an anchorTx, and as many proofs as its count")
	}
	var members [][]byte
	for hash, proof := range old.Proofs {
		if receipt.Root(hash, proof) != old.Root {
			return false, fmt.Errorf("the proof of receipt %s does not lead to the root", hash)
		}
		members = append(members, hash[:])
	}
	// Otherwise receipts that came later would be taken for new, and anchored again.
	known, err := postgres.Value[int32](ctx, tx, `
		SELECT count(*) FROM assay_receipts WHERE host = $1 AND hash = ANY ($2::bytea[])`, s.Host, members)
	if err != nil {
		return false, err
	}
	if known != old.Count {
		return false, fmt.Errorf("%d of its receipts are not in %s", old.Count-known, receiptsFile)
	}
	tag, err := tx.Exec(ctx, `
		INSERT INTO assay_batches (host, root, count, contract, anchor_tx, final) VALUES ($1, $2, $3, $4, $5, true) ON CONFLICT DO NOTHING`,
		s.Host, old.Root[:], old.Count, contract[:], old.AnchorTx[:])
	if err != nil {
		return false, err
	}
	return tag.RowsAffected() > 0, s.assign(ctx, tx, old.Root, old.Proofs)
}

// eachLine passes on the lines of a file that may not exist.
func eachLine(path string, added, torn *int, take func(line []byte) (added bool, err error)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for number, last := 1, false; !last; number++ {
		line, err := lines.ReadBytes('\n')
		last = errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		line = bytes.TrimSpace(text.TrimBOM(line))
		if len(line) == 0 {
			continue
		}
		if last && cutShort(line) {
			*torn++
		} else if !json.Valid(line) {
			return fmt.Errorf("%s, line %d: a line must be one JSON object, ended by a line feed", path, number)
		} else if isNew, err := take(line); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, number, err)
		} else if isNew {
			*added++
		}
	}
	return nil
}

// cutShort reports whether line is the start of one JSON value, and no more.
func cutShort(line []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// retire renames a file, without replacing one from an earlier import.
func retire(path string) error {
	// On a read-only disk, renaming fails even where there is nothing to rename.
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	name := path + ".imported"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			break
		}
		name = fmt.Sprintf("%s.%d.imported", path, n)
	}
	if err := os.Rename(path, name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
