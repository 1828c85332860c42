package probe_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

var freeze = flag.Bool("freeze", false, "write the frozen corpus of the current verifier version")

// corpus is what internal/rules/judge/frozen_test.go reads.
type corpus struct {
	Evidence map[string][]byte
	Cases    []frozenCase
}

type frozenCase struct {
	Name                     string
	Observation              judge.Observation
	Free, Paid, Inconclusive string
}

// TestFreezeTheRules records how the current verifier version judges a wide range
// of probes. Run it with -freeze when that version is about to be released.
func TestFreezeTheRules(t *testing.T) {
	if !*freeze {
		t.Skip("it writes a file, so it runs only with -freeze")
	}
	c := &corpus{Evidence: map[string][]byte{}}
	c.addRealProbes(t)
	c.addTermsCases(t)
	c.addMadeUpAnswers()
	c.addRails()
	for i := range c.Cases {
		frozen := &c.Cases[i]
		verdict, err := judge.Judge(frozen.Observation, func(hash string) ([]byte, error) { return c.Evidence[hash], nil })
		must(t, err)
		frozen.Free, frozen.Paid, frozen.Inconclusive = hashOf(t, verdict.Free), hashOf(t, verdict.Paid), verdict.Inconclusive
	}
	data, err := json.Marshal(c)
	must(t, err)
	must(t, os.WriteFile("../internal/rules/judge/testdata/frozen-"+judge.Version+".json.gz", []byte(packed(gzip.NewWriter, string(data))),
		0o644))
}

func hashOf(t *testing.T, e *judge.Entry) string {
	if e == nil {
		return ""
	}
	document, err := digest.Canonical(e)
	must(t, err)
	return digest.Of(document)
}

func packed[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := open(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// addRealProbes probes every sandbox seller and every scripted one twice.
func (c *corpus) addRealProbes(t *testing.T) {
	r := rig.New(t, rig.Options{Patience: 10 * time.Second, Config: func(c *config.Config) { c.Wallets.Size = 120 }})
	var all []catalog.Capability
	for _, s := range slices.Concat(sellers.Demo(), sellers.Misbehaving(), sellers.Oddities()) {
		all = append(all, r.Add(s, catalog.Addition{}))
	}
	for _, s := range openScripts(t, r) {
		all = append(all, s.Capability)
	}
	probeInGroups(r, all)
	probeInGroups(r, all)
	r.Run(25 * time.Hour)
	r.Run(time.Hour)
	for _, probed := range all {
		observations, err := postgres.Column[judge.Observation](t.Context(), r.DB,
			`SELECT observation FROM probes WHERE capability_id = $1 AND observation IS NOT NULL`, probed.ID)
		must(t, err)
		free, paid := r.Entries(probed)
		for _, e := range slices.Concat(free, paid) {
			observations = append(observations, e.Observed)
		}
		for _, o := range observations {
			c.Cases = append(c.Cases, frozenCase{Name: "seller " + probed.Name, Observation: o})
			for _, hash := range o.Evidence() {
				c.Evidence[hash], err = evidence.Get(t.Context(), r.DB, hash)
				must(t, err)
			}
		}
	}
}

func (c *corpus) put(text string) string {
	hash := digest.Of([]byte(text))
	c.Evidence[hash] = []byte(text)
	return hash
}

func (c *corpus) exchange(response string, ending judge.Ending) judge.Exchange {
	x := judge.Exchange{RequestHash: c.put("GET / HTTP/1.1\r\nhost: seller.example\r\n\r\n"), ElapsedMS: 12.3, Ending: ending}
	if response != "" {
		x.ResponseHash = c.put(response)
	}
	return x
}

func (c *corpus) add(name, source string, handshake judge.Exchange, purchase *judge.Purchase) {
	c.Cases = append(c.Cases, frozenCase{Name: name, Observation: judge.Observation{
		ProbeID: "prb_frozen", CapabilityID: "cap_0123456789abcdef", At: time.Unix(1_790_000_000, 0).UTC(), InputSource: source,
		Listed: "10000", Handshake: []judge.Exchange{handshake}, Purchase: purchase,
	}})
}

func (c *corpus) addTermsCases(t *testing.T) {
	paths, _ := filepath.Glob("../internal/rules/terms/testdata/cases/*.json")
	for _, path := range paths {
		var sample struct {
			Reply struct {
				Status  int
				Headers map[string]string
				Body    string
			}
		}
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, json.Unmarshal(data, &sample))
		head := fmt.Sprintf("HTTP/1.1 %d X\r\n", sample.Reply.Status)
		for name, value := range sample.Reply.Headers {
			head += name + ": " + value + "\r\n"
		}
		c.add("terms "+filepath.Base(path), "example", c.exchange(head+"\r\n"+sample.Reply.Body, judge.Complete), &judge.Purchase{})
	}
	// A rail that a later version learns to pay must stay unknown to this one.
	for _, network := range strings.Fields(`base base-sepolia polygon polygon-amoy avalanche avalanche-fuji arbitrum ethereum optimism sei
		solana solana-devnet eip155:1 eip155:10 eip155:56 eip155:130 eip155:143 eip155:480 eip155:1329 eip155:80002 eip155:421614`) {
		for _, scheme := range []string{"exact", "upto"} {
			terms := strings.NewReplacer(`"base"`, `"`+network+`"`, "exact", scheme).Replace(frozenTerms)
			c.add("terms "+scheme+" on "+network, "none", c.exchange(terms, judge.Complete), &judge.Purchase{})
		}
	}
	for _, ending := range []judge.Ending{judge.TimedOut, judge.Cut, judge.TooLarge, judge.AddressRefused, judge.OurFailure} {
		c.add("handshake "+string(ending), "none", c.exchange("", ending), &judge.Purchase{})
	}
}

const frozenTerms = "HTTP/1.1 402 X\r\n\r\n" + `{"x402Version":1,"accepts":[{"scheme":"exact","network":"base","maxAmountRequired":"10000",
	"resource":"https://seller.example/","payTo":"0x1402140214021402140214021402140214021402","maxTimeoutSeconds":60,
	"asset":"0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913","extra":{"name":"USD Coin","version":"2"}}]}`

func (c *corpus) addPaid(name, source, schema string, attempt judge.Attempt, assertions ...judge.Assertion) {
	for _, amount := range []string{"", "7500"} {
		a := attempt
		a.Contributor = "w_frozen"
		if amount != "" {
			a.Settlement = &judge.Settlement{Network: "eip155:8453", Transaction: "0x01", Amount: amount}
		}
		purchase := &judge.Purchase{Attempt: &a, Assertions: assertions}
		if schema != "" {
			purchase.SchemaHash = c.put(schema)
		}
		c.add(fmt.Sprintf("%.80q", name), source, c.exchange(frozenTerms, judge.Complete), purchase)
	}
}

func (c *corpus) answer(ending judge.Ending, responses ...string) (a judge.Attempt) {
	for _, response := range responses {
		a.Exchanges = append(a.Exchanges, c.exchange(response, ending))
	}
	return a
}

func response(status int, mediaType, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Type: %s\r\n\r\n%s", status, mediaType, body)
}

// addRails pays on each later rail, alone and beside an offer on Base.
func (c *corpus) addRails() {
	base := recordtest.Offer{Network: "base"}
	reported := "\r\nPayment-Response: " + base64.StdEncoding.EncodeToString([]byte(`{"success":true,"amount":"370"}`))
	for _, paid := range []recordtest.Offer{
		{Network: "solana", Method: rails.Solana}, {Network: "optimism"},
		{Network: "base", Method: rails.Permit2}, {Network: "base", Method: rails.Upto},
	} {
		on, _ := rails.Find(paid.Network)
		for _, offers := range [][]recordtest.Offer{{paid}, {base, paid}} {
			terms := recordtest.Terms("https://seller.example/", offers...)
			handshake := c.exchange("HTTP/1.1 402 X\r\nPayment-Required: "+terms+"\r\n\r\n", judge.Complete)
			for _, status := range []int{200, 402, 412, 500} {
				for _, chainSays := range []judge.Attempt{
					{Honoured: new(true)}, {Honoured: new(false)}, {Obstacle: judge.NoTokenAccount}, {Obstacle: judge.BlockhashExpired},
					{Settlement: &judge.Settlement{Network: on.Network, Transaction: "0x01", Amount: "500"}},
				} {
					chainSays.Exchanges = c.answer(judge.Complete, response(status, "application/json"+reported, `{"n":1}`)).Exchanges
					c.add(fmt.Sprint("rail ", paid, " ", status), "example", handshake, &judge.Purchase{Attempt: &chainSays})
					o := &c.Cases[len(c.Cases)-1].Observation
					o.Network, o.Method, o.Listed = on.Network, paid.Method, "1000"
				}
			}
		}
	}
}

// addMadeUpAnswers reaches every row of the paid table, every text that an entry can
// hold, and every library that reads an answer.
func (c *corpus) addMadeUpAnswers() {
	const jsonType, needsN = "application/json", `{"type":"object","required":["n"]}`
	ticket := response(202, jsonType, `{"status":"queued","status_url":"/"}`)
	for _, status := range []int{200, 201, 202, 204, 302, 400, 401, 402, 403, 404, 422, 429, 500, 503} {
		reply := response(status, jsonType, `{"n":1}`)
		for _, source := range []string{"example", "operator", "none"} {
			for _, honoured := range []*bool{nil, new(true), new(false)} {
				a := c.answer(judge.Complete, reply)
				a.Honoured = honoured
				c.addPaid(reply, source, needsN, a)
			}
		}
		c.addPaid("poll "+reply, "example", needsN, c.answer(judge.Complete, ticket, reply))
	}
	for _, word := range strings.Fields("pending IN_PROGRESS running rendering failed cancelled completed") {
		c.addPaid("poll "+word, "example", "", c.answer(judge.Complete, ticket, response(200, jsonType, `{"state":"`+word+`"}`)))
	}
	c.addPaid("lost", "example", needsN, judge.Attempt{})
	for _, ending := range []judge.Ending{judge.TimedOut, judge.Cut, judge.TooLarge, judge.AddressRefused, judge.OurFailure} {
		for _, reply := range []string{"", response(200, jsonType, `{"n":`), response(200, "text/event-stream", "data: {\"n\":1}\n\ndata: {")} {
			c.addPaid(string(ending)+reply, "example", needsN, c.answer(ending, reply))
		}
	}

	packZstd := func(w io.Writer) *zstd.Encoder {
		encoder, _ := zstd.NewWriter(w)
		return encoder
	}
	const encoded = jsonType + "\r\nContent-Encoding: "
	for _, output := range [][2]string{
		{jsonType, ""}, {jsonType, "{"}, {jsonType, "{}"}, {jsonType, "\ufeff{\"n\":1}"}, {jsonType, "42"}, {jsonType, `{"error":"no"}`},
		{jsonType, `{"error":"no","extra":1}`}, {jsonType, `{"ok":false}`}, {jsonType, `{"success":false}`}, {jsonType, `{"errors" : [ ]}`},
		{jsonType, `{"choices":[{"message":{"content":""}}]}`}, {jsonType, strings.Repeat("[", 300) + strings.Repeat("]", 300)},
		{"text/plain", "héllo\x00\xff"}, {"text/xml", "<a>&nbsp;</a>"}, {"text/xml", "<a>"}, {"image/png", "<html>sorry</html>"},
		{"image/png", "\x89PNG\r\n\x1a\n"}, {"image/jpeg", "sorry"}, {"application/pdf", "%PDF-1.7"}, {"application/zip", "sorry"},
		{"audio/mpeg", "sorry"}, {"application/x-ndjson", "{\"n\":1}\n{}\n"}, {"application/x-ndjson", "{}\nnot\n"},
		{"text/event-stream", ": ping\n\ndata: [DONE]\n\n"}, {"text/event-stream", "event: ping\ndata: {}\n\n"},
		{"text/event-stream", "data: {\"n\":1}\n\nevent: error\ndata: no\n\n"},
		{"text/event-stream", "event: error\ndata: no\n\ndata: {\"n\":1}\n\n"},
		{encoded + "gzip", packed(gzip.NewWriter, `{"n":1}`)}, {encoded + "gzip", "not packed"},
		{encoded + "br", packed(brotli.NewWriter, `{"n":1}`)},
		{encoded + "deflate", packed(zlib.NewWriter, `{"n":1}`)}, {encoded + "zstd", packed(packZstd, `{"n":1}`)},
		{encoded + "gzip", packed(gzip.NewWriter, strings.Repeat(" ", 17<<20))},
	} {
		for _, schema := range []string{"", needsN} {
			c.addPaid(output[0]+" "+output[1], "example", schema, c.answer(judge.Complete, response(200, output[0], output[1])))
		}
	}

	for _, broken := range [][2]string{
		{`false`, `1`}, {`{"type":["string","null"]}`, `1`}, {`{"const":2}`, `1`}, {`{"enum":[2]}`, `1`}, {`{"minLength":2}`, `"é"`},
		{`{"pattern":"^a\\d+$"}`, `"b"`}, {`{"pattern":"^(?!b)"}`, `"b"`}, {`{"format":"email"}`, `"b"`}, {`{"minimum":2}`, `1`},
		{`{"maximum":0}`, `1`},
		{`{"exclusiveMinimum":1}`, `1`}, {`{"exclusiveMaximum":1}`, `1`}, {`{"multipleOf":0.3}`, `1`}, {`{"minProperties":1}`, `{}`},
		{`{"required":["a\u0007é"]}`, `{}`}, {`{"additionalProperties":false}`, `{"a":1}`}, {`{"maxItems":0}`, `[1]`},
		{`{"uniqueItems":true}`, `[1,1.0]`},
		{`{"contains":{"const":2}}`, `[1]`}, {`{"items":{"type":"string"}}`, `["a",1]`}, {`{"anyOf":[{"const":2}]}`, `1`},
		{`{"oneOf":[{"const":1},{"minimum":0}]}`, `1`}, {`{"not":{"const":1}}`, `1`}, {`{"type":"string","nullable":true}`, `null`},
		{`{"if":{"const":1},"then":{"const":2}}`, `1`}, {`{"unevaluatedProperties":false}`, `{"a":1}`},
		{`{"dependentRequired":{"a":["b"]}}`, `{"a":1}`},
		{`{"propertyNames":{"maxLength":1}}`, `{"ab":1}`}, {`{"$ref":"#/$defs/word"}`, `1`},
	} {
		schema := `{"$defs":{"word":{"type":"string"}},"properties":{"v":` + broken[0] + `}}`
		c.addPaid(schema, "example", schema, c.answer(judge.Complete, response(200, jsonType, `{"v":`+broken[1]+`}`)))
	}
	for _, assertion := range []judge.Assertion{
		{Pointer: "/n", Equals: []byte("1")}, {Pointer: "/n", Equals: []byte("2")}, {Pointer: "/a~1b/0", Contains: "ü"}, {Pointer: "/none"},
	} {
		c.addPaid("expect "+assertion.Pointer, "operator", "", c.answer(judge.Complete, response(200, jsonType, `{"n":1.0,"a/b":["\u00fc"]}`)),
			assertion)
	}
}
