package suite

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	// OwnID names the generated suite. A recount generates a bundle's cases
	// again from its seed, so any change to them or to judging needs a new id.
	OwnID = "teppi-checks/tool-calls-v1"
	// DefaultRounds gives a run enough cases to show a host that fails one kind.
	DefaultRounds = 30

	// roomy leaves a reasoning model space to think before it calls.
	roomy = 2048
)

var kinds = []struct {
	name string
	make func(dice) Case
	// task completes "The task is to".
	task string
}{
	{"enum", enumCase, "call a tool with a value from a fixed list"},
	{"fields", fieldsCase, "call a tool with several fields, such as a date and a count"},
	{"number", numberCase, "pass a decimal number to a tool exactly"},
	{"no_tool", noToolCase, "answer a sum in text, without calling any of the tools on offer"},
	{"nested", nestedCase, "fill in a tool's nested objects and arrays"},
	{"verbatim", verbatimCase, "copy quotes, backslashes and non-ASCII text into a tool's argument"},
	{"context", contextCase, "use a fact from early in a long system message"},
	{"follow_up", followUpCase, "use the result of an earlier tool call"},
	{"token_cap", tokenCapCase, "send and bill no more tokens than the request allows"},
	{"stop", stopCase, "end the answer at a stop sequence"},
}

// Generate makes rounds cases of every kind. The same seed gives the same cases.
func Generate(seed string, rounds int) (*Suite, error) {
	if seed == "" {
		return nil, errors.New("the seed is empty")
	}
	if rounds < 1 || rounds > MaxRequests/len(kinds) {
		return nil, fmt.Errorf("%d repeats: the generated suite has between 1 and %d cases of each kind", rounds, MaxRequests/len(kinds))
	}
	s := &Suite{ID: OwnID, Seed: seed, Repeats: 1}
	d := dice{rand.NewChaCha8(sha256.Sum256([]byte(seed)))}
	for round := range rounds {
		for _, kind := range kinds {
			c := kind.make(d)
			c.Name, c.Kind = fmt.Sprintf("%s_%d", kind.name, round+1), kind.name
			if c.MaxTokens == 0 {
				c.MaxTokens = roomy
			}
			s.Cases = append(s.Cases, c)
		}
	}
	return s, s.Prepare()
}

// Regenerate makes anew the suite that s claims to be.
func (s *Suite) Regenerate() (*Suite, error) { return s.Grown(len(s.Cases)) }

// Grown returns a generated suite of n cases, rounded down to whole rounds, that begins with those of s.
func (s *Suite) Grown(n int) (*Suite, error) { return Generate(s.Seed, Rounds(n)) }

// First returns a generated suite's first n cases. A fixed suite is always asked whole.
func (s *Suite) First(n int) *Suite {
	first := *s
	if s.Seed != "" {
		first.Cases = s.Cases[:n]
	}
	return &first
}

// CanEndAt reports whether a host may be asked only the first n cases, which must be whole rounds of a generated suite.
func (s *Suite) CanEndAt(n int) bool {
	return s.Seed != "" && n > 0 && n <= len(s.Cases) && n%len(kinds) == 0
}

// Rounds is how many whole rounds, of one case of each kind, there are in n generated cases.
func Rounds(n int) int { return n / len(kinds) }

// Size is how many cases there are in that many rounds.
func Size(rounds int) int { return rounds * len(kinds) }

// Task completes "The task is to" for a kind of the generated suite, and is empty for any other.
func Task(checksID, kind string) string {
	for _, k := range kinds {
		if checksID == OwnID && k.name == kind {
			return k.task
		}
	}
	return ""
}

// dice rests on ChaCha8 alone, whose output is specified, so that a new
// release of Go cannot change a suite.
type dice struct{ source *rand.ChaCha8 }

// between includes both ends.
func (d dice) between(low, high int) int { return low + int(d.source.Uint64()%uint64(high-low+1)) }

func pick[T any](d dice, from ...T) T { return from[d.between(0, len(from)-1)] }

// some draws n distinct items in random order.
func some[T any](d dice, n int, from []T) []T {
	from = slices.Clone(from)
	for i := range n {
		j := d.between(i, len(from)-1)
		from[i], from[j] = from[j], from[i]
	}
	return from[:n]
}

// code looks like KDX-40817.
func (d dice) code() string {
	const letters = "BCDFGHJKLMNPQRSTVWXZ"
	return fmt.Sprintf("%s-%d", some(d, 3, []byte(letters)), d.between(10000, 99999))
}

// object encodes one of this package's own argument structs, which cannot fail.
func object[T any](arguments T) json.RawMessage {
	data, _ := json.Marshal(arguments)
	return data
}
