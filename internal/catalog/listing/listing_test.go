package listing_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/listing"
)

// outline has a line for each entry and each rejection. An assumed method is "?".
func outline(l listing.Listing) string {
	var lines []string
	for _, e := range l.Entries {
		method := e.Method
		if !e.MethodNamed {
			method = "?"
		}
		line := strings.TrimRight(strings.Join([]string{method + " " + strings.TrimPrefix(e.URL, "https://a.test"), e.Name, e.Class}, "|"), "|")
		if e.Price != nil {
			line += " " + e.Price.Dollars()
		}
		if in := e.Declared.Input; in != nil {
			target, _ := e.Expand(*in)
			line += strings.TrimRight(fmt.Sprintf(" %s %s %s", in.Source, strings.TrimPrefix(target, e.Origin()), in.Body), " ")
		}
		if e.Declared.Missing != nil {
			line += fmt.Sprint(" missing", e.Declared.Missing)
		}
		if e.Declared.OutputSchema != nil {
			line += " +schema"
		}
		lines = append(lines, line)
	}
	for _, r := range l.Rejected {
		lines = append(lines, fmt.Sprintf("line %d: %s", r.Line, r.Why))
	}
	return strings.Join(lines, "\n")
}

func read(t *testing.T, text string) listing.Listing {
	t.Helper()
	l, err := listing.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// expect compares line by line. A rejection need only start as wanted.
func expect(t *testing.T, l listing.Listing, want ...string) {
	t.Helper()
	got := strings.Split(outline(l), "\n")
	same := len(got) == len(want)
	for i := 0; same && i < len(got); i++ {
		same = got[i] == want[i] || strings.HasPrefix(want[i], "line ") && strings.HasPrefix(got[i], want[i])
	}
	if !same {
		t.Errorf("got:\n%s\nwant:\n%s", outline(l), strings.Join(want, "\n"))
	}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "url,method,name,class\nhttps://a.test/a,POST,\"Marées, hautes\",Sea Weather\nhttps://a.test/b,,,\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":       utf16,
		"semicolons":   "sep=;\nurl;method;name;class\nhttps://a.test/a;POST;Marées, hautes;Sea Weather\nhttps://a.test/b;;;",
		"tabs":         "url\tmethod\tname\tclass\nhttps://a.test/a\tPOST\tMarées, hautes\tSea Weather\nhttps://a.test/b\t\t\t\n",
		"case, spaces and order": " Class , \"URL\" ,NAME,Method\n" +
			"sea weather,\u00a0https://A.test/a , \"Marées, hautes\" , post \n,https://a.test/b\n",
		"titles and empty rows": "[Draft] Sellers, \"March\n,,,\nfrom https://b.test/list\n\n" + clean + ",,,\n\n# the end\n",
		"other columns": "#,url,method,name,class,owner,\n" +
			"1,https://a.test/a,POST,\"Marées,\nhautes\",Sea Weather,Ann,\n2,https://a.test/b,,,,,,\n",
		"a Markdown fence":         "```csv\n" + clean + "```\n",
		"a NUL after a name":       strings.Replace(clean, "hautes", "hautes\x00", 1),
		"a terminal's colours":     strings.Replace(clean, "hautes", "\x1b[1;32mhautes\x1b[0m", 1),
		"two files joined":         clean + clean,
		"a row that is turned off": clean + "#https://a.test/c,GET,,\n",
	} {
		t.Run(name, func(t *testing.T) {
			l := read(t, text)
			if expect(t, l, "POST /a|Marées, hautes|sea-weather", "? /b"); l.Partial != "" || l.Format != "csv" {
				t.Errorf("%+v", l)
			}
		})
	}
}

func TestRejectedRowsNameTheirLine(t *testing.T) {
	l := read(t, strings.Join([]string{
		"Sellers", "url,metod,name,method", "https://a.test/a,,\"two", "lines\",", "a.test/b", "https://a.test/c,,,FETCH", ",,no url",
		"https://a.test/d,,one, two,GET",
		"https://a.test/e,,Caf\xe9", "https://a.test/a,,another", "https://a.test/f,,5\" tides", "https://u:p@a.test/", "https://a.test/g",
		"https://a.test/h,,\"open", "https://a.test/i",
	}, "\n"))
	expect(t, l, "? /a|two lines", "? /g", `line 5: "a.test/b" is not a full URL`, `line 6: method "FETCH"`, "line 7: the url is empty",
		"line 8: the row has 5 cells",
		"line 9: the line is not UTF-8", "line 10: GET https://a.test/a is listed above", "line 11: a quote is out of place",
		"line 12: the URL holds a user name",
		"line 14: a quote opens here and is not closed, so nothing was read up to line 15")
	if l.Partial == "" || len(l.Notes) != 1 || !strings.Contains(l.Notes[0], "metod") {
		t.Errorf("partial %q, notes %q", l.Partial, l.Notes)
	}
}

func TestListOfURLs(t *testing.T) {
	expect(t, read(t, strings.Join([]string{
		"# method, url", "", "  https://a.test/a  # tides", "post\thttps://a.test/b", `"https://a.test/c?x=1,2"`,
		"https://a.test/price/BTC,ETH", "https://a.test/a#top",
		"https://a.test/ports/{id}?day={day}&units=m", "https://a.test/d,POST,Tides", "GET;https://a.test/e", "https://a.test/f https://a.test/g",
		"https://a.test/files/{name}.json", "https://a.test/api/*", "tides",
	}, "\n")), "? /a", "POST /b", "? /c?x=1,2", "? /price/BTC,ETH", "? /ports/:id?units=m missing[day]",
		`line 9: "https://a.test/d,POST,Tides" is more than`, `line 10: "GET;https://a.test/e" is more than`, "line 11: ",
		"line 12: the path has a wildcard", "line 13: the path has a wildcard", `line 14: "tides" is not a full URL`)
	expect(t, read(t, "Sellers\nURL\nhttps://a.test/c?x=1,2\n"), "? /c?x=1,2")
}

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestBazaar(t *testing.T) {
	l := read(t, "\n"+sample(t, "bazaar.json"))
	expect(t, l,
		`POST /route|Sailing routes|navigation $0.002 schema /route {"from":"Aldport"}`,
		"GET /ports/:id|One port|harbours schema /ports/7",
		"GET /tides|Tide tables $0.01 missing[port]",
		"line 51: item 4: it is an MCP tool", "line 52: item 5: it has no URL", `line 53: item 6: "ipfs://tides" is not a full URL`)
	if l.Format != "bazaar" || l.Partial != "" {
		t.Errorf("%s, partial %q", l.Format, l.Partial)
	}
	if l := read(t, strings.Replace(sample(t, "bazaar.json"), `"total": 7`, `"total": 8`, 1)); l.Partial == "" {
		t.Error("one saved page passed for the whole listing")
	}
}

func TestWellKnown(t *testing.T) {
	for _, text := range []string{
		`{"version":1,"resources":["https://a.test/a","POST https://a.test/b"]}`,
		`["https://a.test/a",{"url":"https://a.test/b","method":"post"}]`,
		`{"baseUrl":"https://a.test","endpoints":[{"path":"/a"},{"endpoint":"/b","method":"POST"}]}`,
		`{"base_url":"https://a.test","openapi":"/openapi.json","routes":{"/a":{},"POST /b":"An order"}}`,
	} {
		expect(t, read(t, text), "? /a", "POST /b")
	}
	expect(t, read(t, `{"resources":["/a"]}`), `line 1: item 1: "/a" has no host`)
	expect(t, read(t, "[{\"url\":\"https://a.test/\",\"name\":\"a\\u0000b\\u001b[2J\\u202e\xff\\n c\"}]"), "? /|ab[2J\ufffd c")
}

func TestWhatIsNoListing(t *testing.T) {
	for _, tt := range []struct{ text, says string }{
		{"", "names nothing"},
		{"url,name\n", "names nothing"},
		{`{"items":[],"pagination":{"total":0}}`, "names nothing"},
		{"<!doctype html>", "web page"},
		{"PK\x03\x04\x00", "save a workbook as CSV"},
		{"link;verb\nhttps://a.test/a;POST", `no column is named url in "link;verb"`},
		{"url,URL\n", "two columns are named url"},
		{"{\n\"resources\": [\"https://a.test/\",]\n}", "line 2: it is not valid JSON"},
		{`{"resources": ["https://a.te`, "not valid JSON"},
		{"// saved on Monday\n{\n\"resources\": []}", "JSON starts on line 2"},
		{`{"error":"unauthorized"}`, "JSON but no listing"},
		{`{"swagger":"2.0","paths":{}}`, "only OpenAPI 3"},
		{"openapi: 3.1.0\npaths: {/a: {get: {}}}", "no operation has x-payment-info"},
		{"openapi: 3.1.0\npaths:\n\t/a: 1", "not valid YAML: line 3"},
		{"openapi: 3.1.0\na: &a [*a]", "aliases expand"},
		{"openapi: 3.1.0\na: &a [" + strings.Repeat("x", 1e5) + "]\nb: &b [" + strings.Repeat("*a,", 99) + "*a]\nc: [" +
			strings.Repeat("*b,", 99) + "*b]", "aliases expand"},
		{"openapi: 3.1.0\n" + strings.Repeat("\n", listing.MaxYAMLBytes), "limit of 8 MiB"},
		{"https://a.test/" + strings.Repeat("a", 70_000), "line 1 is longer than the limit"},
		{"[" + strings.Repeat(`"https://a.test/",`, listing.MaxEntries) + `""]`, "limit of 250000 entries"},
		{strings.Repeat("https://a.test/\n", listing.MaxEntries+1), "limit of 250000 entries"},
	} {
		if _, err := listing.Read(strings.NewReader(tt.text)); !errors.As(err, new(listing.InvalidError)) ||
			!strings.Contains(err.Error(), tt.says) {
			t.Errorf("%.60q: %v, want %s", tt.text, err, tt.says)
		}
	}
}

func TestALargeFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.csv")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, listing.MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := listing.ReadFile(path); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
		t.Error(err)
	}
}

func TestTwoListsThroughOnePipeDoNotDelistEachOther(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	fmt.Fprintln(w, "https://a.test/a")
	w.Close()
	if l, err := listing.ReadFile(fmt.Sprint("/dev/fd/", r.Fd())); len(l.Entries) != 1 || l.Partial == "" {
		t.Errorf("%+v, %v", l, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"bazaar.json", "openapi.yaml", "sellers.csv"} {
		f.Add(sample(f, name))
	}
	f.Add("POST https://a.test/{id}?a={b}\n")
	f.Fuzz(func(t *testing.T, text string) {
		l, _ := listing.Read(strings.NewReader(text))
		seen := map[capability.Address]bool{}
		for _, e := range l.Entries {
			again, err := capability.Parse(e.Method, e.URL)
			if all := e.URL + e.Name + e.Class; err != nil || again != e.Address || seen[again] || !utf8.ValidString(all) ||
				strings.Contains(all, "\x00") {
				t.Errorf("%+v: %v", e, err)
			}
			seen[again] = true
		}
		for _, r := range l.Rejected {
			if r.Line < 1 || r.Why == "" || len(r.Why) > 400 {
				t.Errorf("%+v", r)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	_, item, _ := strings.Cut(sample(b, "bazaar.json"), `"items": [`)
	item, _, _ = strings.Cut(item, ",\n    {\n      \"resource\"")
	items := make([]string, 80_000)
	for i := range items {
		items[i] = strings.NewReplacer("/route", fmt.Sprint("/route", i), `"2000"`, fmt.Sprintf(`"%d"`, 1+i%4500)).Replace(item)
	}
	text := `{"items":[` + strings.Join(items, ",") + `]}`
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if l, err := listing.Read(strings.NewReader(text)); len(l.Entries) != len(items) {
			b.Fatal(err)
		}
	}
}
