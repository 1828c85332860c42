package onchain_test

import (
	"bytes"
	"crypto/elliptic"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/passkey"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

type host struct {
	owner    *onchain.Wallet
	agent    uint64
	key      hostkey.Key
	contract common.Address
}

func newHost(t *testing.T, name string, contract common.Address) host {
	h := host{key: must(hostkey.Generate()), contract: contract}
	h.owner, h.agent = newAgent(t, name)
	expect(t, "", h.owner, contract, contracts.Anchor.PackSetHostKey(onchain.ID(h.agent), h.key.Qx, h.key.Qy))
	return h
}

func (h host) anchor(root common.Hash, count uint32) []byte {
	return h.anchorSigning(onchain.AnchorMessage(client.ChainID, h.contract, h.agent, root, count), root, count)
}

func (h host) anchorSigning(message []byte, root common.Hash, count uint32) []byte {
	r, s, _ := h.key.Sign(message)
	return contracts.Anchor.PackAnchor(onchain.ID(h.agent), root, count, r, s)
}

func highS(s []byte, order *big.Int) { new(big.Int).Sub(order, new(big.Int).SetBytes(s)).FillBytes(s) }

func words(proof []common.Hash) (all [][32]byte) {
	for _, sibling := range proof {
		all = append(all, sibling)
	}
	return all
}

func TestSetHostKey(t *testing.T) {
	owner, agent := newAgent(t, "owner")
	stranger, key := must(chain.Wallet("stranger")), must(hostkey.Generate())
	set := contracts.Anchor.PackSetHostKey
	expect(t, "NotAgentOwner", stranger, client.Anchor, set(onchain.ID(agent), key.Qx, key.Qx))
	expect(t, "NotAgentOwner", owner, client.Anchor, set(onchain.ID(1e9), key.Qx, key.Qy))
	expect(t, "InvalidPublicKey", owner, client.Anchor, set(onchain.ID(agent), key.Qx, key.Qx))
	expect(t, "InvalidPublicKey", owner, client.Anchor, set(onchain.ID(agent), common.Hash{}, common.Hash{}))

	event := must(contracts.Anchor.UnpackHostKeySetEvent(must(client.SetHostKey(t.Context(), owner, agent, key.Qx, key.Qy)).Logs[0]))
	if qx, qy, err := client.HostKey(t.Context(), agent); err != nil || qx != key.Qx || qy != key.Qy || event.KeyHash != key.Hash() {
		t.Errorf("key %s %s, event %+v, %v", qx, qy, event, err)
	}
}

func TestAnchor(t *testing.T) {
	h, other, anyone := newHost(t, "a", client.Anchor), newHost(t, "b", client.Anchor), must(chain.Wallet("anyone"))
	root, proofs, _ := receipt.Tree([]common.Hash{{1}, {2}, {3}})
	included := func(agent uint64, hash common.Hash, proof []common.Hash) bool {
		call := contracts.Anchor.PackVerifyReceipt(onchain.ID(agent), hash, words(proof), root)
		return must(onchain.Read(t.Context(), client, client.Anchor, call, contracts.Anchor.UnpackVerifyReceipt))
	}
	unknown, impostor := h, h
	unknown.agent, impostor.key = 1e9, other.key
	malleated := h.anchor(root, 3)
	highS(malleated[len(malleated)-32:], elliptic.P256().Params().N)

	expect(t, "UnknownHost", anyone, h.contract, unknown.anchor(root, 0))
	expect(t, "EmptyBatch", anyone, h.contract, impostor.anchor(root, 0))
	expect(t, "BadHostSignature", anyone, h.contract, impostor.anchor(root, 3))
	expect(t, "BadHostSignature", anyone, h.contract, malleated)
	expect(t, "BadHostSignature", anyone, h.contract, h.anchorSigning(onchain.AnchorMessage(143, h.contract, h.agent, root, 3), root, 3))
	expect(t, "BadHostSignature", anyone, h.contract,
		h.anchorSigning(onchain.AnchorMessage(client.ChainID, client.Verifiers, h.agent, root, 3), root, 3))
	expect(t, "BadHostSignature", anyone, h.contract,
		h.anchorSigning(onchain.AnchorMessage(client.ChainID, h.contract, h.agent, root, 2), root, 3))
	expect(t, "", anyone, h.contract, other.anchor(root, 3))
	if included(h.agent, common.Hash{1}, proofs[common.Hash{1}]) {
		t.Error("another agent's anchor counted")
	}

	mined := must(client.Send(t.Context(), anyone, h.contract, h.anchor(root, 3)))
	t.Logf("an anchor takes %d gas", mined.GasUsed)
	expect(t, "RootAlreadyAnchored", anyone, h.contract, impostor.anchor(root, 3))
	for hash, proof := range proofs {
		if !included(h.agent, hash, proof) || included(h.agent, common.Hash{4}, proof) {
			t.Errorf("the proof of %s", hash)
		}
	}

	at := must(client.AnchoredAt(t.Context(), h.agent, root, rpc.LatestBlockNumber))
	for blocks := range 12 {
		found := must(client.FindAnchoring(t.Context(), h.agent, root, at))
		if found != (onchain.Anchoring{Tx: mined.TxHash, KeyHash: h.key.Hash()}) {
			t.Errorf("%d blocks later, found %+v", blocks, found)
		}
		must(0, chain.Seal())
	}

	must(client.SetHostKey(t.Context(), h.owner, h.agent, other.key.Qx, other.key.Qy))
	expect(t, "BadHostSignature", anyone, h.contract, h.anchor(common.Hash{9}, 1))
	if !included(h.agent, common.Hash{1}, proofs[common.Hash{1}]) {
		t.Error("rotating the key undid an anchor")
	}
}

func TestCosign(t *testing.T) {
	h, key, hash := newHost(t, "", client.Anchor), must(hostkey.Generate()), common.Hash{0xc0}
	root, proofs, _ := receipt.Tree([]common.Hash{hash, {2}})
	// signed returns a call whose assertion was changed before it was signed.
	signed := func(h host, change func(*passkey.Assertion)) []byte {
		c := must(passkey.Sign(key, hash))
		change(&c.Auth)
		c.Auth.R, c.Auth.S, _ = key.Sign(c.Auth.Message())
		return c.Call(h.agent, proofs[hash], root)
	}
	flags := func(b byte) func(*passkey.Assertion) {
		return func(a *passkey.Assertion) { a.AuthenticatorData[32] = b }
	}
	good := must(passkey.Sign(key, hash))

	expect(t, "ReceiptNotAnchored", h.owner, h.contract, good.Call(h.agent, proofs[hash], root))
	expect(t, "", h.owner, h.contract, h.anchor(root, 2))
	expect(t, "ReceiptNotAnchored", h.owner, h.contract, good.Call(h.agent, nil, root))
	for name, change := range map[string]func(*passkey.Assertion){
		"user absent":            flags(0x04),
		"user unverified":        flags(0x01),
		"backed up yet unbacked": flags(0x15),
		"short data":             func(a *passkey.Assertion) { a.AuthenticatorData = a.AuthenticatorData[:36] },
		"another challenge":      func(a *passkey.Assertion) { *a = must(passkey.Sign(key, common.Hash{2})).Auth },
		"another type":           func(a *passkey.Assertion) { a.ClientDataJSON = strings.Replace(a.ClientDataJSON, ".get", ".set", 1) },
		"wrong type index":       func(a *passkey.Assertion) { a.TypeIndex++ },
		"challenge out of range": func(a *passkey.Assertion) { a.ChallengeIndex = 1 << 31 },
	} {
		t.Run(name, func(t *testing.T) { expect(t, "BadCosignature", h.owner, h.contract, signed(h, change)) })
	}
	malleated, borrowed := good, good
	highS(malleated.Auth.S[:], elliptic.P256().Params().N)
	borrowed.Qx, borrowed.Qy = h.key.Qx, h.key.Qy
	expect(t, "BadCosignature", h.owner, h.contract, malleated.Call(h.agent, proofs[hash], root))
	expect(t, "BadCosignature", h.owner, h.contract, borrowed.Call(h.agent, proofs[hash], root))

	t.Logf("a co-signature takes %d gas", must(client.Send(t.Context(), h.owner, h.contract, good.Call(h.agent, proofs[hash], root))).GasUsed)
	expect(t, "AlreadyCosigned", h.owner, h.contract, malleated.Call(h.agent, proofs[hash], root))
	if !must(client.Cosigned(t.Context(), hash, key.Hash())) || must(client.Cosigned(t.Context(), hash, h.key.Hash())) {
		t.Error("the wrong key is recorded")
	}
	expect(t, "", h.owner, h.contract, must(passkey.Sign(h.key, hash)).Call(h.agent, proofs[hash], root))

	lax := newHost(t, "lax", must(chain.Deploy(&contracts.ReceiptAnchorMetaData, contracts.Anchor.PackConstructor(chain.Identity, false))))
	expect(t, "", lax.owner, lax.contract, lax.anchor(root, 2))
	expect(t, "", lax.owner, lax.contract, signed(lax, flags(0x01)))
}

func TestCosignWithAWallet(t *testing.T) {
	h, signer, hash := newHost(t, "", client.Anchor), evm.NamedAccount("asker"), common.Hash{0xc1}
	root := receipt.Root(hash, nil)
	signature := must(crypto.Sign(accounts.TextHash(hash[:]), signer.Key))
	signature[64] += 27
	malleated := bytes.Clone(signature)
	highS(malleated[32:64], crypto.S256().Params().N)
	malleated[64] ^= 27 ^ 28
	call := func(signature []byte) []byte {
		return contracts.Anchor.PackCosignK(onchain.ID(h.agent), hash, nil, root, signature)
	}

	expect(t, "ReceiptNotAnchored", h.owner, h.contract, call(signature))
	expect(t, "", h.owner, h.contract, h.anchor(root, 1))
	expect(t, "BadCosignature", h.owner, h.contract, call(signature[:64]))
	expect(t, "BadCosignature", h.owner, h.contract, call(malleated))
	expect(t, "", h.owner, h.contract, call(signature))
	expect(t, "AlreadyCosigned", h.owner, h.contract, call(signature))
	if !must(client.Cosigned(t.Context(), hash, common.BytesToHash(signer.Address[:]))) {
		t.Error("the wallet is not recorded")
	}
}
