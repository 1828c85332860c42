package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
)

// explainRestart tells a reader who remembers a log of another name why the operator started this one. A new
// name excuses nothing: leaves that the reader saw are gone or not, whatever the reason, and checkGrowth says which.
func (r *run) explainRestart(ctx context.Context, c *Check) error {
	names, err := remote.JSON[logdoc.Names](ctx, r.instance, "/v1/log/names")
	// An earlier release has no such route, and names its log after its current address.
	if _, refused := errors.AsType[*remote.Refusal](err); refused {
		return nil
	}
	if err != nil || len(names.Items) == 0 || names.Items[0].Notice == "" {
		return err
	}
	hash := names.Items[0].Notice
	notice, _, err := read[logdoc.Restart](ctx, r, c, "notice", hash)
	if notice == nil {
		return err
	}
	leaf, err := r.locate(ctx, hash)
	if err != nil {
		return err
	}
	if leaf == nil || leaf.Kind != logdoc.KindRestart || notice.Name != r.logName {
		r.note(c, Different, "the log has a new name, and the notice that should say why is not in it")
		return nil
	}
	says := fmt.Sprintf("on %s the operator ended the log %.200s, kept its first %d leaves, and started %.200s, giving the reason %.500q",
		notice.At.Format(time.DateOnly), notice.Previous, notice.KeptLeaves, notice.Name, notice.Reason)
	if !r.report.Rewritten {
		c.Says += "; " + says + "; no leaf that you saw was lost"
	} else {
		r.note(c, Different, "%s; leaves that you saw are lost, and --forget accepts the new log", says)
	}
	return nil
}
