// Sits beneath the code that pays, so that it never sees a bad 402.
import { Refusal, UnreachableError, UntrustedError } from "./errors.js";
import { type Advice, hasAdvice, judge, judgeSeller, type Policy } from "./policy.js";
import { hostOf, type Visit } from "./purse.js";
import { discard, type Listed, readTerms, type Terms, withOffers, withoutTerms } from "./terms.js";
import type { Answer, Question } from "./types.js";

/** Keeps the questions about one 402 within a batch. */
const maxNetworks = 99;
/** What Teppi takes as a network. An offer with any other name is judged as one with none. */
const networkName = /^[\w-]{1,64}(:[\w-]{1,64})?$/;

/** What a guard needs of a client. */
export interface Adviser {
  policy: Policy;
  checkAll(questions: Question[]): Promise<Answer[]>;
  warn(message: string): void;
}

/** Asks about a request once with no network, and once for each network on offer. */
async function advise(adviser: Adviser, url: URL, method: string, copies: Terms[]): Promise<Advice> {
  const asked = url.origin + url.pathname + (adviser.policy.sendQuery ? url.search : "");
  const named = copies.flatMap((terms) => terms.listed.map(({ offer }) => offer?.network ?? ""));
  const networks = [...new Set(named.filter((network) => networkName.test(network)))];
  if (networks.length > maxNetworks) throw new Refusal("bad_terms", `Its offers are on over ${maxNetworks} networks.`);
  try {
    const answers = await adviser.checkAll([{ url: asked, method }, ...networks.map((network) => ({ url: asked, method, network }))]);
    return new Map(answers.map((answer) => [answer.network ?? "", answer]));
  } catch (error) {
    if (error instanceof UntrustedError) throw new Refusal("untrusted", error.message);
    if (!(error instanceof UnreachableError)) throw error;
    if (adviser.policy.refuseUnreachable) throw new Refusal("unreachable", error.message);
    adviser.warn(`letting a 402 from ${url.host} through unchecked: ${error.message}`);
    return new Map();
  }
}

/** Returns the offers that may be paid, since a payer may choose any. If there is none, it throws the first offer's refusal. */
function vet(terms: Terms, objection: (item: Listed) => Refusal | undefined): Listed[] {
  const refusals = terms.listed.map(objection);
  const kept = terms.listed.filter((_, i) => !refusals[i]);
  if (refusals[0] && kept.length === 0) throw refusals[0];
  return kept;
}

async function inspect(adviser: Adviser, request: Request, response: Response, visit: Visit | undefined): Promise<Response> {
  const { policy } = adviser;
  // The question comes from the URL that really answered, never from what the seller calls itself.
  const url = new URL(response.url || request.url);
  // A redirect may have turned the request into a GET, and fetch does not say so.
  const methods = new Set([request.method, response.redirected ? "GET" : request.method]);
  const copies = await readTerms(response);
  const all = await Promise.all([...methods].map((method) => advise(adviser, url, method, copies)));
  if (!visit && !all.some((advice) => hasAdvice(policy, advice))) return response;

  const ofSeller = all.map((advice) => judgeSeller(policy, advice.get(""))).find(Boolean);
  const unreadable = (says: string): Refusal => ofSeller ?? new Refusal("bad_terms", says, all[0]?.get(""));
  if (copies.length === 0 && (ofSeller ?? !carriesPayment(request))) {
    throw unreadable("The 402 has no x402 terms to compare with what Teppi observed.");
  }
  const objection = ({ offer }: Listed): Refusal | undefined =>
    all.map((advice) => judge(policy, advice, offer)).find(Boolean) ?? (offer && visit?.admit(hostOf(url.href), offer));
  const kept = new Map<Terms, Listed[]>();
  for (const terms of copies) {
    if (terms.fault) throw unreadable(terms.fault);
    kept.set(terms, vet(terms, objection));
  }
  return withOffers(response, kept);
}

function carriesPayment({ headers }: Request): boolean {
  return Boolean(headers.get("Payment-Signature")) || Boolean(headers.get("X-Payment"));
}

/** Wraps a fetch. Only payBest gives a visit. */
export function guard(adviser: Adviser, base: typeof fetch, visit?: Visit): typeof fetch {
  return async (input, init) => {
    const request = input instanceof Request && !init ? input : new Request(input, init);
    visit?.send(hostOf(request.url), carriesPayment(request));
    const response = await base(request);
    if (response.status !== 402) return response;
    try {
      return await inspect(adviser, request, response, visit);
    } catch (error) {
      // An error would claim that nothing was paid, and lose the settlement header.
      if (error instanceof Refusal && carriesPayment(request)) return withoutTerms(response, `not paying again: ${error.says}`);
      discard(response);
      throw error;
    }
  };
}
