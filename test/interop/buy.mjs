// Usage: node buy.mjs BUYER_KEY < purchases.json
//
// Makes each of [{method, url, body}] with the official client, and prints
// [{status, body, transaction}]. Every host name is reached at 127.0.0.1.
import dns from "node:dns";
import { json } from "node:stream/consumers";
import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { decodePaymentResponseHeader, wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";

// Not every system resolves the names under .localhost.
const { lookup } = dns;
dns.lookup = (_, ...rest) => lookup("127.0.0.1", ...rest);

const client = registerExactEvmScheme(new x402Client(), { signer: privateKeyToAccount(process.argv[2]) });
const pay = wrapFetchWithPayment(fetch, client);

const results = [];
for (const { method, url, body } of await json(process.stdin)) {
  const response = await pay(url, { method, body: body || undefined, headers: { "content-type": "application/json" } });
  const settlement = response.headers.get("payment-response") ?? response.headers.get("x-payment-response");
  results.push({
    status: response.status,
    body: await response.text(),
    transaction: settlement ? decodePaymentResponseHeader(settlement).transaction : "",
  });
}
console.log(JSON.stringify(results));
