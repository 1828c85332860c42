package host_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/grade"
)

func TestRegistrationFile(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.PublicURL, r.config.CORSOrigins = "https://host.example", []string{"https://app.example"}
	got := r.start().do("GET", "/.well-known/agent-registration.json", nil, "Origin", "https://app.example")
	r.sameJSON(got.body, fmt.Sprintf(`{
		"type":"https://eips.ethereum.org/EIPS/eip-8004#registration-v1","name":"Assay reference host",
		"description":"Serves lab/model, with a signed receipt for every answer.",
		"services":[
			{"name":"chat","endpoint":"https://host.example/v1/chat/completions"},
			{"name":"jwks","endpoint":"https://host.example/.well-known/jwks.json"},
			{"name":"receipts","endpoint":"https://host.example/v1/receipts/{receiptHash}"}],
		"registrations":[{"agentId":%d,"agentRegistry":"eip155:84532:%s"}],"supportedTrust":[]}`, r.config.Agent, chain.Identity))
	if exposed := got.header.Get("Access-Control-Expose-Headers"); exposed != "X-Assay-Receipt,X-Assay-Receipt-Hash,Retry-After" {
		t.Errorf("a page may read %q", exposed)
	}
	if allowed := r.do("GET", "/health", nil, "Origin", "https://other.example").header.Get("Access-Control-Allow-Origin"); allowed != "" {
		t.Errorf("another origin is allowed: %s", allowed)
	}
}

func TestGradeRoute(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	must(client.RegisterVerifier(t.Context(), r.owner, r.config.Agent))
	at := chain.HeadTime()
	r.clock.Set(at)
	for name, counts := range map[string][2]uint32{"direct:lab": {40, 40}, "openrouter:weak/fp4": {20, 40}, "erc8004:143:1": {9, 9}} {
		low, high := grade.Interval(counts[0], counts[1])
		must(client.PostGrade(t.Context(), r.owner, contracts.Grade{
			Model: grade.ID("lab/model"), HostKey: grade.ID(name), Checks: common.Hash{1}, RefModel: common.Hash{2}, Evidence: common.Hash{3},
			Passed: counts[0], Total: counts[1], CiLowBps: low, CiHighBps: high, T: uint64(at.Unix()),
		}))
	}
	ask := func(query string) reply {
		return r.get(fmt.Sprintf("/v1/grade?model=lab/model&verifiers=%s,+%s&%s", common.Address{1}, r.owner.Address, query))
	}
	r.sameJSON(ask("host=+openrouter:weak/fp4&reference=direct:lab").body, fmt.Sprintf(`{
		"status":"fail","model":"lab/model","host":"openrouter:weak/fp4","hostKey":"%s","verifier":"%s",
		"grade":{"passed":20,"total":40,"ciLowBps":3519,"ciHighBps":6481,"checks":"%s","refModel":"%s","evidence":"%s","t":%d},
		"reference":{"hostKey":"%s","ciLowBps":9123,"ciHighBps":10000,"t":%[6]d},
		"reproduce":{"kind":"contract-call","address":"%[8]s","function":"gradeOf(bytes32,bytes32,address[])",`+
		`"args":["%[9]s","%[1]s",["%[10]s","%[2]s"]]}}`,
		grade.ID("openrouter:weak/fp4"), r.owner.Address, common.Hash{1}, common.Hash{2}, common.Hash{3}, at.Unix(),
		grade.ID("direct:lab"), client.Verifiers, grade.ID("lab/model"), common.Address{1}))
	r.sameJSON(ask("host=direct:none&reference=direct:nor").get("[status,grade,verifier,reference]").Raw, `["unknown",null,null,null]`)
	r.clock.Advance(7 * 24 * time.Hour)
	for query, want := range map[string]string{
		"host=openrouter:weak/fp4": "pass", "host=" + grade.ID("direct:lab").Hex(): "pass", "host=erc8004:143:1&reference=direct:lab": "warn",
	} {
		if got := ask(query); got.get("status").Str != want {
			t.Errorf("%s: %s", query, got.body)
		}
	}
	r.clock.Advance(time.Second)
	r.sameJSON(ask("host=direct:lab").get("status").Raw, `"unknown"`)

	const notAHost = `"lab" is not a host: write erc8004:<chainId>:<agentId>, openrouter:<tag>, direct:<host> or a 0x host key`
	r.refused(r.get("/v1/grade?host=lab"), 400, "name the model, such as z-ai/glm-5.3")
	r.refused(ask("host=lab&reference=lab"), 400, notAHost)
	r.refused(ask("host=direct:lab&reference=lab"), 400, "the reference: "+notAHost)
	r.refused(ask("host=direct:lab&verifiers=0x12"), 400, "verifier 3: an address is 0x and 40 hex digits")
	r.refused(r.get("/v1/grade?model=m&host=direct:lab&verifiers=,"), 400,
		"name at least one verifier that you trust: the registry takes grades from anyone")
	r.refused(ask("host=direct:lab&verifiers="+strings.Repeat(r.owner.Address.Hex()+",", 63)), 400, "name at most 64 verifiers")
	r.chainDown()
	r.refused(ask("host=direct:lab"), 502, "the chain read failed")
}
