import type { Answer } from "./types.js";

/** Why a 402 was refused. */
export type Reason =
  | "defect"
  | "unseen"
  | "stale"
  | "low_band"
  | "low_tier"
  | "unrated"
  | "other_payee"
  | "high_price"
  | "bad_terms"
  | "untrusted"
  | "unreachable"
  | "over_budget"
  | "already_paid";

/** Thrown in place of a 402 that must not be paid. The request carried no payment. */
export class Refusal extends Error {
  override name = "Refusal";

  constructor(
    readonly reason: Reason,
    readonly says: string,
    /** What Teppi said, if that was the cause. */
    readonly answer?: Answer,
  ) {
    super(`not paying (${reason}): ${says}`);
  }
}

/** Teppi gave no answer: no connection, a 429 or a 5xx. */
export class UnreachableError extends Error {
  override name = "UnreachableError";
}

/** What came back is not a sound answer to the question. */
export class UntrustedError extends Error {
  override name = "UntrustedError";
}

/** Quotes the start of someone else's text for a message. */
export function quote(text: string, most = 64): string {
  return JSON.stringify(text.slice(0, most));
}
