package host_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func (r *rig) signed(got reply) receipt.Receipt {
	r.Helper()
	signed, err := receipt.ParseHeader(got.header.Get("X-Assay-Receipt"))
	if err != nil || got.header.Get("X-Assay-Receipt-Hash") != signed.Hash.Hex() {
		r.Fatalf("%d %s: %v", got.status, got.body, err)
	}
	return signed
}

func TestChatIsSigned(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Upstream.Provider = "moonshotai/int4"
	r.start()
	cosigner := "0x" + strings.Repeat("AB", 32)
	got := r.chat(`{"model":"dearer","stream":false,"provider":{"only":["x"]},"seed":9007199254740993,"format":{"z":1,"a":2},`+
		`"messages":[{"role":"user","content":"private"}]}`,
		"X-Assay-Cosigner", cosigner, "Authorization", "Bearer the-client's")
	signed, sent := r.signed(got), <-r.forwarded

	if got.status != 200 || got.body != saysOK {
		t.Errorf("the answer changed: %d %s", got.status, got.body)
	}
	if want := `{"format":{"z":1,"a":2},"max_tokens":1024,"messages":[{"role":"user","content":"private"}],"model":"lab/model",` +
		`"provider":{"only":["moonshotai/int4"],"allow_fallbacks":false},` +
		`"seed":9007199254740992,"stream":false}`; sent != (forwarded{"Bearer sk-owner", want}) {
		t.Errorf("forwarded %+v", sent)
	}
	params := `{"format":{"a":2,"z":1},"max_tokens":1024,"seed":9007199254740992}`
	commit := func(text string) [32]byte { return sha256.Sum256(append(salt[:], text...)) }
	r.sameJSON(string(signed.Payload), fmt.Sprintf(`{"v":"assay-receipt/0","model":"lab/model","t":%d,"nonce":%q,
		"host":{"agentId":"erc8004:84532:%d","keyId":%q,"alg":"ES256"},
		"req":{"commit":"0x%x","params":%s,"cosigner":%q},
		"res":{"commit":"0x%x","tokensIn":3,"tokensOut":1,"finish":"stop"}}`,
		r.clock.Now().UnixMilli(), signed.Body.Nonce, r.config.Agent, r.config.Key.ID,
		commit(`{"messages":[{"content":"private","role":"user"}],"params":`+params+`}`), params, strings.ToLower(cosigner), commit("OK")))

	a, b := r.signed(r.chat(hello)), r.signed(r.chat("\ufeff"+hello, "X-Assay-Salt", fmt.Sprintf("0x%X", salt[:])))
	if a.Hash == b.Hash || a.Body.Req.Commit != b.Body.Req.Commit || len(a.Body.Nonce) != 34 ||
		strings.Contains(string(a.Payload), "cosigner") {
		t.Errorf("one request twice gave\n%s\n%s", a.Payload, b.Payload)
	}
	for extra, want := range map[string]string{
		`"max_tokens":5`: `{"max_tokens":5}`, `"max_completion_tokens":5`: `{"max_completion_tokens":5}`,
		`"max_tokens":null`: `{"max_tokens":1024}`,
	} {
		r.sameJSON(string(r.signed(r.chat(`{"messages":[],`+extra+`}`)).Body.Req.Params), want)
	}
}

func TestBadRequestsNeverReachTheUpstream(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Limits = host.Limits{BodyBytes: 100_000, Tokens: 100}
	r.start()
	for _, bad := range []string{"", "0x", strings.Repeat("a", 63), strings.Repeat("g", 64), strings.Repeat("a", 66)} {
		r.refused(r.chat(hello, "X-Assay-Salt", bad), 400, "X-Assay-Salt header is required: 32 random bytes as 64 hex chars")
		r.refused(r.chat(hello, "X-Assay-Cosigner", bad), 400, "X-Assay-Cosigner must be 0x + 64 hex (keccak256(abi.encode(qx, qy)))")
	}
	for _, bad := range []string{"", "{", "null", "[]", "{}", `{"messages":"hi"}`, `{"messages":null}`, `{"Messages":[]}`} {
		r.refused(r.chat(bad), 400, "body must be a JSON object with a messages array")
	}
	with := func(members string) reply { return r.chat(`{"messages":[],` + members + `}`) }
	r.refused(with(`"stream":true`), 400, "v0 is non-streaming: send stream false or omit it")
	r.refused(with(`"n":1,"n":2`), 400, `body has no RFC 8785 form to commit to: Duplicate key: "n"`)
	r.refused(with(`"models":["dearer"]`), 400, "models is not allowed: this host serves one model, as its receipts say")
	for _, bad := range []string{`"max_tokens":101`, `"max_tokens":-1`, `"max_tokens":"9"`, `"max_tokens":60,"n":2`} {
		r.refused(with(bad), 400, "max_tokens, times n, must be a whole number from 1 to 100 on this host")
	}
	r.refused(with(`"tools":"`+strings.Repeat("x", 70_000)+`"`), 413,
		"tools and other parameters are larger than 65536 bytes, and would not fit in the receipt's header")
	large := hello + strings.Repeat(" ", 100_000)
	r.refused(r.chat(large), 413, "body is larger than 100000 bytes")
	r.refused(r.do("POST", "/v1/chat/completions", io.MultiReader(strings.NewReader(large)), "X-Assay-Salt", strings.Repeat("a", 64)), 413,
		"body is larger than 100000 bytes")
	r.refused(r.get("/v1/models"), 404, "Not Found")
	if len(r.forwarded) != 0 {
		t.Errorf("forwarded %v", <-r.forwarded)
	}
	r.sameJSON(string(r.signed(r.chat(large[:100_000])).Body.Req.Params), `{"max_tokens":100}`)
}

func TestUpstreamFailuresAreNotSigned(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Upstream.Provider = "moonshotai/int4"
	r.start()
	for _, tt := range []struct {
		status  int
		body    string
		want    int
		message string
	}{
		{429, `{"error":{"message":"slow down"}}`, 429, "slow down"},
		{401, `{"error":{"message":"bad key sk-owner"}}`, 401, "bad key [key]"},
		{503, `<html>`, 503, "upstream answered with status 503 and no JSON; no receipt signed"},
		{307, ``, 502, "upstream answered with status 307; no receipt signed"},
		{200, `<html>`, 502, "upstream returned something other than JSON; no receipt signed"},
		{
			200, strings.Replace(saysOK, "Moonshot AI", "Cheap", 1), 502,
			`upstream served by "Cheap", not the pinned provider moonshotai/int4; no receipt signed`,
		},
		{200, callsTool, 502, `upstream served by "", not the pinned provider moonshotai/int4; no receipt signed`},
		{200, strings.Replace(saysOK, `"OK"`, "null", 1), 502, "upstream returned neither assistant text nor tool calls; no receipt signed"},
		{200, `{"provider":"moonshotai","choices":[]}`, 502, "upstream returned neither assistant text nor tool calls; no receipt signed"},
	} {
		r.upstreamSays(tt.status, tt.body)
		got := r.chat(hello)
		r.refused(got, tt.want, tt.message)
		if tt.want == 429 && (got.body != tt.body || got.header.Get("Retry-After") != "7") {
			t.Errorf("not passed on as it came: %v", got)
		}
	}
	r.upstream.Store(new(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })))
	r.refused(r.chat(hello), 502, "upstream gave no answer; no receipt signed")
	if n := r.pending(); n != 0 {
		t.Errorf("%d receipts were kept", n)
	}
}

func TestUsageAsUpstreamsReportIt(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	for _, tt := range []struct{ usage, finish, want string }{
		{`{"prompt_tokens":3,"completion_tokens":1,"total_tokens":40}`, `"length"`, `[3,37,"length"]`},
		{`{"prompt_tokens":3,"completion_tokens":9,"total_tokens":2}`, `null`, `[3,9,"unknown"]`},
		{`{"prompt_tokens":"3","completion_tokens":2.0}`, `7`, `[0,2,"unknown"]`},
		{`{"prompt_tokens":-3,"completion_tokens":1.5,"total_tokens":1e300}`, `"stop"`, `[0,0,"stop"]`},
		{`"none"`, `"stop"`, `[0,0,"stop"]`},
	} {
		r.upstreamSays(200, `{"usage":`+tt.usage+`,"choices":[{"finish_reason":`+tt.finish+`,"message":{"content":""}}]}`)
		r.sameJSON(gjson.GetBytes(r.signed(r.chat(hello)).Payload, "res.[tokensIn,tokensOut,finish]").Raw, tt.want)
	}
}

func TestNoAnswerLeavesWithoutItsReceiptKept(t *testing.T) {
	r := newRig(t).start()
	pgtest.Exec(t, db, `CREATE TRIGGER broken BEFORE INSERT ON assay_receipts EXECUTE FUNCTION refuse_change()`)
	defer pgtest.Exec(t, db, `DROP TRIGGER broken ON assay_receipts`)
	r.refused(r.chat(hello), 500, "the host failed; its log says why")
}

func TestChatLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Limits = host.Limits{ChatsPerClient: 3, Chats: 7}
	r.start()
	from := func(addresses string) reply { return r.chat(hello, "X-Forwarded-For", addresses) }
	var served atomic.Int64
	var all sync.WaitGroup
	for range 12 {
		all.Go(func() {
			if r.chat(hello).status == 200 {
				served.Add(1)
			}
		})
	}
	if all.Wait(); served.Load() != 3 || len(r.forwarded) != 3 {
		t.Errorf("%d of 12 at once were served", served.Load())
	}

	r.clock.Advance(10 * time.Minute)
	for i := range 3 {
		r.signed(from(fmt.Sprint("2001:db8::", i)))
	}
	// Only the address that the proxy on loopback saw is believed.
	r.refused(from("192.0.2.1, 2001:db8::ffff"), 429, "chat is limited to 3 per hour per IP")
	r.signed(from("192.0.2.1"))
	got := from("192.0.2.2")
	r.refused(got, 429, "chat is limited to 7 per hour for all clients together")
	if wait := got.header.Get("Retry-After"); wait != "3000" && wait != "3001" {
		t.Errorf("Retry-After is %s", wait)
	}
	r.clock.Advance(50 * time.Minute)
	r.signed(r.chat(hello))
	r.refused(from("2001:db8::1"), 429, "chat is limited to 3 per hour per IP")
}
