package verify

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

// checkVerdicts judges each entry's transcripts again.
func (r *run) checkVerdicts(ctx context.Context, c *Check) error {
	if judges[r.card.VerifierVersion] == nil {
		r.note(c, Incomplete, "%v", unknownVersion("verifier", r.card.VerifierVersion))
	}
	var judged atomic.Int64
	err := each(ctx, r.entries, func(ctx context.Context, e *entry) error {
		transcripts, all := map[string][]byte{}, true
		for _, hash := range e.Observed.Evidence() {
			data, err := r.fetch(ctx, c, "transcript", hash)
			if err != nil {
				return err
			}
			transcripts[hash], all = data, all && data != nil
		}
		if err := r.readRequests(e, transcripts); err != nil {
			r.note(c, Different, "entry %s: %v", e.hash, err)
		}
		if all && r.judgeAgain(c, e, transcripts) {
			judged.Add(1)
		}
		return nil
	})
	paidFor := map[authorization]string{}
	for _, e := range r.entries {
		if e.payment == nil {
			continue
		}
		if first, seen := paidFor[*e.payment]; seen {
			r.note(c, Different, "entries %s and %s claim the same payment", first, e.hash)
		}
		paidFor[*e.payment] = e.hash
	}
	c.Says = fmt.Sprintf("%d of %d entries judged again from their transcripts", judged.Load(), len(r.entries))
	if !r.whole {
		r.note(c, Incomplete, "an entry that cannot be read cannot be judged")
	}
	return err
}

// judgeAgain puts the verdict that the transcripts give in place of the stated one.
func (r *run) judgeAgain(c *Check, e *entry, transcripts map[string][]byte) bool {
	rules, known := judges[e.VerifierVersion]
	if !known {
		r.note(c, Incomplete, "%v", unknownVersion("verifier", e.VerifierVersion))
		return false
	}
	verdict, err := rules(e.Observed, func(hash string) ([]byte, error) { return transcripts[hash], nil })
	again := verdict.Paid
	if e.Tier == scoring.Liveness {
		again = verdict.Free
	}
	if err == nil && again == nil {
		err = errors.New("its transcripts give no entry")
	}
	var document []byte
	if err == nil {
		document, err = digest.Canonical(again)
	}
	if err != nil {
		r.note(c, Different, "entry %s: %.200s", e.hash, err)
		return true
	}
	if e.Entry = again; !bytes.Equal(document, e.document) {
		r.note(c, Different, "entry %s is not what its transcripts give: %s", e.hash, differences(e.document, document))
	}
	return true
}

// readRequests checks what judging takes for granted: that the requests went to
// this seller, and that the settlement pays its offer.
func (r *run) readRequests(e *entry, transcripts map[string][]byte) (err error) {
	if s, o := e.Settlement, e.Offer; s != nil && (o == nil || s.Network != o.Network || !strings.EqualFold(s.PayTo, o.PayTo) || !strings.EqualFold(s.Asset, o.Asset)) {
		return errors.New("its settlement is not in the network, asset and payee of the seller's offer")
	}
	if _, err := r.firstRequest(e.Observed.Handshake, transcripts); err != nil || attempt(e) == nil {
		return err
	}
	header, err := r.firstRequest(attempt(e).Exchanges, transcripts)
	if header != nil && err == nil {
		e.payment, err = readAuthorization(header)
	}
	return err
}

// firstRequest returns the headers of the first request, or nil if it is not at hand.
func (r *run) firstRequest(exchanges []judge.Exchange, transcripts map[string][]byte) (textproto.MIMEHeader, error) {
	if len(exchanges) == 0 || transcripts[exchanges[0].RequestHash] == nil {
		return nil, nil
	}
	message := textproto.NewReader(bufio.NewReader(bytes.NewReader(transcripts[exchanges[0].RequestHash])))
	line, _ := message.ReadLine()
	header, _ := message.ReadMIMEHeader()
	if u, err := url.Parse(r.card.URL); err != nil || !strings.HasPrefix(line, r.card.Method+" ") || header.Get("Host") != u.Host {
		return nil, fmt.Errorf("its request is not to this capability, but %.100q on %.100q", line, header.Get("Host"))
	}
	return header, nil
}

func attempt(e *entry) *judge.Attempt {
	if e.Observed.Purchase == nil {
		return nil
	}
	return e.Observed.Purchase.Attempt
}
