package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
)

func (r *run) readWitnesses() error {
	for _, key := range r.Witnesses {
		w, err := logdoc.ParseWitness(key)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(r.witnesses, w.SameKey) {
			return fmt.Errorf("the key of the witness %s is given twice", w.Name())
		}
		r.witnesses = append(r.witnesses, w)
	}
	if r.Quorum < 0 || r.Quorum > len(r.witnesses) {
		return fmt.Errorf("the quorum is %d, but it must be between 1 and the number of witnesses given, %d", r.Quorum, len(r.witnesses))
	}
	if r.WitnessMaxAge < 0 || r.WitnessMaxAge > 0 && len(r.witnesses) == 0 {
		return errors.New("a greatest age for cosignatures must be positive, and needs a witness")
	}
	r.Quorum = cmp.Or(r.Quorum, len(r.witnesses))
	return nil
}

// cosigned is a checkpoint that one witness has signed, and that agrees with the one that was served.
type cosigned struct {
	size int64
	at   time.Time
}

// checkWitnesses checks that enough witnesses have seen this log with the card in it. Each
// is asked about separately, since they need not have signed the same checkpoint.
func (r *run) checkWitnesses(ctx context.Context, c *Check) error {
	var seen []cosigned
	var lacking []string
	for _, w := range r.witnesses {
		found, why, err := r.cosignedBy(ctx, c, w)
		if err != nil {
			return err
		}
		if why != "" {
			lacking = append(lacking, w.Name()+" "+why)
		} else {
			seen = append(seen, found)
		}
	}
	c.Says = fmt.Sprintf("%d of %d witnesses cosigned the log %.200s, and %d must", len(seen), len(r.witnesses), r.logName, r.Quorum)
	if len(seen) < r.Quorum {
		r.note(c, Incomplete, "too few witnesses vouch for this log: %s", strings.Join(lacking, "; "))
		return nil
	}
	slices.SortFunc(seen, func(a, b cosigned) int { return cmp.Compare(b.size, a.size) })
	witnessed := seen[r.Quorum-1]
	c.Says += fmt.Sprintf(": its first %d leaves, at %s", witnessed.size, witnessed.at.Format(time.RFC3339))
	if r.card.LogSize >= witnessed.size {
		r.note(c, Incomplete, "the scorecard is newer than what is witnessed: it is leaf %d, and only the first %d are cosigned; try again soon",
			r.card.LogSize, witnessed.size)
	}
	return nil
}

// cosignedBy returns a witness's newest checkpoint, or why it does not count.
func (r *run) cosignedBy(ctx context.Context, c *Check, w logdoc.Witness) (found cosigned, why string, err error) {
	signed, err := r.instance.Get(ctx, "/v1/log/cosigned?witness="+url.QueryEscape(w.String()))
	if _, refused := errors.AsType[*remote.Refusal](err); refused {
		return found, "has cosigned nothing that the instance serves", nil
	} else if err != nil {
		return found, "", err
	}
	_, at, signatureErr := w.Cosignature(signed)
	name, tree, parseErr := logdoc.Parse(signed)
	if problem := cmp.Or(signatureErr, parseErr); problem != nil {
		r.note(c, Different, "the checkpoint served for %s: %v", w.Name(), problem)
		return found, "has no valid cosignature", nil
	}
	if name != r.logName {
		r.note(c, Different, "%s cosigned the log %.200s, and this one is %.200s", w.Name(), name, r.logName)
		return found, "cosigned another log", nil
	}
	// The witness may have signed a newer checkpoint than the one that was fetched.
	smaller, larger := tree, r.tree
	if smaller.N > larger.N {
		smaller, larger = larger, smaller
	}
	if agree, err := r.extends(ctx, smaller, larger); err != nil {
		return found, "", err
	} else if !agree {
		r.note(c, Different, "the log is forked: %s cosigned %d leaves that are not the ones served to you", w.Name(), tree.N)
		return found, "cosigned other leaves", nil
	}
	if r.WitnessMaxAge > 0 && time.Since(at) > r.WitnessMaxAge {
		return found, "last cosigned at " + at.Format(time.RFC3339) + ", which is too long ago", nil
	}
	return cosigned{tree.N, at}, "", nil
}

// extends reports whether the instance proves that one tree is the start of another.
func (r *run) extends(ctx context.Context, smaller, larger tlog.Tree) (bool, error) {
	if smaller.N == 0 {
		return true, nil
	}
	p, err := remote.JSON[logdoc.Consistency](ctx, r.instance, fmt.Sprintf("/v1/log/consistency?from=%d&to=%d", smaller.N, larger.N))
	return err == nil && tlog.CheckTree(p.Proof.Hashes(), larger.N, larger.Hash, smaller.N, smaller.Hash) == nil, err
}
