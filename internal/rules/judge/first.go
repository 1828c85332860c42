package judge

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// This file is frozen, its words included. It holds the rules that only verifier
// version 2026.12.1 uses.

func firstPastOurLimit(c *call) (row, bool) { return c.failedIfCharged(PastOurLimit), c.tooLarge() }

func firstNeverDelivered(c *call) (row, bool) {
	return c.failedIfCharged(NeverDelivered), c.reply.Status/100 != 4 || c.followed()
}

func firstHasOutput(c *call) (row, bool) {
	if !c.claimsSuccess() || !isWhole(c.ending, c.reply) {
		return row{}, false
	}
	out, err := answer.Read(c.reply, c.ending != Complete)
	switch {
	case errors.Is(err, transcript.ErrTooLarge):
		return c.failedIfCharged(PastOurLimit), true
	case c.replies[0].Status == http.StatusAccepted && out.FirstIsPending():
		return c.failedIfCharged(NeverDelivered), true
	}
	r := c.firstOutput(out, err)
	if r.reason == PastOurLimit {
		return c.failedIfCharged(PastOurLimit), true
	}
	return c.withOutput(r, out), true
}

func (c *call) firstOutput(out answer.Output, unread error) row {
	if broken, ok := errors.AsType[answer.Malformed](unread); ok {
		return malformed(MalformedOutput, map[string]string{
			answer.BadEncoding: "the body is not in its Content-Encoding",
			answer.BadJSONLine: "a line of the body is not JSON",
			answer.BadJSON:     "the body is not JSON",
			answer.BadXML:      "the body is not XML",
			answer.TextAsMedia: "the body is text, not " + broken.MediaType,
		}[broken.Code])
	}
	if unread != nil {
		return malformed(EmptyOutput, "")
	}
	if err := firstValidate(out, c.schema); errors.Is(err, terms.ErrTooCostly) {
		return malformed(PastOurLimit, "")
	} else if err != nil {
		return malformed(BreaksSchema, err.Error())
	}
	if out.FirstIsError() {
		return wrong(ErrorEnvelope, "")
	}
	for i, a := range c.Purchase.Assertions {
		if !out.Meets(a.Pointer, a.Equals, a.Contains) {
			return wrong(FailsAssertion, fmt.Sprintf("assertion %d does not hold", i+1))
		}
	}
	return passed()
}

func firstValidate(out answer.Output, schema *terms.Schema) (first error) {
	if schema == nil {
		return nil
	}
	for _, document := range out.Documents() {
		err := schema.Validate(document)
		if err == nil || errors.Is(err, terms.ErrTooCostly) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}
