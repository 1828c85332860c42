// What the sellers of every payment method have in common: one product, sold at /weather.
import { declareDiscoveryExtension } from "@x402/extensions/bazaar";
import { paymentMiddleware } from "@x402/express";
import express from "express";
import { getAddress, keccak256, slice, toBytes } from "viem";
import { listen } from "./facilitator.mjs";

export const route = "GET /weather";
export const schema = {
  type: "object",
  properties: { city: { type: "string" }, temperature: { type: "number" }, at: { type: "string" } },
  required: ["city", "temperature", "at"],
};

export const deliver = (_, res) => res.json({ city: "Zürich", temperature: 4.5, at: new Date().toISOString() });

export function paywall(server, accepts, extensions = {}) {
  const output = { example: { city: "Reykjavík", temperature: 7, at: "2020-01-01T00:00:00Z" }, schema };
  const terms = { accepts, description: "Official v2 seller", mimeType: "application/json" };
  return paymentMiddleware({ [route]: { ...terms, extensions: { ...declareDiscoveryExtension({ output }), ...extensions } } }, server);
}

// evmOffer asks for one cent of the chain's token.
export function evmOffer(name, { chainId, token, decimals, ...domain }, scheme = "exact", extra = {}) {
  return {
    scheme,
    network: `eip155:${chainId}`,
    payTo: getAddress(slice(keccak256(toBytes(name)), 12)),
    price: { amount: String(10n ** BigInt(decimals - 2)), asset: getAddress(token), extra: { ...domain, ...extra } },
  };
}

// open serves a seller on a port of its own, and returns the request that buys from it.
export async function open(name, middleware, handler) {
  const port = await listen(express().use(middleware).get("/weather", handler));
  return { method: "GET", url: `http://${name}.localhost:${port}/weather` };
}
