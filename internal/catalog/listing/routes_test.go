package listing_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog/capability"
)

func item(resource, template, input string, price int) string {
	return fmt.Sprintf(`{"resource":%q,"accepts":[{"scheme":"exact","network":"eip155:84532","amount":"%d",
		"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","payTo":"0x%040d","extra":{"name":"USDC","version":"2"}}],
		"extensions":{"bazaar":{"routeTemplate":%q,"info":{"input":{"method":"GET"%s}}}}}`, resource, price, 1, template, input)
}

func items(all ...string) string { return `{"items":[` + strings.Join(all, ",") + `]}` }

func TestOnlyOneRouteAtOnePriceMerges(t *testing.T) {
	expect(t, read(t, items(
		item("https://a.test/api/cheap", "/api/:var1", "", 1000),
		item("https://a.test/api/dear", "/api/:var1", "", 50000),
		item("https://a.test/v2/:var1", "/v2/:var1", `,"pathParams":{"var1":"cheap"}`, 1000),
		item("https://a.test/v2/:var1", "/v2/:var1", `,"pathParams":{"var1":"dear"}`, 50000),
		item("https://a.test/models/small", "/models/:name", "", 1000),
		item("https://a.test/models/large", "/models/:name", "", 9000),
		item("https://a.test/rates/BTC%2CETH", "/rates/:key", "", 1000),
		item("https://a.test/rates/SOL", "/rates/:key", "", 1000),
	)), "GET /api/cheap $0.001", "GET /api/dear $0.05", "GET /v2/cheap $0.001", "GET /v2/dear $0.05",
		"GET /models/small $0.001", "GET /models/large $0.009", "GET /rates/:key $0.001 schema /rates/BTC%2CETH")
}

func TestOnlyTheSellersSiteGivesItsExample(t *testing.T) {
	const query = `,"queryParams":{"q":1}`
	// One server stands for two sellers, under two names of the loopback address.
	own := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)+"/", http.StatusFound)
			return
		}
		fmt.Fprint(w, items(
			item("http://127.0.0.1/own", "", query, 1000),
			item("http://127.0.0.1/ports/7", "/ports/:id", query, 1000),
			item("http://127.0.0.1/ranged", "", query+`,"headers":{"Range":"bytes=0-0","If-None-Match":"*","X-Units":"m"}`, 1000),
			item("https://a.test/other", "", query, 1000),
		))
	})
	for path, first := range map[string]capability.Source{"/": capability.FromExample, "/away": capability.FromSchema} {
		l, err := own.fetch(path)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, l, "GET http://127.0.0.1/own $0.001 "+string(first)+" /own?q=1",
			"GET http://127.0.0.1/ports/:id $0.001 schema /ports/7?q=1",
			"GET http://127.0.0.1/ranged $0.001 schema /ranged?q=1", "GET /other $0.001 schema /other?q=1")
		if got := fmt.Sprint(l.Entries[2].Declared.Input.Headers); got != "map[X-Units:m]" {
			t.Errorf("the headers are %s", got)
		}
	}
}
