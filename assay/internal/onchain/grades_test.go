package onchain_test

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

func gradeAt(t uint64) contracts.Grade {
	return contracts.Grade{
		Model: common.Hash{1}, HostKey: common.Hash{2}, Checks: common.Hash{3}, Passed: 39, Total: 40,
		CiLowBps: 8711, CiHighBps: 9956, RefModel: common.Hash{4}, Evidence: common.Hash{5}, T: t,
	}
}

func newVerifier(t *testing.T, name string) (*onchain.Wallet, uint64) {
	wallet, agent := newAgent(t, name)
	must(client.RegisterVerifier(t.Context(), wallet, agent))
	return wallet, agent
}

func TestWhoMayPost(t *testing.T) {
	owner, agent := newAgent(t, "owner")
	buyer := must(chain.Wallet("buyer"))
	post, register := contracts.Verifiers.PackPostGrade, contracts.Verifiers.PackRegisterVerifier
	expect(t, "NotVerifier", owner, client.Verifiers, post(contracts.Grade{}))
	expect(t, "NotAgentOwner", buyer, client.Verifiers, register(onchain.ID(agent)))
	expect(t, "NotAgentOwner", buyer, client.Verifiers, register(onchain.ID(1e9)))
	expect(t, "", owner, client.Verifiers, register(onchain.ID(agent)))
	expect(t, "", owner, client.Verifiers, post(gradeAt(1)))

	expect(t, "", owner, chain.Identity, contracts.Identity.PackTransferFrom(owner.Address, buyer.Address, onchain.ID(agent)))
	expect(t, "NotVerifier", owner, client.Verifiers, post(gradeAt(2)))
	if got := must(client.GradeOf(t.Context(), common.Hash{1}, common.Hash{2}, []common.Address{owner.Address})); got.Grade != gradeAt(1) {
		t.Errorf("after the sale, the grade is %+v", got)
	}
	_, second := newVerifier(t, "owner")
	if got := must(client.VerifierAgent(t.Context(), owner.Address)); got != second {
		t.Errorf("registered as %d, want %d", got, second)
	}

	ownerOfZero := onchain.NewWallet(evm.Treasury.Key)
	expect(t, "", ownerOfZero, client.Verifiers, register(onchain.ID(0)))
	expect(t, "NotVerifier", ownerOfZero, client.Verifiers, post(gradeAt(1)))
}

func TestPostGrade(t *testing.T) {
	verifier, agent := newVerifier(t, "")
	now := uint64(chain.HeadTime().Unix())
	event := must(contracts.Verifiers.UnpackGradePostedEvent(must(client.PostGrade(t.Context(), verifier, gradeAt(now-10))).Logs[0]))
	event.Raw = nil
	if got := (contracts.Grade{
		Model: event.Model, HostKey: event.HostKey, Checks: event.Checks, Passed: event.Passed, Total: event.Total,
		CiLowBps: event.CiLowBps, CiHighBps: event.CiHighBps, RefModel: event.RefModel, Evidence: event.Evidence, T: event.T,
	}); got != gradeAt(now-10) || event.Verifier != verifier.Address || event.VerifierAgentId.Uint64() != agent {
		t.Errorf("event %+v", event)
	}
	for _, tt := range []struct {
		name, revert string
		change       func(*contracts.Grade)
	}{
		{"no cases, before all else", "BadCounts", func(g *contracts.Grade) { g.Passed, g.Total, g.CiHighBps = 0, 0, 0 }},
		{"more passed than run", "BadCounts", func(g *contracts.Grade) { g.Passed = 41 }},
		{"upside down, before the time", "BadInterval", func(g *contracts.Grade) { g.CiLowBps, g.T = 9957, now+3600 }},
		{"above the whole", "BadInterval", func(g *contracts.Grade) { g.CiHighBps = 10001 }},
		{"from the future", "FutureTimestamp", func(g *contracts.Grade) { g.T = now + 3600 }},
		{"as old as the last", "StaleGrade", func(g *contracts.Grade) { g.T = now - 10 }},
		{"older than the last", "StaleGrade", func(g *contracts.Grade) { g.T = now - 11 }},
		{"older, of another host", "", func(g *contracts.Grade) { g.T, g.HostKey[0] = now-11, 9 }},
		{"at every bound", "", func(g *contracts.Grade) { g.Passed, g.CiLowBps, g.CiHighBps = 40, 10000, 10000 }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			g := gradeAt(now)
			tt.change(&g)
			expect(t, tt.revert, verifier, client.Verifiers, contracts.Verifiers.PackPostGrade(g))
		})
	}
}

func TestNewestGradeWinsAndFirstListedBreaksTies(t *testing.T) {
	post := func(name string, at uint64) common.Address {
		verifier, _ := newVerifier(t, name)
		must(client.PostGrade(t.Context(), verifier, gradeAt(at)))
		return verifier.Address
	}
	old, a, b, silent := post("old", 100), post("a", 200), post("b", 200), common.Address{1}
	for _, tt := range []struct {
		trusted []common.Address
		want    contracts.GradeOfOutput
	}{
		{[]common.Address{old, a, b}, contracts.GradeOfOutput{Grade: gradeAt(200), By: a}},
		{[]common.Address{silent, b, a, old}, contracts.GradeOfOutput{Grade: gradeAt(200), By: b}},
		{[]common.Address{old}, contracts.GradeOfOutput{Grade: gradeAt(100), By: old}},
		{[]common.Address{silent}, contracts.GradeOfOutput{}},
		{nil, contracts.GradeOfOutput{}},
	} {
		if got := must(client.GradeOf(t.Context(), common.Hash{1}, common.Hash{2}, tt.trusted)); got != tt.want {
			t.Errorf("trusting %v: %+v", tt.trusted, got)
		}
	}
}
