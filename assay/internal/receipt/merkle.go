package receipt

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// Tree returns the root of a batch of receipt hashes, and the proof of each. It
// is OpenZeppelin's StandardMerkleTree over bytes32, so order does not matter.
func Tree(hashes []common.Hash) (root common.Hash, proofs map[common.Hash][]common.Hash, err error) {
	if len(hashes) == 0 {
		return root, nil, errors.New("a batch needs a receipt")
	}
	receiptOf := make(map[common.Hash]common.Hash, len(hashes))
	for i, hash := range hashes {
		receiptOf[leaf(hash)] = hash
		if len(receiptOf) <= i {
			return root, nil, fmt.Errorf("receipt %s is in the batch twice", hash)
		}
	}
	// A heap: node j has children 2j+1 and 2j+2, and the leaves come last, descending.
	inner := len(hashes) - 1
	nodes := append(make([]common.Hash, inner), slices.SortedFunc(maps.Keys(receiptOf), common.Hash.Cmp)...)
	slices.Reverse(nodes[inner:])
	for j := inner - 1; j >= 0; j-- {
		nodes[j] = parent(nodes[2*j+1], nodes[2*j+2])
	}
	proofs = make(map[common.Hash][]common.Hash, len(hashes))
	for i := inner; i < len(nodes); i++ {
		proof := []common.Hash{}
		for j := i; j > 0; j = (j - 1) / 2 {
			proof = append(proof, nodes[((j-1)^1)+1])
		}
		proofs[receiptOf[nodes[i]]] = proof
	}
	return nodes[0], proofs, nil
}

// Root is the root to which a proof leads from a receipt's hash.
func Root(hash common.Hash, proof []common.Hash) common.Hash {
	node := leaf(hash)
	for _, sibling := range proof {
		node = parent(node, sibling)
	}
	return node
}

func leaf(hash common.Hash) common.Hash { return crypto.Keccak256Hash(crypto.Keccak256(hash[:])) }

func parent(a, b common.Hash) common.Hash {
	if a.Cmp(b) > 0 {
		a, b = b, a
	}
	return crypto.Keccak256Hash(a[:], b[:])
}
