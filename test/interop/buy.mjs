// Usage: node buy.mjs BUYER < purchases.json
//
// BUYER is JSON: {evm: {key, rpc, clock, network}}, of which only the key is required, or {name, solana: WHAT_NODE_MJS_PRINTED}.
//
// Makes each of [{method, url, body}] with the official client, and prints
// [{status, body, transaction, amount}]. Every host name is reached at 127.0.0.1.
import dns from "node:dns";
import { json } from "node:stream/consumers";
import { decodePaymentResponseHeader, wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { followClock } from "./clock.mjs";

// Not every system resolves the names under .localhost.
const { lookup } = dns;
dns.lookup = (_, ...rest) => lookup("127.0.0.1", ...rest);

// Each kind of buyer loads only its own packages, which are slow to load.
async function evmClient({ key, rpc, clock, network }) {
  const { registerExactEvmScheme } = await import("@x402/evm/exact/client");
  const { privateKeyToAccount } = await import("viem/accounts");
  const signer = privateKeyToAccount(key);
  if (!rpc) return registerExactEvmScheme(new x402Client(), { signer });

  const { ExactEvmScheme } = await import("@x402/evm/exact/client");
  const { UptoEvmScheme } = await import("@x402/evm/upto/client");
  await followClock(clock);
  return new x402Client()
    .setSpendControls(false) // they refuse a token that the package does not list
    .register(`eip155:${network.chainId}`, new ExactEvmScheme(signer, { rpcUrl: rpc }))
    .register(`eip155:${network.chainId}`, new UptoEvmScheme(signer, { rpcUrl: rpc }));
}

async function solanaClient(name, { healthyURL: rpcUrl, network, v1Network }) {
  const { ExactSvmScheme } = await import("@x402/svm/exact/client");
  const { ExactSvmSchemeV1 } = await import("@x402/svm/exact/v1/client");
  const { namedSigner } = await import("./solana/keys.mjs");
  const signer = await namedSigner(name);
  // Without rpcUrl, each scheme would call a public node.
  return new x402Client()
    .register(network, new ExactSvmScheme(signer, { rpcUrl }))
    .registerV1(v1Network, new ExactSvmSchemeV1(signer, { rpcUrl }));
}

const { evm, name, solana } = JSON.parse(process.argv[2]);
const client = await (solana ? solanaClient(name, solana) : evmClient(evm));
const pay = wrapFetchWithPayment(fetch, client);

const results = [];
for (const { method, url, body } of await json(process.stdin)) {
  const response = await pay(url, { method, body: body || undefined, headers: { "content-type": "application/json" } });
  const settlement = response.headers.get("payment-response") ?? response.headers.get("x-payment-response");
  const { transaction, amount } = settlement ? decodePaymentResponseHeader(settlement) : {};
  results.push({ status: response.status, body: await response.text(), transaction, amount });
}
console.log(JSON.stringify(results));
