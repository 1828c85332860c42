// Takes ORIGIN NETWORK SECONDS URL..., and prints the TypeScript client's checks a second: from a snapshot, and by asking.
import { Teppi } from "./package/dist/index.js";

const [origin, network, seconds, ...urls] = process.argv.slice(1);
const teppi = new Teppi(origin);

async function pass() {
  for (const url of urls) {
    if (!(await teppi.check({ url, method: "GET", network })).observed.pay_to) throw new Error(`${url} has no observed offer`);
  }
}

async function rate() {
  await pass();
  const began = performance.now();
  let checks = 0;
  for (; performance.now() - began < seconds * 1000; checks += urls.length) await pass();
  return (checks * 1000) / (performance.now() - began);
}

const asking = await rate();
await teppi.fetchSnapshot();
console.log(`${await rate()} ${asking}`);
