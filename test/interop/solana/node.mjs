// Usage: node solana/node.mjs '{"mainnet": false, "clock": URL, "blockEveryMs": 0, "autoFinalize": false}'
//
// Stands in for a Solana node on loopback. Programs really run, on litesvm; blocks, finality and history are modelled.
// Prints its addresses as one line of JSON when it is ready, and exits when its input closes.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { readClock } from "../clock.mjs";
import { Blocks, slotOf } from "./blocks.mjs";
import { openFaucet } from "./faucet.mjs";
import { namedSigner } from "./keys.mjs";
import { Ledger } from "./ledger.mjs";
import { RPCError, rpcMethods } from "./rpc.mjs";
import { holding, transfersOf } from "./wire.mjs";

const { mainnet, clock, blockEveryMs, autoFinalize } = JSON.parse(process.argv[2]);
process.stdin.on("end", () => process.exit()).resume();

const [v1Network, genesisHash, mint] = mainnet
  ? ["solana", "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d", "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"]
  : ["solana-devnet", "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG", "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU"];

let time = await readClock(clock);
let countedTo = time;
const blocks = new Blocks(time);
const ledger = new Ledger(blocks);
const cluster = { ledger, genesisHash, mint, now: () => time };

// catchUp makes the blocks that have fallen due since the last request.
async function catchUp() {
  const read = await readClock(clock);
  time = Math.max(time, read);
  const due = blockEveryMs ? Math.floor((time - countedTo) / blockEveryMs) : 0;
  countedTo += due * blockEveryMs;
  blocks.advance(due, countedTo);
  if (autoFinalize) blocks.finalize();
}

const faults = { lag: 0, prunedBefore: 0 };
const faucet = await openFaucet(cluster);
const control = {
  ...faucet,
  address: async (name) => (await namedSigner(name)).address,
  advance: (count) => blocks.advance(count, time),
  finalize: () => blocks.finalize(),
  hold: (held) => Object.assign(blocks, { held }).advance(0),
  lag: (lag) => void Object.assign(faults, { lag }),
  prune: (prunedBefore) => void Object.assign(faults, { prunedBefore }),
  head: () => ({ height: blocks.processed, slot: slotOf(blocks.processed) }),
  lamports: (address) => ledger.account(address, Infinity)?.lamports ?? 0,
  balance: async (owner) => String(holding(ledger.account(await faucet.tokenAccount(owner), Infinity))?.amount ?? 0),
  transfers: () => [...ledger.landed.values()].flatMap((tx) => transfersOf(tx).map((moved) => ({ ...moved, id: tx.id, slot: tx.slot }))),
};
const endpoints = { "/": rpcMethods(cluster, faults), "/healthy": rpcMethods(cluster, { ...faults }), "/control": control };

const failure = (id, { code, message, data }) => ({ jsonrpc: "2.0", error: { code, message, data }, id });

async function answer(methods, call) {
  const id = call?.id ?? null;
  try {
    if (call?.jsonrpc !== "2.0") throw new RPCError(-32600, "Invalid request");
    if (!Object.hasOwn(methods, call.method)) throw new RPCError(-32601, "Method not found");
    return { jsonrpc: "2.0", result: (await methods[call.method](...(call.params ?? []))) ?? null, id };
  } catch (error) {
    return failure(id, error instanceof RPCError ? error : { code: -32603, message: `Internal error: ${error.message}` });
  }
}

async function reply(request) {
  const methods = endpoints[request.url] ?? {};
  const body = await json(request).catch(() => undefined);
  if (body === undefined) return failure(null, { code: -32700, message: "Parse error" });
  await catchUp();
  return Array.isArray(body) ? Promise.all(body.map((call) => answer(methods, call))) : answer(methods, body);
}

const server = createServer(async (request, response) => {
  // The epoch of an account that owes no rent is too large for a JavaScript number.
  const text = JSON.stringify(await reply(request)).replaceAll('"rentEpoch":"never"', `"rentEpoch":${2n ** 64n - 1n}`);
  response.setHeader("content-type", "application/json").end(text);
});
// An idle connection stays open, or a client could reuse one just as it closes.
server.keepAliveTimeout = 0;
await once(server.listen(0, "127.0.0.1"), "listening");

const url = `http://127.0.0.1:${server.address().port}`;
const network = `solana:${genesisHash.slice(0, 32)}`;
console.log(JSON.stringify({ url, healthyURL: `${url}/healthy`, network, v1Network, usdc: mint }));
