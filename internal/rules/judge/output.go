package judge

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// output is a whole answer under a status of success.
type output struct {
	*call
	answer.Output
	// unread is why the body could not be read, or nil.
	unread  error
	promise answer.Promise
}

// outputRules is the table for output. The first rule that applies decides, and output to which none applies passes.
var outputRules = []func(output) (row, bool){
	output.hasNoBody, output.isMalformed, output.complainsOfOurInput, output.isHollowStream, output.breaksSchema,
	output.isError, output.isEmptyCompletion, output.failsAssertion, output.provesNothing,
}

func hasOutput(c *call) (row, bool) {
	if c.reply.Status/100 != 2 || !isWhole(c.ending, c.reply) {
		return row{}, false
	}
	o := output{call: c, promise: c.trail().promise}
	o.Output, o.unread = answer.Read(c.reply, c.ending != Complete)
	if errors.Is(o.unread, transcript.ErrTooLarge) {
		return unseen(PastOurLimit), true
	}
	for _, applies := range outputRules {
		if r, decided := applies(o); decided {
			return c.withOutput(r, o.Output), true
		}
	}
	r := passed()
	if o.promise.LacksResults(o.Output) {
		r.warnings = []string{EmptyResult}
	}
	return c.withOutput(r, o.Output), true
}

// hasNoBody passes an action that succeeded, if the seller promised nothing more.
func (o output) hasNoBody() (row, bool) {
	if !errors.Is(o.unread, answer.ErrEmpty) {
		return row{}, false
	}
	if isBareSuccess(o.reply) && !o.outputPromised() && len(o.Purchase.Assertions) == 0 {
		return passed(), true
	}
	return malformed(EmptyOutput, ""), true
}

func isBareSuccess(reply transcript.Response) bool {
	return reply.Status == http.StatusNoContent || reply.Status == http.StatusCreated && reply.Header.Get("Location") != ""
}

// outputPromised does not count a JSON media type, which middleware fills in by default.
func (c *call) outputPromised() bool {
	mediaType := c.promisedMediaType()
	return c.trail().promise.Made() || mediaType != "" && !strings.Contains(mediaType, "json")
}

func (c *call) promisedMediaType() string {
	return strings.ToLower(loose.Parse(c.reading.Resource).Get("mimeType").Or(loose.Parse(c.rail.Raw).Get("mimeType")).Text())
}

func (o output) isMalformed() (row, bool) {
	err := o.unread
	if err == nil {
		err = o.CheckMedia()
	}
	if broken, ok := errors.AsType[answer.Malformed](err); ok {
		return malformed(MalformedOutput, broken.Code), true
	}
	return unseen(PastOurLimit), err != nil
}

func (o output) complainsOfOurInput() (row, bool) {
	return o.refusedOurInput(), !o.sellersInput() && (o.IsError(o.promise) || o.IsOnlyAComplaint()) && o.blamesOurInput()
}

func (o output) isHollowStream() (row, bool) {
	return malformed(EmptyOutput, "keep_alives"), o.IsHollow()
}

func (o output) breaksSchema() (row, bool) {
	err := o.promise.Validate(o.Output)
	switch invalid, isInvalid := errors.AsType[*terms.InvalidError](err); {
	case err == nil, o.trail().schemaIsOfTheJob(o.Output):
		return row{}, false
	case isInvalid:
		keyword, subject := terms.BrokenRule(invalid)
		return malformed(BreaksSchema, strings.TrimSuffix(fmt.Sprintf("%s at %s: %s", keyword, cmp.Or(invalid.Path, "/"), subject), ": ")), true
	case errors.Is(err, answer.ErrNoNamedField):
		return malformed(NoNamedField, ""), true
	}
	return unseen(PastOurLimit), true
}

func (o output) isError() (row, bool) { return wrong(ErrorEnvelope, ""), o.IsError(o.promise) }

// isEmptyCompletion does not blame a model that spent its tokens on reasoning, or that
// a limit in our own request cut short.
func (o output) isEmptyCompletion() (row, bool) {
	chat := o.Chat()
	if chat.CutShort && (chat.Reasons || !o.sellersInput()) || chat.Reasons && o.ending != Complete {
		return unseen(EmptyCompletion), !chat.Replies
	}
	return wrong(EmptyCompletion, ""), chat.Found && !chat.Replies
}

func (o output) failsAssertion() (row, bool) {
	for i, a := range o.Purchase.Assertions {
		if field := a.brokenBy(o.Output, o.Observation.At); field != "" {
			return wrong(FailsAssertion, fmt.Sprintf("expect[%d].%s", i+1, field)), true
		}
	}
	return row{}, false
}

// provesNothing is for output that no schema and no assertion vouches for. An example is
// no contract, so an answer that is unlike it earns no pass, but is not called a failure.
func (o output) provesNothing() (row, bool) {
	switch {
	case o.promise.Vouches(o.Output) && !o.trail().schemaIsOfTheJob(o.Output), len(o.Purchase.Assertions) > 0:
		return row{}, false
	case o.IsEmptyJSON() && o.promise.Made():
		return malformed(EmptyOutput, ""), true
	case o.IsEmptyJSON():
		return unseen(EmptyOutput), true
	}
	return unseen(UnlikeExample), o.promise.UnlikeExample(o.Output) && !o.trail().exampleIsOfTheJob()
}
