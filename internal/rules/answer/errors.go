package answer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

// maxErrorBytes is more than any error needs.
const maxErrorBytes = 64 << 10

var (
	// errorNames are the fields that hold an error.
	errorNames = wordsOf(`error errors err errorcode errormessage errormsg errortype errordescription errordetail errordetails
		errorreason errortext errcode errmsg errno exception fault`)
	// framingNames are the fields that any answer may have, and so say nothing of a result.
	framingNames = wordsOf(`message msg code status statuscode success ok iserror detail details reason description type title hint
		help docs documentation documentationurl timestamp time ts path method id requestid traceid jsonrpc retry retryable
		retryafter stack meta object note notice disclaimer terms version apiversion service support refunded charged usage
		example examples`)
	// findingNames are the fields in which a checker gives its finding, beside an error that explains it.
	findingNames = wordsOf(`valid isvalid verified exists found reachable available passed safe allowed match matches deliverable up healthy`)
	// wrapperNames are the fields under which an API puts its real answer.
	wrapperNames = []string{"data", "result", "response", "body", "output"}

	noError     = wordsOf(`false 0 none ok null success successful succeeded noerror 200`)
	errorEvent  = regexp.MustCompile(`(?im)^event: ?error\r?$`)
	httpError   = regexp.MustCompile(`^[45]\d\d$`)
	errorStatus = wordsOf(`error err fail failed failure`)
)

// IsError reports whether the output is an error in place of a result. A result that
// reports on some other failure, such as a simulation's, is not.
func (o Output) IsError(p Promise) bool {
	if o.events == nil {
		return len(o.body) <= maxErrorBytes && p.isError(o.document(), 0)
	}
	if o.mediaType == eventStream && errorEvent.Match(o.body) {
		return true
	}
	events := o.contentEvents()
	if o.mediaType != eventStream && len(events) > 0 {
		// One line of a batch may fail while the batch is delivered.
		events = events[len(events)-1:]
	}
	return slices.ContainsFunc(events, func(e event) bool {
		return len(e.data) <= maxErrorBytes && p.isError(loose.Parse(e.data), 0)
	})
}

func (p Promise) isError(v loose.Value, depth int) bool {
	f := fieldsOf(v)
	if f["iserror"].IsTrue() || f.word("type") == "responsefailed" {
		return true
	}
	signs := f.errorSigns()
	var rest []string
	for name, value := range f {
		if !errorNames[name] && !framingNames[name] && !blank(value) {
			rest = append(rest, name)
		}
	}
	switch {
	case len(signs) == 0 && len(rest) == 0:
		// Beside anything else, such a code could be what a link checker found.
		return f["message"].IsText() && !p.declared["statuscode"] && httpError.MatchString(f["statuscode"].Or(f["code"]).Or(f["status"]).String())
	case len(signs) == 0:
		// The error may lie alone under a wrapper.
		return len(rest) == 1 && depth < 2 && slices.Contains(wrapperNames, rest[0]) && p.within(rest[0]).isError(f[rest[0]], depth+1)
	case p.sells(f, signs):
		return false
	case slices.ContainsFunc(rest, func(name string) bool { return findingNames[name] && f[name].IsBool() }):
		return false
	case slices.ContainsFunc(rest, func(name string) bool { return holdsResult(name, f[name]) }):
		return false
	case len(rest) <= 1:
		// A lone number beside "success": false is a finding, such as the gas that a simulation used.
		return len(rest) == 0 || !f[rest[0]].IsNumber() || slices.ContainsFunc(signs, func(name string) bool { return errorNames[name] })
	}
	// An answer that says twice that it failed, and adds only words, is repeating the request.
	return len(signs) > 1 && !slices.ContainsFunc(rest, func(name string) bool { return f[name].IsNumber() || isContainer(f[name]) })
}

// errorSigns names the fields that say that something failed.
func (f fields) errorSigns() (names []string) {
	// Some APIs send a code of zero, with a message that says that all went well.
	code := f["errcode"].Or(f["errorcode"]).Or(f["errno"]).String()
	allWell := code != "" && strings.Trim(code, "0") == ""
	for name, value := range f {
		switch {
		case errorNames[name] && !blank(value) && !noError[fold(value.String())] && (!allWell || name == "error" || name == "errors"),
			name == "type" && f.word(name) == "error",
			(name == "ok" || name == "success") && f.isFalse(name),
			name == "status" && errorStatus[f.word(name)]:
			names = append(names, name)
		}
	}
	return names
}

// holdsResult reports whether a field holds part of a result, as GraphQL sends beside its errors.
func holdsResult(name string, v loose.Value) bool {
	return (slices.Contains(wrapperNames, name) || name == "results" || name == "items") &&
		slices.ContainsFunc(parts(v), func(part loose.Value) bool { return !blank(part) }) && len(fieldsOf(v).errorSigns()) == 0
}

// sells reports whether the signs of an error are the seller's product, as they are for
// a validator. The seller must have declared them, and the answer must have most of the
// other fields that it declared.
func (p Promise) sells(f fields, signs []string) bool {
	if slices.ContainsFunc(signs, func(name string) bool { return !p.declared[name] }) {
		return false
	}
	var others, present int
	for name := range p.declared {
		if errorNames[name] || framingNames[name] {
			continue
		}
		others++
		if f[name].Present() {
			present++
		}
	}
	if others > 0 {
		return 2*present > others
	}
	// A list of errors can be all that a seller offers, but a bare failure can't.
	for name := range f {
		if !p.declared[name] {
			return false
		}
	}
	return f["errors"].IsList() && !f["errors"].Empty()
}
