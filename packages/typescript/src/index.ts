export { type Options, Teppi } from "./client.js";
export { type Reason, Refusal, UnreachableError, UntrustedError } from "./errors.js";
export type { Connection } from "./instance.js";
export { type Attempt, BypassError, type Outcome, type Purchase } from "./paybest.js";
export type { Policy } from "./policy.js";
export type * from "./types.js";
