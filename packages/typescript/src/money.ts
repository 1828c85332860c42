// Dollars are held as whole millionths, and never as floating point.
import type { FindOffer } from "./types.js";

const million = 1_000_000n;

/** Reads a number of a token's smallest unit. */
export function atomicUnits(text: string): bigint | undefined {
  return /^[0-9]{1,78}$/.test(text) ? BigInt(text) : undefined;
}

/** Reads a sum such as "0.05" or "$12". */
export function parseDollars(name: string, text: string): bigint {
  const [, whole = "", part = ""] = /^\$?([0-9]{0,18})(?:\.([0-9]{1,6})0*)?$/.exec(text) ?? [];
  if (whole + part === "") {
    throw new TypeError(`${name} is ${JSON.stringify(text)}, not a sum of dollars: write it like "0.05", with at most six decimals`);
  }
  return BigInt(whole + part.padEnd(6, "0"));
}

/** Writes dollars with no sign and no trailing zeros. */
export function decimal(millionths: bigint): string {
  return `${String(millionths / million)}.${String(millionths % million).padStart(6, "0")}`.replace(/\.?0*$/, "");
}

/** Scales an offer that Teppi priced to another amount of its token, and rounds up. So no client needs a table of decimals. */
export function dollars(listed: FindOffer, amount = atomicUnits(listed.atomic)): bigint | undefined {
  const [, whole, part = ""] = /^([0-9]+)(?:\.([0-9]+))?$/.exec(listed.price_usd) ?? [];
  const usual = atomicUnits(listed.atomic);
  if (whole === undefined || amount === undefined || !usual) return undefined;
  const divisor = usual * 10n ** BigInt(part.length);
  return (BigInt(whole + part) * million * amount + divisor - 1n) / divisor;
}
