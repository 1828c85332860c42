// Reads a JSON list of batches of receipt hashes from standard input, and prints
// the root and the proofs that OpenZeppelin's library gives each.
import { json } from "node:stream/consumers";
import { StandardMerkleTree } from "@openzeppelin/merkle-tree";

const trees = (await json(process.stdin)).map((hashes) => {
  const tree = StandardMerkleTree.of(hashes.map((hash) => [hash]), ["bytes32"]);
  return { root: tree.root, proofs: Object.fromEntries(hashes.map((hash, i) => [hash, tree.getProof(i)])) };
});
console.log(JSON.stringify(trees));
