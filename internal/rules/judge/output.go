package judge

import (
	"errors"
	"fmt"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/terms"
)

// judgeOutput judges a 2xx answer, given the error that reading it gave.
func judgeOutput(out answer.Output, malformed error, schema *terms.Schema, assertions []Assertion) row {
	verdict := func(reason, detail string, conforms bool) row {
		return row{reason: reason, detail: detail, live: new(true), conforms: &conforms, delivered: new(reason == Passed)}
	}
	if errors.Is(malformed, answer.ErrEmpty) {
		return verdict(EmptyOutput, "", false)
	}
	if malformed != nil {
		return verdict(MalformedOutput, malformed.Error(), false)
	}
	if schema != nil {
		if err := validate(out, schema); errors.Is(err, terms.ErrTooCostly) {
			return verdict(PastOurLimit, "", false)
		} else if err != nil {
			return verdict(BreaksSchema, err.Error(), false)
		}
	}
	if out.IsError() {
		return verdict(ErrorEnvelope, "", true)
	}
	for i, a := range assertions {
		if !out.Meets(a.Pointer, a.Equals, a.Contains) {
			return verdict(FailsAssertion, fmt.Sprintf("assertion %d does not hold", i+1), true)
		}
	}
	return verdict(Passed, "", true)
}

// validate accepts the output if any reading of it fits, since a schema does not
// say whether it describes a stream's events, its last one or all together.
func validate(out answer.Output, schema *terms.Schema) (first error) {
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
