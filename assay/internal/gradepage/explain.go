package gradepage

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/base/text"
)

// Task says in plain words what a kind of case asks for, or is empty for a fixed suite's kind.
func (r row) Task(kind string) string { return suite.Task(r.ChecksID, kind) }

// Wrong is how many of the host's answers failed.
func (r row) Wrong() uint32 { return r.Total - r.Passed }

// commands reproduce a posted grade.
type commands struct {
	// Recount derives it from the chain and the evidence.
	Recount string
	// Regrade asks the same cases again. It is empty for a fixed suite, whose file the reader lacks.
	Regrade string
}

func (r row) commands(v *verifier.Verifier) commands {
	names := []string{"--model", r.ModelID, "--host", r.Host, "--reference", cmp.Or(r.ReferenceHost, r.Host)}
	c := commands{Recount: "VERIFIER_REGISTRY=" + v.Chain.Verifiers.Hex() + " assay status " +
		shell(append(names, "--verifiers", v.Wallet.Address.Hex(), "--evidence", v.URL("/evidence")))}
	if r.Seed != "" {
		asked := int(r.Total + r.Unanswered)
		c.Regrade = "assay grade " +
			shell(append(names, "--seed", r.Seed, "--repeats", fmt.Sprint(suite.Rounds(asked)), "--max-cases", fmt.Sprint(asked)))
	}
	return c
}

// shell quotes each word, since hosts' names are others' text.
func shell(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.Quote(word)
	}
	return strings.Join(quoted, " ")
}
