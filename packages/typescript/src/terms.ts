// Reads the x402 terms of a 402, and writes them back with fewer offers.
import { readAtMost } from "./body.js";
import { isJSON, items, members } from "./json.js";

const maxTermsBytes = 4 << 20;
const termsHeaders = ["Payment-Required", "X-Payment-Required"];
/** The official Python client also takes this last name in snake case, and pay_to. */
const priceNames = ["amount", "maxamountrequired", "max_amount_required"];
const jsonNumber = /^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$/;

/** One way to pay that a 402 offers. What it leaves out is empty. */
export interface Offer {
  scheme: string;
  network: string;
  payTo: string;
  asset: string;
  /** Its prices, under each name that it uses. Which one a payer reads depends on the version of x402. */
  prices: string[];
}

/** An offer as the seller wrote it. It has no `offer` if it can't be read, or can be read in two ways. */
export interface Listed {
  text: string;
  offer: Offer | undefined;
}

/** One copy of a 402's terms, from a header or else from the body. */
export interface Terms {
  header: string | undefined;
  /** Why they can't be read, if they can't. */
  fault?: string;
  listed: Listed[];
  /** Returns their JSON with only these offers. */
  with(kept: Listed[]): string;
}

const fold = (name: string): string => name.toUpperCase().toLowerCase();

function faulty(header: string | undefined, fault: string): Terms {
  return { header, fault, listed: [], with: () => "" };
}

/** Parsers disagree on which of two such names counts, so we might judge one and the payer sign the other. */
function repeatsName(all: [string, string][]): boolean {
  return new Set(all.map(([name]) => fold(name))).size < all.length;
}

function readOffer(text: string): Offer | undefined {
  const all = members(text);
  if (!all || repeatsName(all)) return undefined;
  const fields = new Map(all.filter(([, value]) => value !== "null").map(([name, value]) => [fold(name), value]));
  const string = (name: string): string | undefined => {
    const value = fields.get(name) ?? '""';
    return value.startsWith('"') ? (JSON.parse(value) as string) : undefined;
  };
  const prices = priceNames.filter((name) => fields.has(name)).map((name) => string(name) ?? fields.get(name) ?? "");
  const payTo = string("payto");
  const asset = string("asset");
  if (fields.has("pay_to") && string("pay_to") !== payTo) return undefined;
  if (payTo === undefined || asset === undefined || !prices.every((price) => jsonNumber.test(price))) return undefined;
  return { scheme: string("scheme") ?? "", network: string("network") ?? "", payTo, asset, prices };
}

function parse(header: string | undefined, text: string): Terms | undefined {
  const all = isJSON(text) ? members(text) : undefined;
  if (!all) return undefined;
  if (repeatsName(all)) return faulty(header, "Its terms repeat a name.");
  const list = all.find(([name]) => fold(name) === "accepts");
  const listed = items(list?.[1] ?? "").map((item) => ({ text: item, offer: readOffer(item) }));
  if (listed.length === 0) return undefined;
  return {
    header,
    listed,
    with(kept) {
      const offers = `[${kept.map((item) => item.text).join(",")}]`;
      return `{${all.map((member) => `${JSON.stringify(member[0])}:${member === list ? offers : member[1]}`).join(",")}}`;
    },
  };
}

/** Sellers also send base64url, and bare JSON. */
function decodeHeader(value: string): string {
  return /^[\w+/-]*=*$/.test(value) ? new TextDecoder().decode(Buffer.from(value, "base64")) : value;
}

/** Returns each copy of a 402's terms, and leaves the response unread. */
export async function readTerms(response: Response): Promise<Terms[]> {
  const copies = termsHeaders.flatMap((name) => {
    const value = response.headers.get(name);
    return value === null ? [] : [parse(name, decodeHeader(value)) ?? faulty(name, `Its ${name} header can't be read.`)];
  });
  const body = await readAtMost(response.clone(), maxTermsBytes);
  if (!body) return [...copies, faulty(undefined, `The 402's body is over ${maxTermsBytes} bytes.`)];
  const inBody = parse(undefined, new TextDecoder().decode(body));
  return inBody ? [...copies, inBody] : copies;
}

function rebuild(response: Response, headers: Headers, body: string | undefined): Response {
  if (body !== undefined) {
    headers.delete("Content-Encoding");
    headers.delete("Content-Length");
    discard(response);
  }
  const rebuilt = new Response(body ?? response.body, { status: response.status, statusText: response.statusText, headers });
  return Object.defineProperties(rebuilt, { url: { value: response.url }, redirected: { value: response.redirected } });
}

/** Frees the connection of a response that nobody will read. */
export function discard(response: Response): void {
  response.body?.cancel().catch(() => undefined);
}

/** Returns the response with only these offers in each copy of its terms. If it loses none, it comes back as it is. */
export function withOffers(response: Response, kept: Map<Terms, Listed[]>): Response {
  const changed = [...kept].filter(([terms, offers]) => offers.length < terms.listed.length);
  if (changed.length === 0) return response;
  const headers = new Headers(response.headers);
  let body: string | undefined;
  for (const [terms, offers] of changed) {
    if (terms.header === undefined) body = terms.with(offers);
    else headers.set(terms.header, Buffer.from(terms.with(offers)).toString("base64"));
  }
  return rebuild(response, headers, body);
}

/** Returns the response with no terms, and this error as its body. It keeps the settlement header. */
export function withoutTerms(response: Response, error: string): Response {
  const headers = new Headers(response.headers);
  for (const name of termsHeaders) headers.delete(name);
  headers.set("Content-Type", "application/json");
  return rebuild(response, headers, JSON.stringify({ error }));
}
