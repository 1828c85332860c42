package verify

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
)

// withholdings are the log's statements that some bytes are no longer served. They are
// read when the first 410 is met.
type withholdings struct {
	mu sync.Mutex
	// tree may be newer than the run's, since bytes can be withheld while it runs.
	tree tlog.Tree
	// byEvidence holds each statement's leaf, by the hash that it withholds.
	byEvidence map[string]logdoc.Leaf
}

// isWithheldInLog reports whether the signed log says that these bytes are withheld.
func (r *run) isWithheldInLog(ctx context.Context, hash string) (bool, error) {
	w := &r.withheld
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.byEvidence[hash]; !known {
		if err := r.readWithholdings(ctx); err != nil {
			return false, err
		}
	}
	listed, known := w.byEvidence[hash]
	if !known {
		return false, nil
	}
	proven, err := r.locateIn(ctx, w.tree, listed.Hash)
	return proven != nil && *proven == listed, err
}

func (r *run) readWithholdings(ctx context.Context) error {
	w := &r.withheld
	signed, err := r.instance.Get(ctx, "/v1/log/checkpoint")
	if err != nil {
		return err
	}
	_, tree, err := logdoc.Parse(signed)
	if err != nil || tree == w.tree {
		return err
	}
	if err := r.signedByListedKey(string(signed)); err != nil {
		return err
	}
	w.tree, w.byEvidence = tree, map[string]logdoc.Leaf{}
	var leaves []logdoc.Leaf
	// An instance that does not know the filter lists every leaf.
	if err := r.walk(ctx, 0, tree.N, "&kind="+string(logdoc.KindWithholding), func(leaf logdoc.Leaf) {
		if leaf.Kind == logdoc.KindWithholding {
			leaves = append(leaves, leaf)
		}
	}); err != nil {
		return err
	}
	for _, leaf := range leaves {
		data, err := r.instance.Evidence(ctx, leaf.Hash)
		if _, refused := errors.AsType[*remote.Refusal](err); err != nil && !refused && !errors.Is(err, remote.ErrAltered) {
			return err
		}
		var statement logdoc.Withholding
		if json.Unmarshal(data, &statement) == nil {
			w.byEvidence[statement.Evidence] = leaf
		}
	}
	return nil
}
