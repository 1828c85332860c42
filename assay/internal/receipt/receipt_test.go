package receipt_test

import (
	"crypto/elliptic"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-jose/go-jose/v4"

	"github.com/teppi/teppi/assay/internal/grade/gradetest"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/receipt"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func vector(t *testing.T, name string) []byte {
	return must(os.ReadFile(filepath.Join(gradetest.Vectors(t), name)))
}

func named(checks receipt.Checks, result receipt.Result) string {
	var names []string
	for _, c := range checks {
		if c.Result == result {
			names = append(names, c.Name)
		}
	}
	return strings.Join(names, " ")
}

var key = must(hostkey.Generate())

func ours() receipt.Saved {
	salt, messages, params := receipt.Salt{1}, json.RawMessage(`[{"role":"user","content":"<é>"}]`), json.RawMessage(`{"top_p":1.0}`)
	r := must(receipt.Sign(receipt.Body{
		V: receipt.Version, Model: "m", Host: receipt.Host{AgentID: "erc8004:143:7", KeyID: key.ID, Alg: receipt.Algorithm},
		Req: receipt.Request{Commit: must(salt.RequestCommit(messages, params)), Params: params},
		Res: receipt.Response{Commit: salt.OutputCommit("OK")},
	}, key.Private))
	root, proofs, _ := receipt.Tree([]common.Hash{r.Hash, {1}, {2}})
	return receipt.Saved{
		ReceiptHash: &r.Hash, ChainID: new(uint64(143)), JWS: r.JWS, JWKS: receipt.KeySet{Keys: []receipt.Key{key.JWK()}},
		Anchor: &receipt.Anchor{AgentID: 7, Root: root, Proof: proofs[r.Hash]}, Salt: &salt, Output: new("OK"), Messages: messages,
	}
}

// rewrite changes the bytes of one part of a JWS.
func rewrite(s *receipt.Saved, part int, change func([]byte) []byte) {
	parts := strings.Split(s.JWS, ".")
	parts[part] = base64.RawURLEncoding.EncodeToString(change(must(base64.RawURLEncoding.DecodeString(parts[part]))))
	s.JWS = strings.Join(parts, ".")
}

func replacing(old, with string) func([]byte) []byte {
	return func(b []byte) []byte { return []byte(strings.Replace(string(b), old, with, 1)) }
}

func testAlterations(t *testing.T, fresh func() receipt.Saved) {
	if checks := receipt.Verify(fresh()); named(checks, receipt.Pass) != "jws hash kid agent merkle promptCommit outputCommit" {
		t.Fatalf("untouched: %v", checks)
	}
	stranger := must(hostkey.Generate()).JWK()
	for _, tt := range []struct {
		name, fails string
		alter       func(*receipt.Saved)
	}{
		{"output", "outputCommit", func(s *receipt.Saved) { *s.Output += " " }},
		{"emptied output", "outputCommit", func(s *receipt.Saved) { *s.Output = "" }},
		{"messages", "promptCommit", func(s *receipt.Saved) { s.Messages = replacing("user", "system")(s.Messages) }},
		{"salt", "promptCommit outputCommit", func(s *receipt.Saved) { s.Salt[31]++ }},
		{"hash", "hash", func(s *receipt.Saved) { s.ReceiptHash[0]++ }},
		{"body beside the JWS", "hash", func(s *receipt.Saved) { s.Body = []byte(`{"model":"better"}`) }},
		{"root", "merkle", func(s *receipt.Saved) { s.Anchor.Root[0]++ }},
		{"proof", "merkle", func(s *receipt.Saved) { s.Anchor.Proof = append(s.Anchor.Proof, common.Hash{}) }},
		{"agent", "agent", func(s *receipt.Saved) { s.Anchor.AgentID++ }},
		{"chain", "agent", func(s *receipt.Saved) { *s.ChainID++ }},
		{"key", "jws", func(s *receipt.Saved) { s.JWKS.Keys[0].X, s.JWKS.Keys[0].Y = stranger.X, stranger.Y }},
		{"key off the curve", "jws", func(s *receipt.Saved) { s.JWKS.Keys[0].X = stranger.X }},
		{"no keys", "jws", func(s *receipt.Saved) { s.JWKS.Keys = nil }},
		{"model", "jws hash merkle", func(s *receipt.Saved) { rewrite(s, 1, replacing(`"model":"`, `"model":"x`)) }},
		{"layout of the payload", "jws", func(s *receipt.Saved) { rewrite(s, 1, replacing(`,`, `, `)) }},
		{"algorithm", "jws", func(s *receipt.Saved) { rewrite(s, 0, replacing("ES256", "none")) }},
		{"signature", "jws", func(s *receipt.Saved) { rewrite(s, 2, func(b []byte) []byte { b[40]++; return b }) }},
		{"spare bits of the signature", "jws", func(s *receipt.Saved) { b := []byte(s.JWS); b[len(b)-1]++; s.JWS = string(b) }},
		{"the other s is as good", "", func(s *receipt.Saved) {
			rewrite(s, 2, func(b []byte) []byte {
				new(big.Int).Sub(elliptic.P256().Params().N, new(big.Int).SetBytes(b[32:])).FillBytes(b[32:])
				return b
			})
		}},
		{"shared without its secrets", "", func(s *receipt.Saved) { s.Salt, s.Output, s.Messages = nil, nil, nil }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := fresh()
			tt.alter(&s)
			if checks := receipt.Verify(s); named(checks, receipt.Fail) != tt.fails || checks.OK() != (tt.fails == "") {
				t.Errorf("want failures %q, got %v", tt.fails, checks)
			}
		})
	}
}

func TestOurReceiptHoldsUntilAltered(t *testing.T) { testAlterations(t, ours) }

func TestRealReceiptHoldsUntilAltered(t *testing.T) {
	data := vector(t, "receipt_testnet_1962.json")
	testAlterations(t, func() receipt.Saved { return must(receipt.ParseSaved(data)) })
}

func TestWeWriteTheRealBodyAndKeyID(t *testing.T) {
	saved := must(receipt.ParseSaved(vector(t, "receipt_testnet_1962.json")))
	theirs := must(receipt.Decode(saved.JWS))
	again := must(receipt.Sign(theirs.Body, key.Private))
	if signed := func(jws string) string { return jws[:strings.LastIndex(jws, ".")] }; signed(again.JWS) != signed(theirs.JWS) {
		t.Errorf("header and payload differ:\n%s\n%s", again.JWS, theirs.JWS)
	}
	if jwk := must(hostkey.PublicOf(must(saved.JWKS.Find(theirs.Body.Host.KeyID)))).JWK(); jwk != saved.JWKS.Keys[0] {
		t.Errorf("we would publish %v", jwk)
	}
}

func TestBodyMustNameItsSigner(t *testing.T) {
	s := ours()
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: key.Private, KeyID: "other"}}, nil))
	s.JWS = must(must(signer.Sign(must(receipt.Decode(s.JWS)).Payload)).CompactSerialize())
	s.JWKS.Keys[0].Kid = "other"
	if checks := receipt.Verify(s); named(checks, receipt.Fail) != "kid" {
		t.Error(checks)
	}
}

func TestParseSaved(t *testing.T) {
	clean := string(must(json.MarshalIndent(ours(), "", " ")))
	for _, tt := range []struct{ name, file, says string }{
		{"from Windows", "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), ""},
		{"bare salt", strings.Replace(clean, `"salt": "0x`, `"salt": "`, 1), ""},
		{"two outputs", strings.Replace(clean, `{`, `{"output":"forged",`, 1), "Duplicate key"},
		{"two spellings", strings.Replace(clean, `{`, `{"Output":"forged",`, 1), "output twice"},
		{"short salt", strings.Replace(clean, `"salt": "0x01`, `"salt": "0x`, 1), "64 hex digits"},
		{"cut short", clean[:100], "not JSON"},
		{"another document", `{}`, "no jws"},
	} {
		s, err := receipt.ParseSaved([]byte(tt.file))
		if tt.says == "" && (err != nil || named(receipt.Verify(s), receipt.Pass) != named(receipt.Verify(ours()), receipt.Pass)) ||
			tt.says != "" && (err == nil || !strings.Contains(err.Error(), tt.says)) {
			t.Errorf("%s: %v", tt.name, err)
		}
	}
}

func TestHeaderCarriesOnlyTheSignedBody(t *testing.T) {
	r := must(receipt.Decode(ours().JWS))
	if got := must(receipt.ParseHeader(r.Header())); got.Hash != r.Hash {
		t.Errorf("hash %s, want %s", got.Hash, r.Hash)
	}
	r.Payload = replacing(`"m"`, `"n"`)(r.Payload)
	if _, err := receipt.ParseHeader(r.Header()); err == nil {
		t.Error("a header with another body was accepted")
	}
}

func TestOutput(t *testing.T) {
	for _, tt := range []struct {
		message, want string
		ok            bool
	}{
		{`{"content":"hi"}`, "hi", true},
		{`{"content":"hi","tool_calls":[{"id":"1"}]}`, "hi", true},
		{`{"content":"","tool_calls":[{"type":"f", "id":"<1>"}]}`, `[{"id":"<1>","type":"f"}]`, true},
		{`{"content":null,"tool_calls":[{"id":"1"}]}`, `[{"id":"1"}]`, true},
		{`{"content":"","tool_calls":[]}`, "", true},
		{`{"content":"\ud83d!"}`, "\ufffd!", true},
		{`{"content":null,"tool_calls":[]}`, "", false},
		{`{"content":[{"text":"hi"}]}`, "", false},
		{`null`, "", false},
	} {
		if got, ok := receipt.Output([]byte(`{"choices":[{"message":` + tt.message + `}]}`)); got != tt.want || ok != tt.ok {
			t.Errorf("%s gives %q, %t", tt.message, got, ok)
		}
	}
}

func TestTreeIsThePublishedOne(t *testing.T) {
	var v struct {
		Merkle struct {
			Root             common.Hash
			Receipts, Leaves []common.Hash
			Proofs           [][]common.Hash
		}
	}
	if err := json.Unmarshal(vector(t, "merkle_anchor.json"), &v); err != nil {
		t.Fatal(err)
	}
	root, proofs, err := receipt.Tree(v.Merkle.Receipts)
	if err != nil || root != v.Merkle.Root {
		t.Fatalf("root %s, %v", root, err)
	}
	for i, hash := range v.Merkle.Receipts {
		if !slices.Equal(proofs[hash], v.Merkle.Proofs[i]) || receipt.Root(hash, nil) != v.Merkle.Leaves[i] {
			t.Errorf("receipt %d: proof %v", i, proofs[hash])
		}
	}
}

func TestTreeRefusesEmptyAndRepeated(t *testing.T) {
	for _, hashes := range [][]common.Hash{nil, {{1}, {2}, {1}}} {
		if _, _, err := receipt.Tree(hashes); err == nil {
			t.Errorf("%v was accepted", hashes)
		}
	}
}
