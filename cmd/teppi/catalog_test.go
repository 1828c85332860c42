package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog"

	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func catalogFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCatalogDryRunNeedsNoSettings(t *testing.T) {
	t.Setenv("TEPPI_CONFIG", filepath.Join(t.TempDir(), "absent.toml"))
	path := catalogFile(t, "sellers.csv", "url;name\nhttps://A.test/a;\nb.test\x1b[2J;B\n")
	got := teppi(t, "catalog", "import", path, "--dry-run", "--json")
	want := `"capabilities":[{"method":"GET","url":"https://a.test/a","name":"a.test/a","class":"other"}],"rejected":[{"line":3,"why":`
	if got.exit != 1 || !strings.Contains(strings.Join(strings.Fields(got.stdout), ""), want) {
		t.Errorf("%+v", got)
	}
	if got := teppi(t, "catalog", "import", path, "--dry-run"); !strings.Contains(got.stdout, "Line 3: ") ||
		strings.Contains(got.stdout, "\x1b") {
		t.Errorf("%+v", got)
	}
	for source, exit := range map[string]int{
		catalogFile(t, "a.txt", "https://a.test/"): 0, catalogFile(t, "a.html", "<html>"): 1, path + ".absent": 2,
	} {
		if got := teppi(t, "catalog", "import", source, "--dry-run"); got.exit != exit {
			t.Errorf("%s: %+v", source, got)
		}
	}
}

func TestCatalogCommands(t *testing.T) {
	t.Setenv("TEPPI_CONFIG", catalogFile(t, "teppi.toml", "[[catalog.pay]]\nclass = \"sea\"\n"))
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("offset") == "1" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, `{"items":[{"resource":"https://a.test/paged"}],"pagination":{"limit":1,"offset":0,"total":2}}`)
	}))
	defer server.Close()
	files := strings.NewReplacer(
		"CSV", catalogFile(t, "sellers.csv", "url,method,class\nhttps://a.test/a,POST,Sea\nhttps://a.test/b,,\nhttps://a.test/b,POST,\n"),
		"INPUTS", catalogFile(t, "inputs.json", `[{"path": {"id": 7}, "expect": [{"pointer": "/id", "equals": 7}]}]`), "BAZAAR", server.URL,
	)
	for _, step := range []struct {
		args string
		exit int
		says string
	}{
		{"list", 0, "no such endpoints"},
		{"import CSV", 0, "3 added"},
		{"import CSV", 0, "0 added, 0 updated, 0 relisted, 0 delisted"},
		{"import BAZAAR", 2, "delists nothing"},
		{"add https://a.test/a --name Tides --price $0.25", 0, "is POST https://a.test/a, in the category sea"},
		{"add https://a.test/paged --class lake", 0, "--free-only=false"},
		{"add https://a.test/paged", 0, "until you set budget.per_day"},
		{`add https://a.test/c --body {"a":1} --free-only`, 0, "is POST https://a.test/c"},
		{"add https://a.test/d --method delete", 0, "catalog.deny"},
		{"add https://a.test/ports/{id} --inputs INPUTS --draws-per-day 3", 0, "until you set budget.per_day"},
		{"add https://a.test/e --inputs INPUTS", 1, "no parameter :id"},
		{"add https://a.test/e --inputs INPUTS --body {}", 1, "not both"},
		{"add https://a.test/e --body {a:1}", 1, "not JSON"},
		{"add https://a.test/e --price 0,01", 1, "with a point"},
		{"add https://a.test/e --draws-per-day 0", 1, "more than 0"},
		{"add a.test/e", 1, "not a full URL"},
		{"pause https://a.test/b", 1, "both GET and POST"},
		{"pause https://a.test/b --method GET", 0, "is paused"},
		{"retire https://a.test/b --method POST", 0, "is retired"},
		{"add https://a.test/b --method GET --class lake", 0, "still paused"},
		{"add https://a.test/b --method POST --name Buoys", 0, "still retired"},
		{"add https://a.test/c --class sea", 0, "--free-only=false"},
		{"add https://a.test/f --free-only", 0, "--free-only=false"},
		{"add https://a.test/f --body {}", 0, "--free-only=false"},
		{"pause https://a.test/ports/:id", 0, "is paused"},
		{"resume https://a.test/ports/:id", 0, "is active"},
		{"retire cap_0123456789abcdef", 1, "no such endpoint"},
		{"import CSV", 0, "0 added, 0 updated, 0 relisted"},
		{"list --search TIDES --class Sea --status active", 0, "$0.25"},
		{"list --status gone", 1, "--status is"},
	} {
		args := strings.Fields("catalog " + step.args)
		for i := range args {
			args[i] = files.Replace(args[i])
		}
		if got := teppi(t, args...); got.exit != step.exit || !strings.Contains(got.stdout+got.stderr, step.says) {
			t.Errorf("%s: %+v", step.args, got)
		}
	}
	type row struct {
		method, path string
		status       catalog.Status
		paid         string
		inputs       int
	}
	var rows []row
	for _, r := range teppiJSON[struct{ Capabilities []catalogRow }](t, 0, "catalog", "list").Capabilities {
		rows = append(rows, row{r.Method, r.Path(), r.Status, r.Paid, len(r.Inputs)})
	}
	want := []row{
		{method: "POST", path: "/a", status: catalog.Active, paid: "paid"},
		{method: "GET", path: "/b", status: catalog.Paused, paid: "not_selected"},
		{method: "POST", path: "/b", status: catalog.Retired, paid: "not_selected"},
		{method: "POST", path: "/c", status: catalog.Active, paid: "free_only", inputs: 1},
		{method: "DELETE", path: "/d", status: catalog.Active, paid: "denied"},
		{method: "GET", path: "/f", status: catalog.Active, paid: "free_only"},
		{method: "POST", path: "/f", status: catalog.Active, paid: "free_only", inputs: 1},
		{method: "GET", path: "/paged", status: catalog.Active, paid: "paid"},
		{method: "GET", path: "/ports/:id", status: catalog.Active, paid: "paid", inputs: 1},
	}
	if !slices.Equal(rows, want) {
		t.Errorf("got  %+v\nwant %+v", rows, want)
	}
}
