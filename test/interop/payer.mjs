// The official client, set up for a test's chain.
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { followClock } from "./clock.mjs";

// Each kind of buyer loads only its own packages, which are slow to load.
async function evmClient({ key, rpc, clock, network }) {
  const { registerExactEvmScheme } = await import("@x402/evm/exact/client");
  const { privateKeyToAccount } = await import("viem/accounts");
  const signer = privateKeyToAccount(key);
  if (!rpc) return registerExactEvmScheme(new x402Client(), { signer });

  const { ExactEvmScheme } = await import("@x402/evm/exact/client");
  const { UptoEvmScheme } = await import("@x402/evm/upto/client");
  await followClock(clock);
  return new x402Client()
    .setSpendControls(false) // they refuse a token that the package does not list
    .register(`eip155:${network.chainId}`, new ExactEvmScheme(signer, { rpcUrl: rpc }))
    .register(`eip155:${network.chainId}`, new UptoEvmScheme(signer, { rpcUrl: rpc }));
}

async function solanaClient(name, { healthyURL: rpcUrl, network, v1Network }) {
  const { ExactSvmScheme } = await import("@x402/svm/exact/client");
  const { ExactSvmSchemeV1 } = await import("@x402/svm/exact/v1/client");
  const { namedSigner } = await import("./solana/keys.mjs");
  const signer = await namedSigner(name);
  // Without rpcUrl, each scheme would call a public node.
  return new x402Client()
    .register(network, new ExactSvmScheme(signer, { rpcUrl }))
    .registerV1(v1Network, new ExactSvmSchemeV1(signer, { rpcUrl }));
}

// payer returns a function that makes a fetch pay. It takes {evm: {key, rpc, clock, network}}, of which only the key is
// required, or {name, solana: WHAT_NODE_MJS_PRINTED}.
export async function payer({ evm, name, solana }) {
  const client = await (solana ? solanaClient(name, solana) : evmClient(evm));
  return (base) => wrapFetchWithPayment(base, client);
}
