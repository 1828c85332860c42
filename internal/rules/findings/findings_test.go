package findings

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../../../"

var update = flag.Bool("update", false, "rewrite the manual's tables")

var tables = map[string]Table{
	"TermsDefects": TermsDefects, "TermsWarnings": TermsWarnings, "Reasons": Reasons, "Endings": Endings, "NotPaid": NotPaid,
	"Defects": Defects, "Warnings": Warnings, "Flags": Flags, "Refusals": Refusals, "Changes": Changes,
}

func markdown(table Table) string {
	out := "| Code | Meaning | Fix |\n|---|---|---|\n"
	if table[0].Blocks != "" {
		out = "| Code | Meaning | Blocks | Seller's fault | Fix |\n|---|---|---|---|---|\n"
	}
	for _, f := range table {
		cells := []string{"`" + f.Code + "`", strings.TrimSpace(f.Meaning + " " + f.Except)}
		if f.Blocks != "" {
			cells = append(cells, f.Blocks, map[bool]string{true: "yes", false: "no"}[f.SellersFault])
		}
		out += fmt.Sprintf("| %s | %s |\n", strings.Join(cells, " | "), f.Fix)
	}
	return out
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheManualsTablesAreCurrent(t *testing.T) {
	marked := regexp.MustCompile(`(?s)(<!-- findings\.(\w+): [^\n]*-->\n).*?(<!-- end -->)`)
	shown := map[string]bool{}
	pages, _ := filepath.Glob(root + "docs/*.md")
	for _, path := range pages {
		page := read(t, path)
		current := marked.ReplaceAllStringFunc(page, func(block string) string {
			parts := marked.FindStringSubmatch(block)
			start, name, end := parts[1], parts[2], parts[3]
			if tables[name] == nil {
				t.Fatalf("%s asks for %s, which is no table", path, name)
			}
			shown[name] = true
			return start + "\n" + markdown(tables[name]) + "\n" + end
		})
		if current == page {
			continue
		}
		if !*update {
			t.Errorf("%s is stale: run go generate ./internal/rules/findings", path)
		} else if err := os.WriteFile(path, []byte(current), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name := range tables {
		if !shown[name] {
			t.Errorf("no page of the manual shows %s", name)
		}
	}
}

// The codes are read from the source, since some constants are private and no package can list its own.
func TestEveryCodeHasAnEntry(t *testing.T) {
	blocks := regexp.MustCompile(`(?ms)^const (\(.*?^\)|[^(\n]+$)`)
	values := regexp.MustCompile(`= "(\w+)"`)
	for _, tt := range []struct {
		// The block of constants is the one in dir that has the code near.
		dir, near string
		in        Table
		except    string
	}{
		{dir: "internal/rules/terms", near: "not_paywalled", in: TermsDefects},
		{dir: "internal/rules/judge", near: "breaks_schema", in: Reasons},
		{dir: "internal/rules/judge", near: "example_returned", in: Reasons},
		{dir: "internal/rules/transcript", near: "timed_out", in: Endings, except: "complete"},
		{dir: "internal/rules/findings", near: PriceTooLow, in: TermsWarnings},
		{dir: "internal/rules/findings", near: KeptMoney, in: append(Defects, Warnings...)},
		{dir: "scorecard", near: "paid_calls_failed", in: Warnings},
		{dir: "scorecard", near: "band_fell", in: Changes},
		{dir: "scoring", near: "evidence_limited", in: Flags},
		{dir: "client", near: "low_band", in: Refusals},
		{dir: "wallets", near: "no_budget", in: NotPaid},
		{dir: "probe", near: "no_rail", in: NotPaid, except: "paid"},
		{dir: "internal/prober/call", near: "needs_input", in: NotPaid},
	} {
		var codes [][]string
		files, _ := filepath.Glob(root + tt.dir + "/*.go")
		for _, file := range files {
			for _, block := range blocks.FindAllString(read(t, file), -1) {
				if strings.Contains(block, `= "`+tt.near+`"`) {
					codes = append(codes, values.FindAllStringSubmatch(block, -1)...)
				}
			}
		}
		if len(codes) == 0 {
			t.Errorf("%s has no constant %q", tt.dir, tt.near)
		}
		for _, code := range codes {
			if code[1] != tt.except && tt.in.Get(code[1]).Meaning == "" {
				t.Errorf("%s has the code %s, which has no entry", tt.dir, code[1])
			}
		}
	}
	// Queries give this code to a probe with no outcome yet, and no constant names it.
	if NotPaid.Get("running").Meaning == "" {
		t.Error("the code running has no entry")
	}
	for name, table := range tables {
		for _, f := range table {
			if !strings.HasSuffix(f.Meaning, ".") || table.Get(f.Code) != f {
				t.Errorf("%s has %q twice, or with no sentence", name, f.Code)
			}
		}
	}
}
