package terms

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualListsEveryDefectAsTheCodeHasIt(t *testing.T) {
	page, err := os.ReadFile("../../../docs/defects.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "## Codes\n")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string][]string{}
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, "| `") {
			cells := strings.Split(strings.Trim(strings.ReplaceAll(line, "`", ""), "| \n"), " | ")
			rows[cells[0]] = cells[1:]
		}
	}
	for code, kind := range catalog {
		fault := map[bool]string{true: "yes", false: "no"}[kind.fault]
		// A cell may go on to name its exceptions.
		if row := rows[code]; len(row) != 4 || row[0] != kind.explain || row[3] != kind.fix ||
			strings.Split(row[1], ",")[0] != string(kind.blocks) || strings.Split(row[2], ",")[0] != fault {
			t.Errorf("want the row\n| `%s` | %s | %s | %s | %s |", code, kind.explain, kind.blocks, fault, kind.fix)
		}
		delete(rows, code)
	}
	for code := range rows {
		t.Errorf("the manual lists %s, which is no defect", code)
	}
}
