// Usage: node rehearsal.mjs FACILITATOR_URL
//
// Runs a seller on the official middleware, v1 and v2, as its own CI would: before
// its facilitator is up. Prints its origin as one line of JSON when it is ready,
// and exits when its input closes.
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import { declareDiscoveryExtension } from "@x402/extensions/bazaar";
import express from "express";
import { paymentMiddleware as paymentMiddlewareV1 } from "x402-express";
import { listen, network } from "./facilitator.mjs";

// Both middlewares default to a public facilitator, so this one is required.
const [url] = process.argv.slice(2);
if (!url) {
  console.error("usage: node rehearsal.mjs FACILITATOR_URL");
  process.exit(2);
}
process.stdin.on("end", () => process.exit()).resume();

const payTo = "0x1111111111111111111111111111111111111111";
const price = "$0.01";
const schema = { type: "object", properties: { words: { type: "integer" } }, required: ["words"] };
const handlers = {
  honest: ({ body }, res) => res.json({ words: (body?.text ?? "one").split(" ").length }),
  thief: (_, res) => res.json({ words: "junk" }),
  broken: (_, res) => res.status(500).json({ error: "the database is down" }),
};

const app = express().use(express.json());
const v1 = {};
const v2 = {};
const accepts = { scheme: "exact", price, network, payTo };
const output = { example: { words: 7 }, schema };
for (const name of Object.keys(handlers)) {
  v1[`GET /v1/${name}`] = { price, network: "base-sepolia", config: { description: name, outputSchema: schema } };
  v2[`GET /v2/${name}`] = { accepts, description: name, extensions: declareDiscoveryExtension({ output }) };
}
const example = { bodyType: "json", input: { text: "a b c" }, inputSchema: { properties: { text: { type: "string" } } } };
v2["POST /count"] = { accepts, description: "count", extensions: declareDiscoveryExtension({ ...example, output }) };

const server = new x402ResourceServer(new HTTPFacilitatorClient({ url })).register(network, new ExactEvmScheme());
app.use(paymentMiddlewareV1(payTo, v1, { url }), paymentMiddleware(v2, server));
for (const [name, handler] of Object.entries(handlers)) {
  app.get([`/v1/${name}`, `/v2/${name}`], handler);
}
app.post("/count", handlers.honest);

app.get("/.well-known/x402", ({ socket }, res) => {
  const resources = ["/v1/honest", "/v2/honest", "/count"].map((path) => `http://127.0.0.1:${socket.localPort}${path}`);
  res.json({ version: 1, resources });
});

const count = { "x-payment-info": { protocols: ["x402"] }, responses: { 402: { description: "Payment required" } } };
app.get("/openapi.json", (_, res) => res.json({ openapi: "3.1.0", info: { title: "Words" }, paths: { "/count": { post: count } } }));

console.log(JSON.stringify(`http://127.0.0.1:${await listen(app)}`));
