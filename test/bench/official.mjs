// Arguments: a seller's URL, and seconds. Prints the official client's purchases a second.
const [{ registerExactEvmScheme }, { wrapFetchWithPayment, x402Client }, { generatePrivateKey, privateKeyToAccount }] = await Promise.all(
  ["@x402/evm/exact/client", "@x402/fetch", "viem/accounts"].map((name) => import(name)),
).catch((error) => {
  if (error.code === "ERR_MODULE_NOT_FOUND") process.exit(0);
  throw error;
});
const [url, seconds] = process.argv.slice(-2);
const pay = wrapFetchWithPayment(fetch, registerExactEvmScheme(new x402Client(), { signer: privateKeyToAccount(generatePrivateKey()) }));

async function rate(milliseconds) {
  const began = performance.now();
  let bought = 0;
  const buyer = async () => {
    for (; performance.now() - began < milliseconds; bought++) {
      const response = await pay(url);
      if (!(await response.json()).price) throw new Error(`the seller answered ${response.status}`);
    }
  };
  await Promise.all(Array.from({ length: 32 }, buyer));
  return (1000 * bought) / (performance.now() - began);
}

await rate(3000);
console.log(await rate(1000 * seconds));
