package command

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheDemoAndTheCommandsThatItSuggests(t *testing.T) {
	openRouter(t)
	t.Setenv("DATABASE_URL", "not for the demo")
	var dir string
	t.Cleanup(func() {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s is left behind", dir)
		}
	})
	page, out := serving(t, "demo --listen 127.0.0.1:0", `grades page is at (\S+)`)
	says(t, out, "upstreams are scripted", `said "That is 42"`, "anchored, hostKey, cosigned. Failed: none", "these fail: outputCommit", "judged again, and give the same counts",
		"erc8004:84532:2 pass posted", "openrouter:thinker pass", "openrouter:busy pass",
		"openrouter:small-model fail posted", "openrouter:unstoppable fail posted", "openrouter:floats unknown held")
	dir = regexp.MustCompile(`(\S+)/receipt.json`).FindStringSubmatch(out)[1]

	for _, variable := range regexp.MustCompile(`([A-Z_]+)=(\S+)`).FindAllStringSubmatch(out, -1) {
		t.Setenv(variable[1], variable[2])
	}
	suggested := regexp.MustCompile(`(?m)^  assay (.*)`).FindAllStringSubmatch(out, -1)
	if len(suggested) != 3 {
		t.Errorf("it suggests %q", suggested)
	}
	for _, line := range suggested {
		assay(t, 0, strings.ReplaceAll(os.ExpandEnv(line[1]), "'", ""))
	}
	response, err := http.Get(page)
	sure(0, err)
	defer response.Body.Close()
	says(t, string(sure(io.ReadAll(response.Body))), "upstreams are scripted", "Our gateway drops the stop parameter")
}
