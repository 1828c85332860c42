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
	hosts, _ := openRouter(t)
	t.Setenv("OPENROUTER_URL", hosts+"/nothing")
	t.Setenv("DATABASE_URL", "not for the demo")
	var dir string
	t.Cleanup(func() {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s is left behind", dir)
		}
	})
	page, out := serving(t, "demo --listen 127.0.0.1:0", `grades page is at (\S+)`)
	says(t, out, "upstreams are scripted", `said "That is 42"`, "anchored, hostKey, cosigned. Failed: none", "these fail: outputCommit",
		"judged again, and give the same counts",
		"erc8004:84532:2 pass posted", "openrouter:thinker pass", "openrouter:busy pass",
		"openrouter:small-model fail posted, after 7 days", "openrouter:unstoppable fail posted", "openrouter:floats unknown held until",
		"refuses stop", "openrouter:dodger fail posted")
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
	verifiers := regexp.MustCompile(`--verifiers \S+`).FindString(out)
	says(t, assay(t, 1, "status --model sandbox/scripted --host openrouter:unstoppable "+verifiers), "fail:", "which the grade names")
	get := func(url string) string {
		response, err := http.Get(url)
		sure(0, err)
		defer response.Body.Close()
		return string(sure(io.ReadAll(response.Body)))
	}
	says(t, get(page), "upstreams are scripted", "Our gateway drops the stop parameter")
	for host, deadline := range map[string]string{"unstoppable": "Your 7 days ended", "floats": "You have until"} {
		says(t, get(regexp.MustCompile(host + ` +(http\S+)`).FindStringSubmatch(out)[1]), deadline)
	}
}
