package catalog_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/inputfile"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestAddKeepsWhatIsLeftOut(t *testing.T) {
	db := pgtest.New(t)
	inputs := must(catalog.ReadInputs(strings.NewReader(`[{"query": {"q": "\u0000"}, "expect": [{"pointer": "/a", "equals": 1}]}]`)))
	first := must(catalog.Add(t.Context(), db, catalog.Addition{
		Address: at("GET /a"), Name: "Tides", Class: "sea", Pay: new(false), Price: new(money.Units(7)), DrawsPerDay: new(3.0), Inputs: inputs,
	}, start))
	again := must(catalog.Add(t.Context(), db, catalog.Addition{Address: at("GET /a")}, start.Add(time.Hour)))
	if string(loose.Encode(first)) != string(loose.Encode(again)) || len(again.Inputs) != 1 {
		t.Errorf("%+v became %+v", first, again)
	}
	if c := must(catalog.Add(t.Context(), db, catalog.Addition{Address: at("GET /a"), Inputs: []catalog.Input{}}, start)); len(c.Inputs) != 0 {
		t.Errorf("an empty list left %+v", c.Inputs)
	}
	for _, a := range []catalog.Addition{{Price: new(money.Units(0))}, {DrawsPerDay: new(0.0)}, {DrawsPerDay: new(math.NaN())},
		{DrawsPerDay: new(1e9)}} {
		a.Address = at("GET /b")
		if _, err := catalog.Add(t.Context(), db, a, start); !errors.As(err, new(catalog.InvalidError)) {
			t.Errorf("%+v: %v", a, err)
		}
	}
}

func TestResumingOwesNoDraws(t *testing.T) {
	db, later := pgtest.New(t), start.Add(1000*time.Hour)
	add(t, db, "GET /a")
	id := at("GET /a").ID()
	err := errors.Join(catalog.SetStatus(t.Context(), db, id, catalog.Paused, start),
		catalog.SetStatus(t.Context(), db, id, catalog.Active, later))
	if next := pgtest.Value[time.Time](t, db, `SELECT next_draw_at FROM capabilities`); err != nil || !next.Equal(later) {
		t.Errorf("next draw %v, %v", next, err)
	}
	if err := catalog.SetStatus(t.Context(), db, "cap_0", catalog.Paused, start); !errors.Is(err, catalog.ErrUnknown) {
		t.Error(err)
	}
}

func TestInputs(t *testing.T) {
	db := pgtest.New(t)
	for _, tt := range []struct{ request, written, want string }{
		{"GET /p/:id", `[{"path": {"id": 7}, "query": {"a": [1, "x"], "b": true}}]`,
			`[{"source":"operator","path":{"id":"7"},"query":{"a":["1","x"],"b":["true"]}}]`},
		{"POST /p", "\ufeff[{\"body\": {\r\n\"n\": 12345678901234567890}}]\r\n", `[{"source":"operator","body":"{\"n\":12345678901234567890}"}]`},
		{"POST /p", "\xff\xfe[\x00{\x00}\x00]\x00", `[{"source":"operator"}]`},
		{"POST /p", `[{"body": "hi", "content_type": "text/plain"}]`, `"content_type":"text/plain","body":"hi"`},
		{"POST /p", `[{"body": "hi"}]`, "input 1: the body is not JSON"},
		{"POST /p", "[{\"body\": \"caf\xe9\"}]", "not UTF-8"},
		{"POST /p", "[\n{},\n]", "line 3 is not valid JSON"},
		{"POST /p", `{"body": 1}`, "line 1 has an unexpected object"},
		{"POST /p", `[{"expects": []}]`, `unknown field "expects"`},
		{"POST /p", `[{"expect": [{"equal": 1}]}]`, `unknown field "equal"`},
		{"POST /p", `[{}]]`, "more text after"},
		{"POST /p", `[{}` + strings.Repeat(" ", inputfile.MaxBytes) + `]`, "limit of 1 MiB"},
		{"GET /p", `[{}, {"body": {}}]`, "input 2: a GET carries no body"},
		{"GET /p/:id", `[{"path": {"id": ".."}}]`, "no value for the URL's :id"},
		{"GET /p", `[{"path": {"id": 1}}]`, "no parameter :id"},
		{"GET /p?a=1", `[{"query": {"a": 2}}]`, `already sets "a"`},
		{"GET /p", `[{"headers": {"X-Payment": "a"}}]`, "set by Teppi itself"},
		{"GET /p", `[{"headers": {"Host": "b.test"}}]`, "set by Teppi itself"},
		{"GET /p", `[{"headers": {"A": "b\r\nC: d"}}]`, "does not allow"},
		{"GET /p", `[{"expect": [{"pointer": "a.b"}]}]`, "must start with a slash"},
		{"GET /p", `[{"expect": [{"max_age_seconds": 0}]}]`, "max_age_seconds must be more than 0"},
		{"GET /p", `[{"expect": [{"max_age_seconds": 60}]}]`, `"expect":[{"max_age_seconds":60}]`},
	} {
		inputs, err := catalog.ReadInputs(strings.NewReader(tt.written))
		var c catalog.Capability
		if err == nil {
			c, err = catalog.Add(t.Context(), db, catalog.Addition{Address: at(tt.request), Inputs: inputs}, start)
		}
		got := string(loose.Encode(c.Inputs))
		if errors.As(err, new(catalog.InvalidError)) {
			got = err.Error()
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("%.80s: %s (%v), want %s", tt.written, got, err, tt.want)
		}
	}
}

func TestRules(t *testing.T) {
	rules := catalog.NewRules(config.Catalog{
		Deny: []string{"DELETE http", "/send", "POST *.shop.test/orders"},
		Pay: []config.PayRule{{Host: "*.shop.test"}, {Class: "Sea Weather", MaxPrice: &config.Dollars{Amount: money.Units(100)}},
			{MaxPrice: &config.Dollars{}}, {Class: " "}},
	})
	for _, tt := range []struct {
		name, method, url, class string
		pay                      *bool
		price                    int64
		want                     string
	}{
		{"no rule selects it", "GET", "https://a.test/", "other", nil, 1, "not_selected"},
		{"a max_price of zero selects nothing, even with no known price", "GET", "https://a.test/", "other", nil, 0, "not_selected"},
		{"an escaped letter is no way round deny", "GET", "https://a.test/%73end", "other", new(true), 1, "denied"},
		{"nor is one beside a broken escape", "GET", "https://a.test/%73end?q=%zz", "other", new(true), 1, "denied"},
		{"a seller can't get its URL denied by spelling a method in it", "GET", "https://a.test/?q=delete%20http", "other", new(true), 1, ""},
		{"nor with a bare space", "GET", "https://a.test/?q=DELETE http", "other", new(true), 1, ""},
		{"by host, at any price", "GET", "https://eu.shop.test:8443/orders", "other", nil, 1e9, ""},
		{"a host that only starts alike", "GET", "https://eu.shop.test.a.test/", "other", nil, 1, "not_selected"},
		{"a dot is only a dot", "GET", "https://eu-shop.test/", "other", nil, 1, "not_selected"},
		{"by class, at the price", "GET", "https://a.test/", "sea-weather", nil, 100, ""},
		{"one unit over", "GET", "https://a.test/", "sea-weather", nil, 101, "not_selected"},
		{"the operator's yes needs no rule", "GET", "https://a.test/", "other", new(true), 1, ""},
		{"the operator's no beats a rule", "GET", "https://eu.shop.test/", "other", new(false), 1, "free_only"},
		{"deny beats the operator's yes", "POST", "https://a.test/mail/SEND", "other", new(true), 1, "denied"},
		{"deny by method", "DELETE", "https://eu.shop.test/", "other", nil, 1, "denied"},
		{"deny by method and host", "POST", "https://eu.shop.test/orders/7", "other", nil, 1, "denied"},
	} {
		c := catalog.Capability{Class: tt.class, Pay: tt.pay}
		c.Method, c.URL = tt.method, tt.url
		if got := rules.Refuses(c, money.Units(tt.price)); got != tt.want {
			t.Errorf("%s: %q, want %q", tt.name, got, tt.want)
		}
	}
}
