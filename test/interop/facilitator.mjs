// The official facilitator code, for x402 v1 and v2, on the sandbox chain.
import { once } from "node:events";
import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { registerExactEvmScheme } from "@x402/evm/exact/facilitator";
import { UptoEvmScheme } from "@x402/evm/upto/facilitator";
import express from "express";
import { createWalletClient, defineChain, http, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { followClock } from "./clock.mjs";

export const network = "eip155:84532";

// listen serves an app on a free loopback port, and returns the port.
export async function listen(app) {
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  return server.address().port;
}

export function wallet(rpcURL, key, id = 84532) {
  // Not viem's baseSepolia, which carries a public RPC address.
  const chain = defineChain({
    id,
    name: "Sandbox",
    nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 },
    rpcUrls: { default: { http: [rpcURL] } },
  });
  const account = privateKeyToAccount(key);
  // viem's cache would never expire while Date.now is set back.
  return createWalletClient({ account, chain, transport: http(rpcURL), pollingInterval: 25, cacheTime: 0 }).extend(publicActions);
}

function signer(rpcURL, key, chainId) {
  const client = wallet(rpcURL, key, chainId);
  return toFacilitatorEvmSigner({ ...client, address: client.account.address });
}

// facilitatorApp settles `exact` on Base Sepolia, by the machine's clock.
export function facilitatorApp(rpcURL, key) {
  return serveFacilitator(registerExactEvmScheme(new x402Facilitator(), { signer: signer(rpcURL, key), networks: network }));
}

// evmFacilitatorApp settles `exact` and `upto` on any network, by a test's clock.
export function evmFacilitatorApp({ rpc, key, clock, network: { chainId } }) {
  const settler = signer(rpc, key, chainId);
  const networks = `eip155:${chainId}`;
  const facilitator = registerExactEvmScheme(new x402Facilitator(), { signer: settler, networks })
    .register(networks, new UptoEvmScheme(settler))
    .registerExtension({ key: "eip2612GasSponsoring" });
  return express()
    .use((_req, _res, next) => followClock(clock).then(() => next(), next))
    .use(serveFacilitator(facilitator));
}

export function serveFacilitator(facilitator) {
  // One key sends every transaction, so settlements take turns at its nonce.
  let last = Promise.resolve();
  function settle({ paymentPayload, paymentRequirements }) {
    const result = last.then(() => facilitator.settle(paymentPayload, paymentRequirements));
    last = result.catch(() => {});
    return result;
  }

  return express()
    .use(express.json())
    .get("/supported", (_, res) => res.json(facilitator.getSupported()))
    .post("/verify", async ({ body }, res) => res.json(await facilitator.verify(body.paymentPayload, body.paymentRequirements)))
    .post("/settle", async ({ body }, res) => res.json(await settle(body)));
}
