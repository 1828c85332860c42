// Usage: node build.mjs OUT_DIR FILE.sol...
//
// Writes OUT_DIR/<Contract>.json, with `abi`, `bytecode` (to deploy) and
// `runtime` (to place in a genesis), for each contract in the given files.
// Imports are looked for under the working directory, then among the packages
// installed beside this script, so it can be run from any folder.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import solc from "solc";

const [outDir, ...files] = process.argv.slice(2);
if (files.length === 0) {
  console.error("usage: node build.mjs OUT_DIR FILE.sol...");
  process.exit(2);
}

const packages = fileURLToPath(new URL("node_modules", import.meta.url));

function readImport(path) {
  const found = [path, join(packages, path)].find((p) => existsSync(p));
  return found ? { contents: readFileSync(found, "utf8") } : { error: "not found" };
}

const wanted = { "*": ["abi", "evm.bytecode.object", "evm.deployedBytecode.object"] };
const input = {
  language: "Solidity",
  sources: Object.fromEntries(files.map((f) => [f, { content: readFileSync(f, "utf8") }])),
  settings: {
    evmVersion: "cancun",
    optimizer: { enabled: true, runs: 200 },
    // Without the metadata hash, editing a comment leaves the bytecode alone.
    metadata: { appendCBOR: false },
    outputSelection: Object.fromEntries(files.map((f) => [f, wanted])),
  },
};

const { errors = [], contracts } = JSON.parse(solc.compile(JSON.stringify(input), { import: readImport }));
for (const e of errors) console.error(e.formattedMessage);
if (errors.some((e) => e.severity === "error")) process.exit(1);

mkdirSync(outDir, { recursive: true });
for (const [name, { abi, evm }] of files.flatMap((f) => Object.entries(contracts[f] ?? {}))) {
  if (evm.bytecode.object === "") continue; // an interface or abstract contract
  const artifact = { abi, bytecode: `0x${evm.bytecode.object}`, runtime: `0x${evm.deployedBytecode.object}` };
  writeFileSync(join(outDir, `${name}.json`), `${JSON.stringify(artifact)}\n`);
}
