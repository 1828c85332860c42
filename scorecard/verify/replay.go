package verify

import (
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/internal/record/logdoc"
)

// replay hashes every leaf into the tree, and keeps only those that bear on the card. It returns how many it downloaded.
//
// Cached leaves are hashed again like any others, so they count only if they lead to the checkpoint that has just been signed.
// If they don't, the cache is damaged or the log was rewritten, and the instance's own leaves decide.
func (r *run) replay(ctx context.Context, c *Check) (downloaded int64, err error) {
	tree, downloaded, err := r.hashLeaves(ctx, r.cache.leaves)
	if err == nil && tree != r.tree && downloaded < tree.N {
		tree, downloaded, err = r.hashLeaves(ctx, func(int64) []logdoc.Leaf { return nil })
	}
	if err == nil && tree != r.tree {
		r.note(c, Different, "the %d leaves served do not hash to the checkpoint", tree.N)
	}
	return downloaded, err
}

// hashLeaves goes through the log a page at a time, and downloads the part of each page that is not held.
func (r *run) hashLeaves(ctx context.Context, held func(start int64) []logdoc.Leaf) (tree tlog.Tree, downloaded int64, err error) {
	var frontier logdoc.Frontier
	r.leaves, r.peers = nil, map[string]logdoc.Leaf{}
	for start := int64(0); start < r.tree.N && start == frontier.Size; start += leavesPerPage {
		end := min(start+leavesPerPage, r.tree.N)
		page := held(start)
		page = page[:min(int64(len(page)), end-start)]
		if had := len(page); start+int64(had) < end {
			if err := r.walk(ctx, start+int64(had), end, "", func(leaf logdoc.Leaf) { page = append(page, leaf) }); err != nil {
				return tree, downloaded, err
			}
			downloaded += int64(len(page) - had)
			r.cache.keepLeaves(start, page)
		}
		for _, leaf := range page {
			// A leaf's hash does not cover its position, so that is never taken from the cache.
			leaf.Position = frontier.Size
			frontier.Append(leaf)
			r.weigh(leaf)
		}
		if err := ctx.Err(); err != nil {
			return tree, downloaded, err
		}
		r.progress("leaves of the log", frontier.Size, r.tree.N)
	}
	tree, err = frontier.Tree()
	return tree, downloaded, err
}

// weigh keeps a leaf if it is the capability's own, or the current card of another when the class was listed.
func (r *run) weigh(leaf logdoc.Leaf) {
	if leaf.CapabilityID == r.id {
		r.leaves = append(r.leaves, leaf)
	}
	switch {
	case r.class == nil, leaf.Position >= r.class.LogSize, leaf.Tier != r.card.Tier:
	case leaf.Kind == logdoc.KindCard:
		r.peers[leaf.CapabilityID] = leaf
	case leaf.Kind == logdoc.KindWithdrawal:
		delete(r.peers, leaf.CapabilityID)
	}
}

func (r *run) progress(what string, done, total int64) {
	if r.Progress != nil {
		r.Progress(what, done, total)
	}
}

// describeDownload ends what a check says, if there is a cache.
func (r *run) describeDownload(n int64) string {
	if r.CacheDir == "" {
		return ""
	}
	if err := r.cache.failure.Load(); err != nil {
		return fmt.Sprintf("; %d downloaded, but not saved for the next run: %v", n, *err)
	}
	return fmt.Sprintf("; %d downloaded", n)
}
