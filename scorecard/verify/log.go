package verify

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/scorecard"
)

const (
	leavesPerPage = 5000
	// longestLeaf bounds the memory that a page takes. A real leaf has under 130 bytes.
	longestLeaf = 1000
)

func (r *run) signedByListedKey(checkpoint string) error {
	var keys []ed25519.PublicKey
	for _, key := range r.keys.Keys {
		if key.Purpose == scorecard.ForCards {
			keys = append(keys, key.PublicKey)
		}
	}
	return logdoc.CheckSignature([]byte(checkpoint), keys)
}

// checkHistory checks the checkpoint, and that the log has only grown since the
// remembered one.
func (r *run) checkHistory(ctx context.Context, c *Check) error {
	signed, err := r.instance.Get(ctx, "/v1/log/checkpoint")
	if err != nil {
		return err
	}
	if r.logName, r.tree, err = logdoc.Parse(signed); err != nil {
		return err
	}
	r.report.Checkpoint = string(signed)
	c.Says = fmt.Sprintf("a checkpoint of %d leaves, the first seen of this origin", r.tree.N)
	if err := r.signedByListedKey(string(signed)); errors.Is(err, logdoc.ErrUnlistedKey) {
		r.note(c, Unverified, "%v", err)
	} else if err != nil {
		r.note(c, Different, "the checkpoint: %v", err)
	}
	// A checkpoint that the instance has not signed proves nothing about its history.
	if c.Result != Same {
		c.Says = fmt.Sprintf("a checkpoint of %d leaves, whose signature does not verify", r.tree.N)
		return nil
	}
	if r.Remembered == "" {
		return nil
	}
	formerName, before, err := logdoc.Parse([]byte(r.Remembered))
	if err != nil {
		return fmt.Errorf("the remembered one is %w", err)
	}
	replaced := r.signedByListedKey(r.Remembered) != nil
	restarted := formerName != r.logName && strings.Contains(r.logName, "/v1/log/")
	if replaced && !restarted && onThisMachine(r.instance.Origin) {
		c.Says = fmt.Sprintf("a checkpoint of %d leaves, of a new instance on this machine: the remembered one had other keys", r.tree.N)
		return nil
	}
	c.Says = fmt.Sprintf("a checkpoint of %d leaves, against the remembered one of %d", r.tree.N, before.N)
	if replaced {
		r.note(c, Different, "the key that signed the remembered checkpoint is no longer listed; --forget accepts the new keys")
	}
	if err := r.checkGrowth(ctx, c, before); err != nil || formerName == r.logName {
		return err
	}
	return r.explainRestart(ctx, c)
}

// checkName compares the log's name with the one that the reader expects. A difference is no fault of the instance's.
func (r *run) checkName(_ context.Context, c *Check) error {
	c.Says = "the log's name, against the one given"
	if r.LogName != r.logName {
		r.note(c, Different, "the log's name is %.200q, not %.200q", r.logName, r.LogName)
	}
	return nil
}

// onThisMachine is for a demo, which starts with new keys at the same address.
func onThisMachine(origin string) bool {
	u, _ := url.Parse(origin) // it has been normalised
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

func (r *run) checkGrowth(ctx context.Context, c *Check, before tlog.Tree) error {
	if before.N > r.tree.N {
		r.report.Rewritten = true
		r.note(c, Different, "history was rewritten: the log has shrunk from %d leaves to %d", before.N, r.tree.N)
		return nil
	}
	grown, err := r.extends(ctx, before, r.tree)
	if err == nil && !grown {
		r.report.Rewritten = true
		r.note(c, Different, "history was rewritten: the log's first %d leaves are not the ones that it signed before", before.N)
	}
	return err
}

// checkLog finds the card in the log, and with it the capability's other leaves.
func (r *run) checkLog(ctx context.Context, c *Check) (err error) {
	// A card follows the leaves that it rests on at once, so it can't disown the newest.
	own := logdoc.Leaf{Position: r.card.LogSize, Kind: logdoc.KindCard, CapabilityID: r.id, Tier: r.card.Tier, Hash: r.report.CardHash}
	switch leaf, err := r.locate(ctx, own.Hash); {
	case err != nil:
		return err
	case leaf == nil:
		r.note(c, Different, "the scorecard is not in the log")
	case *leaf != own:
		r.note(c, Different, "the scorecard's log_size is %d, but the log has it at %d, as a %s of %s in %s",
			own.Position, leaf.Position, leaf.Kind, leaf.CapabilityID, leaf.Tier)
	}
	// The replay needs the class's place in the log. Its own step reports on it.
	if r.class, _, err = read[scorecard.Class](ctx, r, new(Check), "class", r.card.ClassHash); err != nil {
		return err
	}
	if r.All {
		var downloaded int64
		downloaded, err = r.replay(ctx, c)
		c.Says = fmt.Sprintf("the scorecard at leaf %d, in a replay of all %d%s", own.Position, r.tree.N, r.describeDownload(downloaded))
	} else {
		err = r.walk(ctx, 0, r.tree.N, "&capability_id="+r.id, func(leaf logdoc.Leaf) { r.leaves = append(r.leaves, leaf) })
		c.Says = fmt.Sprintf("the scorecard at leaf %d, among the %d that the instance lists for the endpoint", own.Position, len(r.leaves))
	}
	if err != nil {
		return err
	}
	return r.checkStanding(ctx, c)
}

// locate returns a document's leaf, or nil unless it is proven to be in the tree.
func (r *run) locate(ctx context.Context, hash string) (*logdoc.Leaf, error) {
	return r.locateIn(ctx, r.tree, hash)
}

func (r *run) locateIn(ctx context.Context, tree tlog.Tree, hash string) (*logdoc.Leaf, error) {
	p, err := remote.JSON[logdoc.Inclusion](ctx, r.instance, fmt.Sprintf("/v1/log/inclusion?hash=%s&size=%d", url.QueryEscape(hash), tree.N))
	if refusal, ok := errors.AsType[*remote.Refusal](err); ok && refusal.Status == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	proven := tlog.CheckRecord(p.Proof.Hashes(), tree.N, tree.Hash, p.Leaf.Position, p.Leaf.TreeHash()) == nil
	if !proven || p.Leaf.Hash != hash {
		return nil, nil
	}
	return &p.Leaf, nil
}

// prove notes a listed leaf that is not in the tree. A replay has proven them all.
func (r *run) prove(ctx context.Context, c *Check, listed logdoc.Leaf) error {
	if r.All {
		return nil
	}
	leaf, err := r.locate(ctx, listed.Hash)
	if err == nil && (leaf == nil || *leaf != listed) {
		r.note(c, Different, "%s %s is listed at leaf %d, but no proof puts it there", listed.Kind, listed.Hash, listed.Position)
	}
	return err
}

// walk visits the leaves from start and before end, in order, a page at a time.
func (r *run) walk(ctx context.Context, start, end int64, filter string, visit func(logdoc.Leaf)) error {
	for start < end {
		page, err := remote.JSON[logdoc.Leaves](ctx, r.instance,
			fmt.Sprintf("/v1/log/leaves?start=%d&size=%d&limit=%d%s", start, end, leavesPerPage, filter))
		if err != nil {
			return err
		}
		for _, leaf := range page.Items {
			if leaf.Position < start || leaf.Position >= end {
				return fmt.Errorf("the instance lists leaf %d out of order", leaf.Position)
			}
			if len(leaf.Kind)+len(leaf.CapabilityID)+len(leaf.Tier)+len(leaf.Hash) > longestLeaf {
				return fmt.Errorf("the instance's leaf %d is longer than %d bytes", leaf.Position, longestLeaf)
			}
			start = leaf.Position + 1
			visit(leaf)
		}
		if page.Next == nil || len(page.Items) == 0 {
			break
		}
	}
	return nil
}
