// Usage: node sellers.mjs RPC_URL FACILITATOR_KEY
//
// Runs sellers built on the official express middleware, v1 and v2, and the
// official facilitator, each on a loopback port of its own. Prints the sellers
// as one line of JSON when they are ready, and exits when its input closes.
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import { declareDiscoveryExtension } from "@x402/extensions/bazaar";
import express from "express";
import { getAddress, keccak256, slice, toBytes } from "viem";
import { paymentMiddleware as paymentMiddlewareV1 } from "x402-express";
import { facilitatorApp, listen, network } from "./facilitator.mjs";

const [rpcURL, key] = process.argv.slice(2);
if (!key) {
  console.error("usage: node sellers.mjs RPC_URL FACILITATOR_KEY");
  process.exit(2);
}
process.stdin.on("end", () => process.exit()).resume();

const objectOf = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

const weather = {
  method: "GET",
  path: "/weather",
  answer: ({ query }) => ({ city: query.city ?? "Zürich", temperature: 4.5, at: new Date().toISOString() }),
  request: { input: { city: "Reykjavík" }, inputSchema: { properties: { city: { type: "string" } } } },
  output: {
    example: { city: "Reykjavík", temperature: 7, at: "2020-01-01T00:00:00Z" },
    schema: objectOf({ city: { type: "string" }, temperature: { type: "number" }, at: { type: "string" } }),
  },
};

const wordCount = {
  method: "POST",
  path: "/count",
  answer: ({ body }) =>
    typeof body?.text === "string" ? { words: body.text.split(/\s+/).length, at: new Date().toISOString() } : null,
  request: { bodyType: "json", input: { text: "ça ira bien" }, inputSchema: objectOf({ text: { type: "string" } }) },
  output: {
    example: { words: 3, at: "2020-01-01T00:00:00Z" },
    schema: objectOf({ words: { type: "integer" }, at: { type: "string" } }),
  },
};

// Both middlewares default to a public facilitator, so each is given this one.
const facilitator = { url: `http://127.0.0.1:${await listen(facilitatorApp(rpcURL, key))}` };

function paywallV1(route, product, price, payTo) {
  const config = { description: "Official v1 seller", mimeType: "application/json", outputSchema: product.output.schema };
  return paymentMiddlewareV1(payTo, { [route]: { price, network: "base-sepolia", config } }, facilitator);
}

function paywallV2(route, product, price, payTo) {
  const server = new x402ResourceServer(new HTTPFacilitatorClient(facilitator)).register(network, new ExactEvmScheme());
  const terms = {
    accepts: { scheme: "exact", price, network, payTo },
    description: "Official v2 seller",
    mimeType: "application/json",
    extensions: declareDiscoveryExtension({ ...product.request, output: product.output }),
  };
  return paymentMiddleware({ [route]: terms }, server);
}

async function open(name, version, product, price) {
  const { method, path } = product;
  const payee = getAddress(slice(keccak256(toBytes(name)), 12));
  const paywall = version === 1 ? paywallV1 : paywallV2;
  const app = express().use(express.json(), paywall(`${method} ${path}`, product, `$${price / 1e6}`, payee));
  app[method.toLowerCase()](path, (req, res) => {
    const answer = product.answer(req);
    res.status(answer ? 200 : 400).json(answer ?? { error: "the input is missing" });
  });
  const url = `http://${name}.localhost:${await listen(app)}${path}`;
  const body = method === "POST" ? JSON.stringify(product.request.input) : "";
  return { name, version, method, url, body, price, payee };
}

const sellers = await Promise.all([
  open("official-v1", 1, weather, 2000),
  open("official-v2", 2, weather, 3000),
  open("official-v2-post", 2, wordCount, 4000),
]);
console.log(JSON.stringify(sellers));
