package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teppi/teppi/scoring"
)

func TestScorePrintsTheKnownAnswers(t *testing.T) {
	inputs := must(filepath.Glob("../../scoring/testdata/*.input.json"))
	if len(inputs) == 0 {
		t.Fatal("no inputs")
	}
	for _, input := range inputs {
		want := decoded[scoring.Figures](t, string(must(os.ReadFile(strings.Replace(input, ".input.", ".expect.", 1)))))
		got := teppiJSON[scoring.Figures](t, 0, "score", input)
		if got.Band != want.Band || got.SampleCount != want.SampleCount || want.Composite != nil && *got.Composite != *want.Composite {
			t.Errorf("%s: %+v, want %+v", input, got, want)
		}
		says(t, teppi(t, "score", input).stdout, string(want.Band)+", ", "liveness")
	}
}

func TestExitCodes(t *testing.T) {
	for _, tt := range []struct {
		line string
		exit int
		says string
	}{
		{"score ../../go.mod", 1, "go.mod: "},
		{"score absent.json", 2, "absent.json"},
		{"serve --config absent.toml", 2, "run `teppi init`"},
		{"keys spin", 2, `unknown command "spin"`},
		{"verify", 2, "CAP_ID is missing: run `teppi verify CAP_ID --origin URL`"},
		{"wallets retire", 2, "ADDRESS is missing"},
		{"init here", 2, "too many arguments: run `teppi init`"},
		{"explain https://a.test/", 1, "--origin: give the address of a Teppi instance"},
		{"check 127.0.0.1:3000/tides", 1, "must start with https://"},
		{"health 127.0.0.1:3000/readyz", 1, "must start with https://"},
		{"catalog import 127.0.0.1:3000/list --dry-run", 2, "must start with https://"},
		{"version", 0, "teppi "},
	} {
		if got := teppi(t, strings.Fields(tt.line)...); got.exit != tt.exit || !strings.Contains(got.stdout+got.stderr, tt.says) {
			t.Errorf("teppi %s: %+v", tt.line, got)
		}
	}
}
