// Usage: node solana/sellers.mjs '{"solana": WHAT_NODE_MJS_PRINTED, "evm": AS_FOR_EVM_SELLERS_OR_NULL}'
//
// Runs the official facilitator and official sellers, v1 and v2, on the stand-in for a Solana node.
// Prints the sellers by name as one line of JSON when they are ready, and exits when its input closes.
import { x402Facilitator } from "@x402/core/facilitator";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { x402ResourceServer } from "@x402/express";
import { toFacilitatorSvmSigner } from "@x402/svm";
import { registerExactSvmScheme } from "@x402/svm/exact/facilitator";
import { ExactSvmScheme } from "@x402/svm/exact/server";
import { paymentMiddleware as paymentMiddlewareV1 } from "x402-express";
import { evmFacilitatorApp, listen, serveFacilitator } from "../facilitator.mjs";
import { deliver, evmOffer, open, paywall, route, schema } from "../shop.mjs";
import { maxAge } from "./blocks.mjs";
import { namedSigner } from "./keys.mjs";

const { solana, evm } = JSON.parse(process.argv[2]);
process.stdin.on("end", () => process.exit()).resume();

async function control(method, ...params) {
  const reply = await fetch(`${solana.url}/control`, { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) });
  const { error } = await reply.json();
  if (error) throw new Error(error.message);
}

// Every default of the official code is a public host, so each part is given its address.
const feePayer = await namedSigner("facilitator");
await control("airdrop", feePayer.address, 1e10);
const signer = toFacilitatorSvmSigner(feePayer, { defaultRpcUrl: solana.healthyURL });
const apps = [serveFacilitator(registerExactSvmScheme(new x402Facilitator(), { signer, networks: solana.network }))];
if (evm) apps.push(evmFacilitatorApp(evm));
const facilitators = await Promise.all(apps.map(async (app) => ({ url: `http://127.0.0.1:${await listen(app)}` })));

const price = "$0.01";

function paywallV1(payTo) {
  const config = { description: "Official v1 seller", mimeType: "application/json", outputSchema: schema };
  return paymentMiddlewareV1(payTo, { [route]: { price, network: solana.v1Network, config } }, facilitators[0]);
}

function paywallV2(payTo, { extra, rpcUrl }, other) {
  const server = new x402ResourceServer(facilitators.map((facilitator) => new HTTPFacilitatorClient(facilitator)));
  server.register(solana.network, new ExactSvmScheme({ rpcUrl }));
  if (other) server.register(other.network, new ExactEvmScheme());
  return paywall(server, [...(other ? [other] : []), { scheme: "exact", price, network: solana.network, payTo, extra }]);
}

async function sell(name, { version = 2, handler = deliver, tokenAccount = true, alsoEVM = false, ...terms } = {}) {
  const { address } = await namedSigner(name);
  if (tokenAccount) await control("mint", address, 0);
  const other = alsoEVM ? evmOffer(name, evm.network) : undefined;
  const request = await open(name, version === 1 ? paywallV1(address) : paywallV2(address, terms, other), handler);
  return [name, { ...request, version, price: "10000", solanaPayee: address, evmPayee: other?.payTo }];
}

const fail = (_, res) => res.status(500).json({ error: "the database is down" });

async function outlastBlockhash(req, res) {
  await control("advance", maxAge + 1);
  deliver(req, res);
}

const sellers = await Promise.all([
  sell("solana-v1", { version: 1 }),
  sell("solana-v2"),
  sell("solana-upfront-500", { handler: fail, extra: { paymentFlow: "upfront" } }),
  sell("solana-500", { handler: fail }),
  sell("solana-no-account", { tokenAccount: false }),
  sell("solana-memo", { extra: { memo: "order-1234" }, rpcUrl: solana.healthyURL }),
  sell("solana-expires", { handler: outlastBlockhash }),
  ...(evm ? [sell("both", { alsoEVM: true }), sell("both-no-account", { alsoEVM: true, tokenAccount: false })] : []),
]);
await control("finalize");
console.log(JSON.stringify(Object.fromEntries(sellers)));
