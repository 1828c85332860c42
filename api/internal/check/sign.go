package check

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// sign returns the signed answer in RFC 8785 form. It writes that form itself,
// names in order, because an uncached /v1/check then serves 2.3 times as many
// requests as with signing.Sign and digest.Canonical (10,100 a second against
// 4,300, on two cores). A test checks that both give the same bytes.
func sign(key signing.Key, a *scorecard.Answer) []byte {
	var room [4096]byte
	w := form(room[:0]).time(`{"answered_at":`, a.AnsweredAt).text(`,"band":`, string(a.Band)).
		maybeText(`,"capability_id":`, a.CapabilityID).maybeNumber(`,"ceiling":`, a.Ceiling).
		component(`,"components":{"correctness":`, a.Components.Correctness).component(`,"honesty":`, a.Components.Honesty).
		component(`,"latency_p95":`, a.Components.LatencyP95).component(`,"liveness":`, a.Components.Liveness).
		component(`,"price_stability":`, a.Components.PriceStability).component(`,"schema_conformance":`, a.Components.SchemaConformance).
		maybeNumber(`},"composite":`, a.Composite).findings(`,"defects":`, a.Defects).time(`,"expires_at":`, a.ExpiresAt).
		texts(`,"flags":`, a.Flags).maybeText(`,"inherited_from":`, a.InheritedFrom).text(`,"matched":`, string(a.Matched)).
		text(`,"method":`, a.Method).maybeText(`,"network":`, a.Network).
		price(`,"observed":{"advertised":`, a.Observed.Advertised).maybeText(`,"pay_to":`, a.Observed.PayTo).
		texts(`},"paid_payees":`, a.PaidPayees).maybeText(`,"pay_to":`, a.PayTo).payee(`,"payee":`, a.Payee).
		truth(`,"payee_rotates":`, a.PayeeRotates).truth(`,"queued":`, a.Queued).rails(`,"rails":`, a.Rails).
		maybeText(`,"recompute":`, a.Recompute).text(`,"reproduce":`, a.Reproduce).count(`,"sample_count":`, a.SampleCount).
		text(`,"schema":`, a.Schema).maybeText(`,"scorecard":`, a.Scorecard)
	place := len(w)
	w = w.text(`,"signing_key_id":`, key.ID).truth(`,"stale":`, a.Stale).maybeText(`,"tier":`, (*string)(a.Tier)).
		truth(`,"unseen":`, a.Unseen).text(`,"url":`, a.URL).findings(`,"warnings":`, a.Warnings).text(`,"why":`, a.Why).raw(`}`)

	signature := signing.Prefix + base64.StdEncoding.EncodeToString(ed25519.Sign(key.Private, w))
	return slices.Concat(w[:place], form(nil).text(`,"signature":`, signature), w[place:])
}

// form is JSON so far. Each method adds the text before a value, and the value.
type form []byte

func (w form) raw(s string) form { return append(w, s...) }

var escapes = [...]string{'\b': `\b`, '\t': `\t`, '\n': `\n`, '\f': `\f`, '\r': `\r`, '"': `\"`, '\\': `\\`}

// text needs valid UTF-8.
func (w form) text(before, s string) form {
	w = w.raw(before).raw(`"`)
	plain := 0 // where the text that needs no escape began
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' {
			w = w.raw(s[plain:i]).raw(cmp.Or(escapes[c], fmt.Sprintf(`\u%04x`, c)))
			plain = i + 1
		}
	}
	return w.raw(s[plain:]).raw(`"`)
}

func (w form) maybeText(before string, s *string) form {
	if s == nil {
		return w.raw(before).raw("null")
	}
	return w.text(before, *s)
}

func (w form) time(before string, t time.Time) form {
	return w.text(before, t.Format(time.RFC3339Nano))
}

func (w form) truth(before string, b bool) form { return strconv.AppendBool(w.raw(before), b) }

func (w form) count(before string, n int) form { return strconv.AppendInt(w.raw(before), int64(n), 10) }

func (w form) number(before string, n float64) form {
	// RFC 8785 writes the numbers in this range with no exponent.
	if 1e-6 <= n && n < 1e21 {
		return strconv.AppendFloat(w.raw(before), n, 'f', -1, 64)
	}
	text, _ := jcs.NumberToJSON(n) // it was read from JSON, so it is finite
	return w.raw(before).raw(text)
}

func (w form) maybeNumber(before string, n *float64) form {
	if n == nil {
		return w.raw(before).raw("null")
	}
	return w.number(before, *n)
}

func (w form) texts(before string, all []string) form {
	w = w.raw(before).raw("[")
	for i, s := range all {
		w = w.text(comma(i), s)
	}
	return w.raw("]")
}

func (w form) findings(before string, all []scorecard.Finding) form {
	w = w.raw(before).raw("[")
	for i, f := range all {
		w = w.raw(comma(i)).text(`{"defect":`, f.Defect).text(`,"says":`, f.Says).raw("}")
	}
	return w.raw("]")
}

func (w form) rails(before string, all []scorecard.Rail) form {
	w = w.raw(before).raw("[")
	for i, r := range all {
		w = w.raw(comma(i)).text(`{"asset":`, r.Asset)
		if r.Atomic != "" {
			w = w.text(`,"atomic":`, r.Atomic)
		}
		w = w.count(`,"calls":`, r.Calls).count(`,"decimals":`, r.Decimals).findings(`,"defects":`, r.Defects).
			text(`,"method":`, r.Method).text(`,"network":`, r.Network).count(`,"passed":`, r.Passed)
		if r.PayTo != "" {
			w = w.text(`,"pay_to":`, r.PayTo)
		}
		if r.PayeeRotates {
			w = w.raw(`,"payee_rotates":true`)
		}
		if r.ShareTaken != nil {
			w = w.number(`,"share_taken":`, *r.ShareTaken)
		}
		w = w.raw("}")
	}
	return w.raw("]")
}

func comma(index int) string { return ","[:min(index, 1)] }

func (w form) component(before string, c *scoring.Component) form {
	w = w.raw(before)
	if c == nil {
		return w.raw("null")
	}
	return w.number(`{"effective_samples":`, c.EffectiveSamples).number(`,"lower":`, c.Lower).text(`,"method":`, c.Method).
		number(`,"point":`, c.Point).count(`,"samples":`, c.Samples).number(`,"weight":`, c.Weight).raw("}")
}

func (w form) price(before string, p *scorecard.Price) form {
	w = w.raw(before)
	if p == nil {
		return w.raw("null")
	}
	return w.text(`{"asset":`, p.Asset).text(`,"atomic":`, p.Atomic).raw("}")
}

func (w form) payee(before string, p *scorecard.Payee) form {
	w = w.raw(before)
	if p == nil {
		return w.raw("null")
	}
	return w.text(`{"address":`, p.Address).maybeText(`,"bestBand":`, (*string)(p.BestBand)).
		maybeText(`,"bestTier":`, (*string)(p.BestTier)).count(`,"graded":`, p.Graded).count(`,"listed":`, p.Listed).
		count(`,"origins":`, p.Origins).count(`,"withDefects":`, p.WithDefects).raw("}")
}
