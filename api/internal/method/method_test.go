package method

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/teppi/teppi/docs"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestEveryVersionRenders(t *testing.T) {
	if files, _ := docs.Method.ReadDir("."); len(files) != len(pages()) {
		t.Errorf("%d files give %d versions", len(files), len(pages()))
	}
	page, ok := Page("")
	if html := string(page.HTML); !ok || page.Version != scorecard.MethodVersion ||
		!strings.Contains(html, `<h2 id="the-seven-steps">`) || !strings.Contains(html, "<table>") || strings.Contains(html, "style=") ||
		strings.Contains(html, "<p>|") {
		t.Errorf("version %q renders as %.300s", page.Version, html)
	}
	if _, ok := Page("1999.01.1"); ok {
		t.Error("an invented version has a page")
	}
}

func TestThePageNamesEveryCodeAndVersion(t *testing.T) {
	page, _ := Page("")
	words := []string{judge.Version, scoring.WeightsVersion}
	constant := regexp.MustCompile(`(?m)^\t[A-Z]\w+ +(?:Ending )?= "([a-z0-9_]+)"`)
	for _, file := range []string{
		"internal/rules/judge/entry.go", "internal/rules/transcript/ending.go", "internal/rules/terms/defects.go", "scoring/figures.go",
	} {
		source, err := os.ReadFile("../../../" + file)
		found := constant.FindAllStringSubmatch(string(source), -1)
		if err != nil || len(found) == 0 {
			t.Fatalf("no codes in %s: %v", file, err)
		}
		for _, match := range found {
			words = append(words, match[1])
		}
	}
	for _, word := range words {
		if !strings.Contains(string(page.Markdown), "`"+word+"`") {
			t.Errorf("the page does not mention %s", word)
		}
	}
}
