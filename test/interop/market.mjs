// Usage: node market.mjs ANVIL_URL
//
// Runs the official facilitator and three sellers on the official middleware:
// one with a path parameter, one that works by job, and one that fails and
// refunds. Prints their URLs and a Bazaar's as one line of JSON when they are
// ready, and exits when its input closes.
import { randomUUID } from "node:crypto";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import { declareDiscoveryExtension } from "@x402/extensions/bazaar";
import express from "express";
import { erc20Abi, parseEther, toHex } from "viem";
import { generatePrivateKey } from "viem/accounts";
import { facilitatorApp, listen, network, wallet } from "./facilitator.mjs";

const [rpcURL] = process.argv.slice(2);
if (!rpcURL) {
  console.error("usage: node market.mjs ANVIL_URL");
  process.exit(2);
}
process.stdin.on("end", () => process.exit()).resume();

async function keyWithGas() {
  const key = generatePrivateKey();
  const client = wallet(rpcURL, key);
  await client.request({ method: "anvil_setBalance", params: [client.account.address, toHex(parseEther("1"))] });
  return key;
}

// The middleware defaults to a public facilitator, so it is given this one.
const facilitator = { url: `http://127.0.0.1:${await listen(facilitatorApp(rpcURL, await keyWithGas()))}` };

const output = {
  example: { pair: "BTC,ETH", rate: 30 },
  schema: { type: "object", properties: { pair: { type: "string" }, rate: { type: "number" } }, required: ["pair", "rate"] },
};

// open puts one route behind the paywall, and returns the app with its origin.
async function open(name, route, request, afterSettle = async () => {}) {
  const payee = wallet(rpcURL, await keyWithGas());
  const server = new x402ResourceServer(new HTTPFacilitatorClient(facilitator)).register(network, new ExactEvmScheme());
  server.onAfterSettle((settled) => afterSettle(payee, settled));
  const terms = {
    accepts: { scheme: "exact", price: "$0.01", network, payTo: payee.account.address, maxTimeoutSeconds: 60 },
    description: `The ${name} seller`,
    mimeType: "application/json",
    extensions: declareDiscoveryExtension({ ...request, output }),
  };
  const app = express().use(express.json(), paymentMiddleware({ [route]: terms }, server));
  return { app, origin: `http://${name}.localhost:${await listen(app)}` };
}

const rates = await open("path", "GET /rates/:key", {});
rates.app.get("/rates/:key", ({ params }, res) => {
  if (params.key === "BTC,ETH") {
    res.json({ pair: params.key, rate: 31.5 });
  } else {
    res.status(404).json({ error: "unknown key" });
  }
});

const jobs = await open("job", "POST /forecast", { bodyType: "json", input: { pair: "BTC,ETH" } });
const tickets = new Map();
jobs.app.post("/forecast", ({ body }, res) => {
  const id = randomUUID();
  tickets.set(id, { pair: body.pair, polls: 0 });
  res.status(202).json({ status: "queued", job: { id, poll_url: `/jobs/${id}` } });
});
jobs.app.get("/jobs/:id", ({ params }, res) => {
  const ticket = tickets.get(params.id);
  if (!ticket) {
    res.status(404).json({ error: "unknown job" });
  } else if (++ticket.polls === 1) {
    res.status(202).set("Retry-After", "1").json({ status: "running" });
  } else {
    res.json({ pair: ticket.pair, rate: 32.5 });
  }
});

// The middleware charges for any status under 400, so this seller is paid for its error, and then sends the money back.
const refunds = await open("refund", "GET /history", { input: { pair: "BTC,ETH" } }, async (payee, { result, requirements }) => {
  const args = [result.payer, BigInt(requirements.amount)];
  const hash = await payee.writeContract({ address: requirements.asset, abi: erc20Abi, functionName: "transfer", args });
  await payee.waitForTransactionReceipt({ hash });
});
refunds.app.get("/history", (_, res) => res.json({ error: "our data provider is down" }));

// A Bazaar lists a route as an earlier buyer's 402 described it.
const reply = await fetch(`http://127.0.0.1:${new URL(rates.origin).port}/rates/BTC,ETH`);
const { x402Version, accepts, extensions } = JSON.parse(Buffer.from(reply.headers.get("payment-required"), "base64"));
const path = rates.origin + extensions.bazaar.routeTemplate;
const items = [{ resource: path, type: "http", x402Version, accepts, extensions }];
const bazaar = await listen(express().get("/discovery/resources", (_, res) => res.json({ items })));

console.log(
  JSON.stringify({
    listing: `http://127.0.0.1:${bazaar}/discovery/resources`,
    path,
    job: `${jobs.origin}/forecast`,
    refund: `${refunds.origin}/history`,
  }),
);
