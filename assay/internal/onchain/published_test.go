package onchain_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/vm/runtime"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/grade/gradetest"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/passkey"
	"github.com/teppi/teppi/assay/internal/receipt"
)

func readVector(t *testing.T, name string, into any) {
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(gradetest.Vectors(t), name))), into))
}

// standIn runs our ReceiptAnchor under another chain's id and address, holding
// one agent's key, so that signatures made for that deployment can be replayed.
func standIn(chainID uint64, at common.Address, agent uint64, qx, qy common.Hash) func(data []byte) ([]byte, error) {
	rules := *params.MergedTestChainConfig
	rules.ChainID = onchain.ID(chainID)
	config := &runtime.Config{ChainConfig: &rules, Time: 1, GasLimit: 10_000_000}
	creation := append(common.FromHex(contracts.ReceiptAnchorMetaData.Bin), contracts.Anchor.PackConstructor(common.Address{}, true)...)
	code, _, _, err := runtime.Create(creation, config)
	config.State.SetCode(at, must(code, err), tracing.CodeChangeUnspecified)
	slot := crypto.Keccak256Hash(common.BigToHash(onchain.ID(agent)).Bytes(), make([]byte, 32)) // hostKeys is the first variable
	config.State.SetState(at, slot, qx)
	config.State.SetState(at, common.BigToHash(new(big.Int).Add(slot.Big(), common.Big1)), qy)
	return func(data []byte) ([]byte, error) {
		answer, _, err := runtime.Call(at, data, config)
		if name, known := contracts.ErrorName(answer); err != nil && known {
			err = &onchain.Revert{Name: name}
		}
		return answer, err
	}
}

func TestRealMainnetCalldata(t *testing.T) {
	var v struct {
		AnchorInput, CosignInput                    hexutil.Bytes
		AgentID                                     uint64
		HostQx, HostQy, ReceiptHash, Cosigner, Root common.Hash
	}
	readVector(t, "mainnet_cosign.json", &v)
	if root, _, _ := receipt.Tree([]common.Hash{v.ReceiptHash}); root != v.Root {
		t.Errorf("our root is %s", root)
	}
	rs := v.AnchorInput[len(v.AnchorInput)-64:]
	ours := contracts.Anchor.PackAnchor(onchain.ID(v.AgentID), v.Root, 1, common.Hash(rs[:32]), common.Hash(rs[32:]))
	if !bytes.Equal(ours, v.AnchorInput) {
		t.Errorf("our anchor call is %x", ours)
	}

	// The assertion goes the way that a browser's does: through the relay's JSON.
	arguments := must(contracts.Anchor.GetABI().Methods["cosign"].Inputs.Unpack(v.CosignInput[4:]))
	auth := abi.ConvertType(arguments[4], new(contracts.WebAuthnWebAuthnAuth)).(*contracts.WebAuthnWebAuthnAuth)
	signature := must(passkey.Parse(fmt.Appendf(nil,
		`{"receiptHash":"%s","qx":"0x%x","qy":"0x%x","auth":{"r":"0x%x","s":"0x%x",`+
			`"challengeIndex":"23","typeIndex":1,"authenticatorData":"0x%x","clientDataJSON":%q}}`,
		v.ReceiptHash, arguments[5], arguments[6], auth.R, auth.S, auth.AuthenticatorData, auth.ClientDataJSON)))
	if ours := signature.Call(v.AgentID, nil, v.Root); !bytes.Equal(ours, v.CosignInput) {
		t.Errorf("our cosign call is %x", ours)
	}

	_, err := standIn(10143, onchain.Published(143).Anchor, v.AgentID, v.HostQx, v.HostQy)(v.AnchorInput)
	if !onchain.Reverted(err, "BadHostSignature") {
		t.Errorf("on another chain: %v", err)
	}
	call := standIn(143, onchain.Published(143).Anchor, v.AgentID, v.HostQx, v.HostQy)
	must(call(v.AnchorInput))
	signature.Auth.ClientDataJSON += " "
	if _, err := call(signature.Call(v.AgentID, nil, v.Root)); !onchain.Reverted(err, "BadCosignature") {
		t.Errorf("an altered assertion: %v", err)
	}
	must(call(v.CosignInput))
	if !must(contracts.Anchor.UnpackCosigned(must(call(contracts.Anchor.PackCosigned(v.ReceiptHash, v.Cosigner))))) {
		t.Error("the real passkey is not recorded under its published hash")
	}
}

func TestPublishedAnchorMessage(t *testing.T) {
	var v struct {
		Key    struct{ X, Y common.Hash }
		Anchor struct {
			ChainID, AgentID uint64
			Address          common.Address
			Count            uint32
			Message          hexutil.Bytes
			R, S             common.Hash
		}
		Merkle struct {
			Root     common.Hash
			Receipts []common.Hash
			Proofs   [][]common.Hash
		}
	}
	readVector(t, "merkle_anchor.json", &v)
	a, root := v.Anchor, v.Merkle.Root
	if ours := onchain.AnchorMessage(a.ChainID, a.Address, a.AgentID, root, a.Count); !bytes.Equal(ours, a.Message) {
		t.Errorf("our message is %x", ours)
	}
	call := standIn(a.ChainID, a.Address, a.AgentID, v.Key.X, v.Key.Y)
	must(call(contracts.Anchor.PackAnchor(onchain.ID(a.AgentID), root, a.Count, a.R, a.S)))
	for i, hash := range v.Merkle.Receipts {
		verify := contracts.Anchor.PackVerifyReceipt(onchain.ID(a.AgentID), hash, words(v.Merkle.Proofs[i]), root)
		if !must(contracts.Anchor.UnpackVerifyReceipt(must(call(verify)))) {
			t.Errorf("proof %d is refused", i)
		}
	}
}

func TestSelectorsAreTheDeployedOnes(t *testing.T) {
	anchor, verifiers := contracts.Anchor.GetABI(), contracts.Verifiers.GetABI()
	for want, method := range map[string]abi.Method{
		"0xb4c17680": anchor.Methods["setHostKey"], "0xfb043c94": anchor.Methods["anchor"],
		"0x7ee8b68a": anchor.Methods["cosign"], "0xd89f5cc1": anchor.Methods["verifyReceipt"],
		"0x4e9e7c68": verifiers.Methods["registerVerifier"], "0xe74a24ab": verifiers.Methods["postGrade"],
		"0x6b315814": verifiers.Methods["gradeOf"],
	} {
		if got := hexutil.Encode(method.ID); got != want {
			t.Errorf("%s is %s, want %s", method.Sig, got, want)
		}
	}
}

// The expected values come from abis/IdentityRegistry.json and the README of
// github.com/erc-8004/erc-8004-contracts, at commit b9e466c.
func TestIdentityCallsAreThoseOfERC8004(t *testing.T) {
	identity := contracts.Identity.GetABI()
	for _, tt := range []struct {
		call                         []byte
		selector, signature, returns string
		view                         bool
	}{
		{contracts.Identity.PackRegister(""), "0xf2c298be", "register(string)", "uint256", false},
		{contracts.Identity.PackOwnerOf(common.Big1), "0x6352211e", "ownerOf(uint256)", "address", true},
		{contracts.Identity.PackTokenURI(common.Big1), "0xc87b56dd", "tokenURI(uint256)", "string", true},
	} {
		m := must(identity.MethodById(tt.call))
		if hexutil.Encode(tt.call[:4]) != tt.selector || m.Sig != tt.signature || m.IsConstant() != tt.view ||
			len(m.Outputs) != 1 || m.Outputs[0].Type.String() != tt.returns {
			t.Errorf("%x calls %s, want %+v", tt.call[:4], m, tt)
		}
	}
	registered := identity.Events["Registered"]
	if registered.String() != "event Registered(uint256 indexed agentId, string agentURI, address indexed owner)" ||
		registered.ID != common.HexToHash("0xca52e62c367d81bb2e328eb795f7c7ba24afb478408a26c0e201d155c449bc4a") {
		t.Errorf("%s has the topic %s", registered, registered.ID)
	}
	if name, _ := contracts.ErrorName(common.FromHex("0x7e273289")); name != "ERC721NonexistentToken" {
		t.Errorf("the error for an unknown agent is read as %q", name)
	}
	for chainID, want := range map[uint64]string{
		143: "0x8004A169FB4a3325136EB29fA0ceB6D2e539a432", 10143: "0x8004A818BFB912233c491871b3d84c89A494BD9e",
	} {
		if got := onchain.Published(chainID).Identity.Hex(); got != want {
			t.Errorf("chain %d has the registry %s", chainID, got)
		}
	}
}
