// Usage: node buy.mjs BUYER < purchases.json
//
// BUYER is JSON, as payer.mjs describes it.
//
// Makes each of [{method, url, body}] with the official client, and prints
// [{status, body, transaction, amount}]. Every host name is reached at 127.0.0.1.
import { json } from "node:stream/consumers";
import { decodePaymentResponseHeader } from "@x402/fetch";
import "./localhost.mjs";
import { payer } from "./payer.mjs";

const pay = (await payer(JSON.parse(process.argv[2])))(fetch);

const results = [];
for (const { method, url, body } of await json(process.stdin)) {
  const response = await pay(url, { method, body: body || undefined, headers: { "content-type": "application/json" } });
  const settlement = response.headers.get("payment-response") ?? response.headers.get("x-payment-response");
  const { transaction, amount } = settlement ? decodePaymentResponseHeader(settlement) : {};
  results.push({ status: response.status, body: await response.text(), transaction, amount });
}
console.log(JSON.stringify(results));
