package text_test

import (
	"os/exec"
	"testing"

	"github.com/teppi/teppi/internal/base/text"
)

func TestQuoteSurvivesAShell(t *testing.T) {
	for _, word := range []string{"plain", "", "http://a.test/?x=1&y=$(echo no)", "it's `here`; *"} {
		out, err := exec.Command("sh", "-c", "printf %s "+text.Quote(word)).Output()
		if err != nil || string(out) != word {
			t.Errorf("%q came back as %q (%v)", word, out, err)
		}
	}
}
