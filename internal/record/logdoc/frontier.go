package logdoc

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// Frontier is the right edge of a Merkle tree, which is all that appending needs.
// The zero value is the empty tree.
type Frontier struct {
	Size int64
	// Roots holds, for each set bit of Size, the root of that whole subtree.
	Roots [63]tlog.Hash
}

// Append adds a leaf. It returns the leaf's hash, then that of each subtree that
// it completes.
func (f *Frontier) Append(leaf Leaf) []tlog.Hash {
	nodes := []tlog.Hash{leaf.TreeHash()}
	completed := bits.TrailingZeros64(uint64(f.Size + 1))
	for level := range completed {
		nodes = append(nodes, tlog.NodeHash(f.Roots[level], nodes[level]))
	}
	f.Roots[completed] = nodes[completed]
	f.Size++
	return nodes
}

// Tree returns the size and the root.
func (f *Frontier) Tree() (tlog.Tree, error) {
	root, err := tlog.TreeHash(f.Size, tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			level, _ := tlog.SplitStoredHashIndex(index)
			hashes[i] = f.Roots[level]
		}
		return hashes, nil
	}))
	return tlog.Tree{N: f.Size, Hash: root}, err
}
