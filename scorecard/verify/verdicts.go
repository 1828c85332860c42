package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

// checkVerdicts judges each entry's transcripts again.
func (r *run) checkVerdicts(ctx context.Context, c *Check) error {
	if _, known := judge.Under(r.card.VerifierVersion); !known {
		r.note(c, Incomplete, "%v", unknownVersion("verifier", r.card.VerifierVersion))
	}
	judged, err := r.judgeAll(ctx, c, r.entries)
	paidFor := map[[2]string]string{}
	for _, e := range r.entries {
		if e.payment == nil {
			continue
		}
		payment := [2]string{e.payment.Payer, e.payment.ID}
		if first, seen := paidFor[payment]; seen {
			r.note(c, Different, "probe results %s and %s claim the same payment", first, e.hash)
		}
		paidFor[payment] = e.hash
	}
	c.Says = fmt.Sprintf("%d of %d probe results judged again from their transcripts", judged, len(r.entries))
	if !r.whole {
		r.note(c, Incomplete, "a probe result that cannot be read cannot be judged")
	}
	return err
}

// judgeAll returns how many of the entries could be judged again.
func (r *run) judgeAll(ctx context.Context, c *Check, entries []*entry) (int64, error) {
	var judged atomic.Int64
	err := each(ctx, entries, func(ctx context.Context, e *entry) error {
		transcripts, all := map[string][]byte{}, true
		for _, hash := range e.Observed.Evidence() {
			data, err := r.fetch(ctx, c, "transcript", hash)
			if err != nil {
				return err
			}
			transcripts[hash], all = data, all && data != nil
		}
		if err := r.checkRequests(e, transcripts); err != nil {
			r.note(c, Different, "probe result %s: %v", e.hash, err)
		}
		if all && r.judgeAgain(c, e, transcripts) {
			judged.Add(1)
		}
		return nil
	})
	return judged.Load(), err
}

// judgeAgain puts the verdict that the transcripts give in place of the stated one.
func (r *run) judgeAgain(c *Check, e *entry, transcripts map[string][]byte) bool {
	rules, known := judge.Under(e.VerifierVersion)
	if !known {
		r.note(c, Incomplete, "%v", unknownVersion("verifier", e.VerifierVersion))
		return false
	}
	verdict, err := rules.Judge(e.Observed, func(hash string) ([]byte, error) { return transcripts[hash], nil })
	again := verdict.Paid
	if e.Tier == scoring.Liveness {
		again = verdict.Free
	}
	if err == nil && again == nil {
		err = errors.New("its transcripts give no probe result")
	}
	var document []byte
	if err == nil {
		document, err = digest.Canonical(again)
	}
	if err != nil {
		r.note(c, Different, "probe result %s: %.200s", e.hash, err)
		return true
	}
	e.Entry = again
	if !bytes.Equal(document, e.document) {
		r.note(c, Different, "probe result %s is not what its transcripts give: %s", e.hash, differences(e.document, document))
	}
	return true
}

func attempt(e *entry) *judge.Attempt {
	if e.Observed.Purchase == nil {
		return nil
	}
	return e.Observed.Purchase.Attempt
}
