// Talks to a Teppi instance, and checks its signatures.
import { createPublicKey, verify } from "node:crypto";
import { readAtMost } from "./body.js";
import { quote, UnreachableError, UntrustedError } from "./errors.js";
import { canonical, isObject } from "./json.js";
import type { Key, Keys } from "./types.js";

const maxReplyBytes = 4 << 20;
/** How long a key that has been retired may still be believed. */
const keysForMs = 10 * 60_000;

/** How a client reaches Teppi, and whom it believes. */
export interface Connection {
  /** Believed in place of the instance's keys document. */
  keys?: Keys;
  /** Reaches Teppi. The default is the global one. */
  fetch?: typeof fetch;
  /** How long a request to Teppi may take; ten seconds by default. */
  timeoutMs?: number;
  now?: () => Date;
}

interface Reply {
  status: number;
  headers: Headers;
  body: Uint8Array;
}

/** Retired keys are left out: an answer is always new, and a key may have been retired because it was stolen. */
function keyInForce(keys: unknown, id: unknown): Key | undefined {
  const listed: unknown[] = isObject(keys) && Array.isArray(keys.keys) ? keys.keys : [];
  const inForce = (key: unknown): key is Key =>
    isObject(key) && key.id === id && key.purpose === "check" && key.status !== "retired" &&
    typeof key.public_key === "string" && Buffer.from(key.public_key, "base64").length === 32;
  return listed.find(inForce);
}

/** A JSON object that is not yet known to be any document in particular. */
type Parsed = Record<string, unknown>;

/** Parses a document that Teppi sent. */
export function parse(body: Uint8Array): Parsed {
  let document: unknown;
  try {
    document = JSON.parse(new TextDecoder().decode(body));
  } catch (cause) {
    throw new UntrustedError("Teppi's answer is not JSON", { cause });
  }
  if (!isObject(document)) throw new UntrustedError("Teppi's answer is not a JSON object");
  return document;
}

export class Instance {
  readonly #origin: string;
  readonly #options: Connection;
  #fetched: { keys: unknown; at: number } | undefined;

  constructor(origin: string, options: Connection) {
    if (!/^https?:\/\/[^/]/.test(origin) || !URL.canParse(origin)) {
      throw new TypeError(`the origin ${JSON.stringify(origin)} must start with https:// or http:// and a host`);
    }
    this.#origin = origin.replace(/\/+$/, "");
    this.#options = options;
  }

  #now(): number {
    return this.#options.now?.().getTime() ?? Date.now();
  }

  /** Returns a reply whose status is 200, 202 or 304. */
  async send(path: string, init: RequestInit, limit = maxReplyBytes): Promise<Reply> {
    const { fetch: send = fetch, timeoutMs = 10_000 } = this.#options;
    const route = path.replace(/\?.*/, "");
    let response: Response;
    let body: Uint8Array | undefined;
    try {
      response = await send(this.#origin + path, { ...init, signal: AbortSignal.timeout(timeoutMs) });
      body = await readAtMost(response, limit);
    } catch (cause) {
      throw new UnreachableError(`Teppi is unreachable: ${String(cause)}`, { cause });
    }
    const { status, headers } = response;
    if (status === 429 || status >= 500) throw new UnreachableError(`Teppi is unreachable: ${route} answered ${status}`);
    if (!body) throw new UntrustedError(`Teppi's answer to ${route} is over ${limit} bytes`);
    if (![200, 202, 304].includes(status)) {
      throw new UntrustedError(`Teppi answered ${route} with ${status}: ${quote(new TextDecoder().decode(body), 200)}`);
    }
    return { status, headers, body };
  }

  /** Gets a JSON document, or posts one and returns the reply. */
  async ask(path: string, posted?: object): Promise<Parsed> {
    const init = posted ? { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(posted) } : {};
    return parse((await this.send(path, init)).body);
  }

  /** Throws unless a key in force has signed a document of this schema, and it has not expired. */
  async verify(document: Parsed, schema: string): Promise<void> {
    const signed = Object.fromEntries(Object.entries(document).filter(([name]) => name !== "signature"));
    await this.verifyBytes(document, Buffer.from(canonical(signed)));
    this.requireCurrent(document, schema);
  }

  /** Throws unless this is a signature of these bytes, by a key in force. */
  async verifyBytes({ signing_key_id, signature }: Parsed, signed: Uint8Array): Promise<void> {
    const x = Buffer.from((await this.#key(signing_key_id)).public_key, "base64").toString("base64url");
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    const encoded = typeof signature === "string" ? /^ed25519:(.*)$/.exec(signature)?.[1] : undefined;
    if (encoded === undefined || !verify(null, signed, key, Buffer.from(encoded, "base64"))) {
      throw new UntrustedError("Teppi's answer has been altered: the signature does not match");
    }
  }

  /** Throws unless a document is of this schema, and has not expired. */
  requireCurrent(document: Parsed, schema: string): void {
    if (document.schema !== schema) throw new UntrustedError(`Teppi's answer is not a ${schema}`);
    this.requireFresh(String(document.expires_at));
  }

  requireFresh(expiresAt: string): void {
    if (!this.isFresh(expiresAt)) throw new UntrustedError(`By this machine's clock, Teppi's answer expired at ${expiresAt}`);
  }

  isFresh(expiresAt: string): boolean {
    return this.#now() < Date.parse(expiresAt);
  }

  async #key(id: unknown): Promise<Key> {
    const unlisted = (): UntrustedError => new UntrustedError(`Teppi's answer is not signed by a key in force (${quote(String(id), 40)})`);
    const now = this.#now();
    const recent = this.#fetched && now - this.#fetched.at < keysForMs ? this.#fetched : undefined;
    let key = keyInForce(this.#options.keys ?? recent?.keys, id);
    // An unknown key may be a new one.
    if (!key && !this.#options.keys) {
      const keys = await this.ask("/.well-known/teppi-keys.json").catch((error: unknown) => {
        throw recent ? unlisted() : error;
      });
      this.#fetched = { keys, at: now };
      key = keyInForce(keys, id);
    }
    if (!key) throw unlisted();
    return key;
  }
}
