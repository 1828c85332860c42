package console

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/operator/outcomes"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// shownSteps bounds the transcripts of the unpaid or the paid part, as a job may be polled for a day. The last is always shown.
const shownSteps = 8

var paymentHeader = regexp.MustCompile(`(?im)^(x-payment|payment-signature):[^\r\n]*`)

type probeView struct {
	header
	outcomes.Detail
	Steps []step
}

// step is one request and what came back.
type step struct {
	Title string
	// Skipped counts the steps before it that are not shown.
	Skipped int
	// Status is 0 if there was no response, or if it is withheld.
	Status       int
	Milliseconds int
	// Ending is empty if the response was whole.
	Ending            string
	Request, Response look.Message
}

var probePage = newPage[probeView]("probe")

func (c *console) probe(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	detail, err := outcomes.ReadDetail(ctx, c.DB, text.Safe(r.PathValue("id")))
	if errors.Is(err, outcomes.ErrUnknown) {
		c.notFound(w, "No such probe", "No probe has this id. After 30 days, probes that left no result are merged into one. Search by URL.")
		return
	}
	view := probeView{header: c.header(), Detail: detail}
	if err == nil {
		view.Steps, err = c.readSteps(ctx, "Unpaid request", detail.Observation.Handshake, false)
	}
	if purchase := detail.Observation.Purchase; err == nil && purchase != nil && purchase.Attempt != nil {
		var paid []step
		cashable := detail.Payment == nil || detail.Payment.ResolvedAt == nil
		paid, err = c.readSteps(ctx, "Paid request", purchase.Attempt.Exchanges, cashable)
		view.Steps = append(view.Steps, paid...)
	}
	if err != nil {
		c.failed(w, r, err)
		return
	}
	write(w, probePage, http.StatusOK, view)
}

// readSteps shows no byte that could hold a cashable payment. A seller can repeat the signature in any
// form, in its response or in a link that we follow, so that leaves only the first request without its payment header.
func (c *console) readSteps(ctx context.Context, title string, exchanges []judge.Exchange, cashable bool) (steps []step, err error) {
	for i, x := range exchanges {
		s := step{
			Title: title, Milliseconds: int(math.Ceil(x.ElapsedMS)), Ending: findings.Endings.Get(string(x.Ending)).Meaning,
		}
		if i > 0 {
			s.Title = fmt.Sprintf("%s, follow-up %d", title, i)
		}
		if i >= shownSteps {
			if i < len(exchanges)-1 {
				continue
			}
			s.Skipped = i - shownSteps
		}
		stored, err := evidence.GetAll(ctx, c.DB, []string{x.RequestHash, x.ResponseHash})
		if err != nil {
			return nil, err
		}
		request, response := stored[x.RequestHash], stored[x.ResponseHash]
		if reply, err := transcript.ParseResponse(response); err == nil {
			s.Status = reply.Status
		}
		if cashable {
			request = paymentHeader.ReplaceAll(request, []byte("$1: (hidden while the payment is open)"))
		}
		s.Request = showMessage("Request", x.RequestHash, request, cashable && i > 0)
		s.Response = showMessage("Response", x.ResponseHash, response, cashable)
		steps = append(steps, s)
	}
	return steps, nil
}

func showMessage(title, hash string, stored []byte, hidden bool) look.Message {
	switch {
	case hash != "" && len(stored) == 0:
		return look.Message{Title: title, Notes: []string{"These bytes have been withheld."}}
	case hash != "" && hidden:
		return look.Message{Title: title, Notes: []string{"It is hidden while the payment is open, since it could repeat the signature."}}
	}
	return look.ShowMessage(title, "", stored)
}
