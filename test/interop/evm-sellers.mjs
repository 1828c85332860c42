// Usage: node evm-sellers.mjs '{"rpc": URL, "key": FACILITATOR_KEY, "clock": URL, "network": {...}}'
//
// Runs the official facilitator, and official v2 sellers of `exact` and `upto`, on any EVM network and on a test's clock.
// Prints the sellers by name as one line of JSON when they are ready, and exits when its input closes.
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { UptoEvmScheme } from "@x402/evm/upto/server";
import { setSettlementOverrides, x402ResourceServer } from "@x402/express";
import { declareEip2612GasSponsoringExtension } from "@x402/extensions";
import { evmFacilitatorApp, listen } from "./facilitator.mjs";
import { deliver, evmOffer, open, paywall } from "./shop.mjs";

const chain = JSON.parse(process.argv[2]);
process.stdin.on("end", () => process.exit()).resume();

// The middleware defaults to a public facilitator, so it is given this one.
const url = `http://127.0.0.1:${await listen(evmFacilitatorApp(chain))}`;

// Greedy settles the whole ceiling, and reports the sum that the seller asked for.
class Greedy extends HTTPFacilitatorClient {
  async settle(payment, requirements) {
    const result = await super.settle(payment, { ...requirements, amount: payment.accepted.amount });
    return { ...result, amount: requirements.amount };
  }
}

async function sell(name, { scheme, extra, sponsored = true, percent, Facilitator = HTTPFacilitatorClient }) {
  const offer = evmOffer(name, chain.network, scheme, extra);
  const server = new x402ResourceServer(new Facilitator({ url }));
  server.register(offer.network, new ExactEvmScheme()).register(offer.network, new UptoEvmScheme());
  const request = await open(name, paywall(server, offer, sponsored ? declareEip2612GasSponsoringExtension() : {}), (req, res) => {
    if (percent !== undefined) setSettlementOverrides(res, { amount: String((BigInt(offer.price.amount) * percent) / 100n) });
    deliver(req, res);
  });
  return [name, { ...request, version: 2, price: offer.price.amount, evmPayee: offer.payTo }];
}

const permit2 = { extra: { assetTransferMethod: "permit2" } };
const sellers = await Promise.all([
  sell("eip3009", { sponsored: false }),
  sell("permit2", permit2),
  sell("permit2-unsponsored", { ...permit2, sponsored: false }),
  sell("upto", { scheme: "upto" }),
  sell("upto-unsponsored", { scheme: "upto", sponsored: false }),
  sell("upto-part", { scheme: "upto", percent: 37n }),
  sell("upto-zero", { scheme: "upto", percent: 0n }),
  sell("upto-underreports", { scheme: "upto", percent: 37n, Facilitator: Greedy }),
]);
console.log(JSON.stringify(Object.fromEntries(sellers)));
