// Usage: TEPPI=https://teppi.example BUYER_KEY=0x… node buy.mjs URL...
//
// Buys each URL unless Teppi advises against it, and prints one line for each.
import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { x402Client } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";
import { fetchWithCheckedPayment } from "./teppi.mjs";

const client = registerExactEvmScheme(new x402Client(), { signer: privateKeyToAccount(process.env.BUYER_KEY) });
const pay = fetchWithCheckedPayment(client, process.env.TEPPI);

for (const url of process.argv.slice(2)) {
  try {
    console.log("answered", (await pay(url)).status);
  } catch (error) {
    console.log("not bought:", JSON.stringify(error.message));
  }
}
