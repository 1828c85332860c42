package terms

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// ECMAScript's \s is wider than Go's. Each list opens with a class escape and
// ends with a range, so that a hyphen beside it cannot form a range.
const (
	spaces    = `\s\v\x{a0}\x{1680}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}\x{2000}-\x{200a}`
	nonSpaces = `\d\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

// patternToken cuts an ECMAScript pattern into the pieces that may need rewriting.
var patternToken = regexp.MustCompile(
	`(?s)^(?:\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]+\}|\\x[0-9a-fA-F]{2}|\\.|\(\?P?<\w+>|\(\?:?|\[\^?\]?|\{,|.)`)

// pattern is an ECMAScript regular expression. It is compiled only during
// validation, where that work is counted.
type pattern struct {
	source string
	// translated is its Go spelling, and size about how many instructions that needs.
	translated string
	size       int64
	// opaque is true if Go cannot run it, as with look-ahead or a back reference.
	opaque bool
}

func (p *pattern) String() string { return p.source }

// MatchString is what the compiler's interface asks for; validation uses run.matches.
func (p *pattern) MatchString(s string) bool {
	matched, _ := regexp.MatchString(p.translated, s)
	return matched || p.opaque
}

// parsePattern fails only for mistakes that ECMAScript would refuse as well.
func parsePattern(source string) (jsonschema.Regexp, error) {
	var t translation
	for rest := source; rest != ""; {
		token := patternToken.FindString(rest)
		if t.inClass && strings.ContainsAny(token[:1], "[({") {
			token = token[:1]
		}
		t.out.WriteString(t.rewrite(token))
		rest = rest[len(token):]
	}
	p := &pattern{source: source, translated: t.out.String(), opaque: t.opaque}
	tree, err := syntax.Parse(p.translated, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		switch fault.Code {
		case syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket, syntax.ErrTrailingBackslash:
			return nil, err
		case syntax.ErrMissingRepeatArgument, syntax.ErrInvalidRepeatOp, syntax.ErrInvalidCharRange:
			if !t.opaque { // else one of our stand-ins may be the cause
				return nil, err
			}
		}
		p.opaque = true
		return p, nil
	}
	p.size = programSize(tree)
	return p, nil
}

type translation struct {
	out             strings.Builder
	inClass, opaque bool
}

func (t *translation) rewrite(token string) string {
	switch {
	case token[0] == '\\' && len(token) > 1:
		return t.escape(token)
	case t.inClass && token == "[":
		return `\[`
	case t.inClass:
		t.inClass = token != "]"
	case token == "[]":
		return `[^\s\S]`
	case token == "[^]":
		return `[\s\S]`
	case token[0] == '[':
		t.inClass = true
	case strings.HasPrefix(token, "(?"):
		t.opaque = t.opaque || token == "(?" // look-around, or flags
		return "(?:"
	case token == "{,": // a count in some dialects, and text in others
		t.opaque = true
	}
	return token
}

func (t *translation) escape(token string) string {
	switch c := token[1]; {
	case c == 's' || c == 'S':
		class := map[byte]string{'s': spaces, 'S': nonSpaces}[c]
		if t.inClass {
			return class
		}
		return "[" + class + "]"
	case c == 'b' && t.inClass:
		return `\x08`
	case c == 'u' && len(token) > 2:
		hex := strings.ToLower(strings.Trim(token[2:], "{}"))
		if isSurrogate := len(hex) == 4 && hex >= "d800" && hex < "e000"; !isSurrogate {
			return `\x{` + hex + `}`
		}
	case c == 'x' && len(token) > 2, strings.IndexByte("dDwWbBfnrtv !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", c) >= 0:
		return token
	}
	t.opaque = true
	return "_"
}

func programSize(tree *syntax.Regexp) int64 {
	size := int64(1)
	if tree.Op == syntax.OpLiteral {
		size = int64(len(tree.Rune))
	}
	for _, sub := range tree.Sub {
		size += programSize(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= int64(max(1, tree.Min, tree.Max))
	}
	return size
}

// matches is undecided for a pattern that Go cannot run.
func (r *run) matches(re jsonschema.Regexp, s string) verdict {
	const stepsPerInstruction, movesPerStep = 40, 8
	p, ok := re.(*pattern)
	if !ok || p.opaque {
		return r.doubt()
	}
	compiled, ok := r.patterns[p]
	if !ok {
		if !r.spend(stepsPerInstruction * (p.size + int64(len(p.translated)))) {
			return invalid
		}
		compiled, _ = regexp.Compile(p.translated) // it has been parsed already
		r.patterns[p] = compiled
	}
	if !r.spend(2+p.size*int64(len(s)+1)/movesPerStep) || !compiled.MatchString(s) {
		return invalid
	}
	return valid
}
