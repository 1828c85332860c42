// Has the official x402 client ask Teppi before it signs a payment.
import { AsyncLocalStorage } from "node:async_hooks";
import { createPublicKey, verify } from "node:crypto";
import { wrapFetchWithPayment } from "@x402/fetch";
import canonicalize from "canonicalize";

/**
 * Returns a fetch that pays through client, unless the Teppi at origin advises
 * against it or gives no sound answer.
 * @param {import("@x402/fetch").x402Client} client
 * @param {string} origin
 * @returns {typeof fetch}
 */
export function fetchWithCheckedPayment(client, origin) {
  // The hook is shown only the seller's terms, where a seller could give another's
  // URL as its own. So the URL that really answered is carried beside them.
  const current = new AsyncLocalStorage();

  client.onBeforePaymentCreation(async ({ selectedRequirements: offer }) => {
    const answer = await check(origin, { ...current.getStore(), pay_to: offer.payTo });
    const reason = objection(answer, offer);
    if (reason) return { abort: true, reason };
  });

  const pay = wrapFetchWithPayment(async (request) => {
    const response = await fetch(request);
    const url = new URL(response.url);
    Object.assign(current.getStore(), { url: url.origin + url.pathname, method: request.method });
    return response;
  }, client);
  return (input, init) => current.run({}, () => pay(input, init));
}

function objection({ defects, band, why, observed }, offer) {
  if (defects.length > 0 || band === "D" || band === "F") return why;
  if (!observed.advertised) return;
  if (offer.payTo.toLowerCase() !== observed.pay_to) return `Teppi was asked to pay ${observed.pay_to}.`;
  if (offer.asset.toLowerCase() !== observed.advertised.asset.toLowerCase()) return "Teppi was asked for another token.";
  const prices = [offer.amount, offer.maxAmountRequired].filter((price) => price !== undefined);
  if (prices.some((price) => BigInt(price) > 5n * BigInt(observed.advertised.atomic))) {
    return `The price is over five times the ${observed.advertised.atomic} that Teppi was quoted.`;
  }
}

async function check(origin, question) {
  const { signature, ...answer } = await get(`${origin}/v1/check?${new URLSearchParams(question)}`);
  const { keys } = await get(`${origin}/.well-known/teppi-keys.json`);
  const listed = keys.find((key) => key.id === answer.signing_key_id && key.purpose === "check" && key.status === "active");
  if (!listed) throw new Error("Teppi's answer is not signed by a key in force");

  const x = Buffer.from(listed.public_key, "base64").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  if (!verify(null, Buffer.from(canonicalize(answer)), key, Buffer.from(signature.replace("ed25519:", ""), "base64"))) {
    throw new Error("Teppi's answer has been altered");
  }
  if (Object.keys(question).some((name) => answer[name] !== question[name])) throw new Error("Teppi answered another question");
  if (!(Date.now() < Date.parse(answer.expires_at))) throw new Error("Teppi's answer has expired");
  return answer;
}

async function get(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`Teppi answered ${response.status}`);
  return response.json();
}
