package host_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/grade/gradetest"
	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

func (s *shell) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(s.dir, name))))
}

func (s *shell) write(name, text string) {
	must(0, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func TestFromKeygenToVerify(t *testing.T) {
	t.Parallel()
	s := newRig(t).shell()
	s.run(1, "keygen --out .", "never overwritten")
	s.run(2, "register", "run `assay keygen`")
	made := s.run(0, "keygen --json")
	key := s.read(".keys/host.jwk.json")
	s.run(1, "keygen", "never overwritten")
	if mode := must(os.Stat(filepath.Join(s.dir, ".keys/host.jwk.json"))).Mode(); mode != 0o600 || s.read(".keys/host.jwk.json") != key {
		t.Errorf("the key file has mode %s, or changed", mode)
	}

	s.run(1, "register", "does not own agent")
	s.env["HOST_AGENT_ID"], s.env["PUBLIC_URL"] = "", "https://host.example/"
	registered := s.run(0, "register --json")
	s.sameJSON(registered.get("transactions.#.call").Raw, `["register","setHostKey"]`)
	agent := registered.get("agentId").Uint()
	uri := must(onchain.Read(t.Context(), client, chain.Identity, contracts.Identity.PackTokenURI(onchain.ID(agent)),
		contracts.Identity.UnpackTokenURI))
	qx, _, _ := client.HostKey(t.Context(), agent)
	if qx.Hex() != made.get("qx").Str || uri != "https://host.example/.well-known/agent-registration.json" {
		t.Errorf("the chain has %s at %s", qx, uri)
	}
	s.env["HOST_AGENT_ID"], s.env["BATCH_MAX"] = fmt.Sprint(agent), "2"
	s.sameJSON(s.run(0, "register --json").get("transactions").Raw, `[]`)

	s.serve()
	early := s.run(0, "ask hello --json --url "+s.url).get("file").Str
	s.write(early, strings.Replace(s.read(early), "{", `{"note":"mine",`, 1))
	s.run(0, "verify --refresh "+early, "not anchored this receipt yet")
	s.run(0, "keygen --out passkey.json")
	s.run(0, "ask hello --save r.json --passkey passkey.json --url "+s.url, "OK\n", "co-signed in")
	s.run(1, "ask hello --save r.json --url "+s.url, "never overwritten")
	s.run(2, "ask hello --save r.json/below --url "+s.url, "could not be saved")
	s.write("stream.json", "\ufeff"+`{"messages":[],"stream":true}`)
	s.run(1, "ask --request stream.json --url "+s.url, "v0 is non-streaming")

	results := func(line string) string { return s.run(0, line+" --json").get("checks.#.result").Raw }
	s.sameJSON(results("verify r.json"), `["pass","pass","pass","pass","pass","pass","pass","skipped","skipped","skipped"]`)
	s.sameJSON(results("verify r.json --rpc "+chain.URL()), `["pass","pass","pass","pass","pass","pass","pass","pass","pass","pass"]`)
	s.sameJSON(results("verify --refresh "+early+" --rpc "+chain.URL()),
		`["pass","pass","pass","pass","pass","pass","pass","pass","pass","skipped"]`)
	if file := s.read(early); !strings.Contains(file, `"anchor"`) || !strings.Contains(file, `"mine"`) || len(s.forwarded) != 2 {
		t.Errorf("after %d chats, the refreshed file is %s", len(s.forwarded), file)
	}
	s.write("altered.json", strings.Replace(s.read("r.json"), `"OK"`, `"NO"`, 1))
	s.run(1, "verify altered.json", "is not valid")
	s.run(1, "verify passkey.json", "not a saved receipt")
	s.run(2, "verify missing.json", "no such file")
	s.chainDown()
	s.run(2, "verify r.json --rpc "+s.config.Chain.RPC, "could not be asked")
}

func TestRegisterVerifier(t *testing.T) {
	t.Parallel()
	s := newRig(t).shell()
	s.run(2, "register --verifier", "VERIFIER_PRIVATE_KEY is not set")
	s.env["VERIFIER_PRIVATE_KEY"] = s.env["RELAYER_PRIVATE_KEY"]
	first := s.run(0, "register --verifier --json")
	if agent := must(client.VerifierAgent(t.Context(), s.config.Relayer.Address)); agent == 0 || agent != first.get("agentId").Uint() {
		t.Errorf("the chain has agent %d after %s", agent, first.body)
	}
	s.sameJSON(s.run(0, "register --verifier --json").get("[agentId,transactions]").Raw, fmt.Sprintf("[%s,[]]", first.get("agentId")))

	// On a fresh registry the first identity is of no use to a verifier.
	identity := must(chain.Deploy(&contracts.IdentityRegistryMetaData, nil))
	s.env["ANCHOR_ADDRESS"] = ""
	s.env["VERIFIER_REGISTRY"] = must(chain.Deploy(&contracts.VerifierRegistryMetaData, contracts.Verifiers.PackConstructor(identity))).Hex()
	s.run(0, "register --verifier", "VERIFIER_AGENT_ID=1\n")
}

func TestVerifyTheRealReceipt(t *testing.T) {
	t.Parallel()
	file := must(os.ReadFile(filepath.Join(gradetest.Vectors(t), "receipt_testnet_1962.json")))
	s := newRig(t).shell()
	s.write("real.json", string(file))
	s.write("altered.json", strings.Replace(string(file), "Say OK\"\n", "Say NO\"\n", 1))
	s.run(0, "verify real.json", "erc8004:10143:1962 served gemma-4-31b-it")
	s.sameJSON(s.run(1, "verify altered.json --json").get(`[ok,checks.#(result=="fail")#.name]`).Raw, `[false,["promptCommit"]]`)
	s.run(2, "verify real.json --rpc "+chain.URL(), "wrong chain")
}

func TestForgeriesThatAgreeWithThemselvesFailOnTheChain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	genuine := r.start().ask()
	r.clock.Advance(time.Hour)
	r.anchored(genuine)
	forger := must(hostkey.Generate())
	resign := func(change func(*receipt.Body)) receipt.Saved {
		s, body := *genuine, must(receipt.Decode(genuine.JWS)).Body
		change(&body)
		signed, jwk, anchor := must(receipt.Sign(body, forger.Private)), forger.JWK(), *s.Anchor
		jwk.Kid, anchor.Root = body.Host.KeyID, receipt.Root(signed.Hash, nil)
		s.JWS, s.ReceiptHash, s.JWKS.Keys, s.Anchor = signed.JWS, &signed.Hash, []receipt.Key{jwk}, &anchor
		return s
	}
	invented := resign(func(b *receipt.Body) { b.Model, b.Host.KeyID = "better", forger.ID })
	unanchored, elsewhere := invented, *genuine
	unanchored.Anchor, elsewhere.Anchor = nil, new(*genuine.Anchor)
	elsewhere.Anchor.Contract = common.Address{1}
	for name, tt := range map[string]struct {
		saved             receipt.Saved
		anchored, hostKey receipt.Result
	}{
		"invented":                   {invented, receipt.Fail, receipt.Fail},
		"invented, with no anchor":   {unanchored, receipt.Skipped, receipt.Fail},
		"the real body, signed anew": {resign(func(*receipt.Body) {}), receipt.Pass, receipt.Fail},
		"another contract":           {elsewhere, receipt.Fail, receipt.Pass},
	} {
		anchored, hostKey := r.verdict(tt.saved, "anchored"), r.verdict(tt.saved, "hostKey")
		if anchored != tt.anchored || hostKey != tt.hostKey || !receipt.Verify(tt.saved).OK() {
			t.Errorf("%s: anchored is %s and hostKey is %s, want %s and %s", name, anchored, hostKey, tt.anchored, tt.hostKey)
		}
	}
}

func TestAskCatchesAHostThatCheats(t *testing.T) {
	t.Parallel()
	s := newRig(t).start().shell()
	s.write("request.json", `{"messages":[{"role":"user","content":"hello"}],"max_tokens":500}`)
	swap := func(body *io.ReadCloser, old, with string) {
		*body = io.NopCloser(strings.NewReader(strings.Replace(string(must(io.ReadAll(*body))), old, with, 1)))
	}
	for _, tt := range []struct{ old, with, says string }{
		{"hello", "hullo", "did not sign for these messages"},
		{":500", ":100", "changes max_tokens"},
		{`"OK"`, `"NO"`, "did not sign for this output"},
	} {
		cheat := httptest.NewServer(&httputil.ReverseProxy{
			Rewrite: func(p *httputil.ProxyRequest) {
				if p.SetURL(must(url.Parse(s.url))); p.Out.Body != nil {
					swap(&p.Out.Body, tt.old, tt.with)
				}
			},
			ModifyResponse: func(response *http.Response) error { swap(&response.Body, tt.old, tt.with); return nil },
		})
		got := s.run(1, "ask --json --request request.json --url "+cheat.URL, tt.says)
		cheat.Close()
		must(receipt.ParseSaved([]byte(s.read(got.get("file").Str))))
	}
}

func TestConfig(t *testing.T) {
	t.Parallel()
	s := newRig(t).shell().withKey()
	s.write("public.json", string(must(json.Marshal(must(hostkey.Generate()).JWK()))))
	read := func(changes ...string) (host.Config, error) {
		env := chain.Env()
		changes = append([]string{
			"OPENROUTER_API_KEY=sk-or", "UPSTREAM_MODEL=m", "HOST_AGENT_ID=7", "HOST_JWK_PATH=" + filepath.Join(s.dir, ".keys/host.jwk.json"),
			"RELAYER_PRIVATE_KEY=" + sandchain.HexKey(evm.Guest.Key),
		}, changes...)
		for _, change := range changes {
			name, value, _ := strings.Cut(change, "=")
			env[name] = value
		}
		return host.ReadConfig(func(name string) string { return env[name] })
	}
	// These configs are only read: the default upstream is not on loopback.
	c := must(read("RETIRED_JWK_PATHS= "+filepath.Join(s.dir, "public.json")+",", "TRUSTED_PROXIES=10.0.0.1, 172.16.0.0/12"))
	want := host.Config{
		Listen: ":8787", BatchWait: 5 * time.Minute, BatchMax: 64,
		Upstream:       host.Upstream{URL: "https://openrouter.ai/api/v1/chat/completions", Key: "sk-or", Model: "m"},
		Limits:         host.Limits{BodyBytes: 1 << 20, ChatsPerClient: 3000, Chats: 6000, Cosigns: 120},
		TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/32"), netip.MustParsePrefix("172.16.0.0/12")},
	}
	got := host.Config{
		Listen: c.Listen, BatchWait: c.BatchWait, BatchMax: c.BatchMax, Upstream: c.Upstream, Limits: c.Limits, TrustedProxies: c.TrustedProxies,
	}
	if !reflect.DeepEqual(got, want) || len(c.Retired) != 1 {
		t.Errorf("the defaults are %+v, with %d retired keys", got, len(c.Retired))
	}
	if key := must(read("UPSTREAM_URL=https://other.example/chat")).Upstream.Key; key != "" {
		t.Errorf("another upstream would be sent %q", key)
	}
	for changes, says := range map[string]string{
		"OPENROUTER_API_KEY=":          "OPENROUTER_API_KEY is not set",
		"BATCH_SECONDS=5m":             `BATCH_SECONDS is "5m": it must be a whole number`,
		"BATCH_MAX=0":                  `BATCH_MAX is "0"`,
		"PUBLIC_URL=host.example":      "PUBLIC_URL must start with",
		"RELAYER_PRIVATE_KEY=0xsecret": "RELAYER_PRIVATE_KEY must be a private key",
		"HOST_JWK_PATH=" + filepath.Join(s.dir, "public.json"):      "holds only a public key",
		"UPSTREAM_URL=http://other.example;UPSTREAM_API_KEY=secret": "UPSTREAM_URL must be https",
	} {
		_, err := read(strings.Split(changes, ";")...)
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", changes, err)
		}
	}
	s.env["ANCHOR_ADDRESS"] = client.Verifiers.Hex()
	s.run(2, "host", "ANCHOR_ADDRESS is not a ReceiptAnchor")
	s.env["UPSTREAM_MODEL"], s.env["HOST_AGENT_ID"] = "", ""
	s.run(2, "host", "UPSTREAM_MODEL is not set", "HOST_AGENT_ID is not set")
}
