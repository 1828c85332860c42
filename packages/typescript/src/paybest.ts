import { readAtMost } from "./body.js";
import { type Adviser, guard } from "./guard.js";
import { decimal, parseDollars } from "./money.js";
import { hostOf, Purse, Visit } from "./purse.js";
import type { FindAnswer, FindItem, FindQuestion, Recheck, RecheckRequest } from "./types.js";

const maxResultBytes = 64 << 20;

/** Tells payBest what to buy. */
export interface Purchase {
  /** Selects the candidates. Its max_price also holds for the price that a seller really asks. */
  find: FindQuestion;
  /** The most to spend on all candidates together, in dollars, such as "0.05". */
  budget: string;
  /** Returns the request to send to a candidate, or undefined to pass it over. */
  request: (item: FindItem) => Request | undefined | Promise<Request | undefined>;
  /** Wraps a fetch in your x402 client. The result must send every request through the fetch that it was given. */
  pay: (guarded: typeof fetch) => (request: Request) => Promise<Response>;
  /** Says whether a response is what you paid for, and may read its body. By default, any 2xx is. */
  accept?: (response: Response) => boolean | Promise<boolean>;
  /** Asks Teppi to probe a seller that was sent a payment and did not deliver. */
  recheck?: boolean;
  /** How long each candidate has; a minute by default. */
  timeoutMs?: number;
  /** Reaches the sellers. The default is the global one. */
  fetch?: typeof fetch;
  /** Ends the purchase early. The outcome still says what was spent. */
  signal?: AbortSignal;
}

/** One candidate that payBest called, or ruled out by its listing. */
export interface Attempt {
  item: FindItem;
  /** Its part of the outcome's, and "0" unless a payment was sent. */
  spent: string;
  /** Why it did not deliver. It may be a Refusal. */
  error?: Error;
  /** Teppi's reply, if a recheck was asked for and taken. */
  recheck?: Recheck;
}

/** What came of a purchase. */
export interface Outcome {
  /** The accepted response, which is the last attempt's, if a seller delivered. Its body is in memory, and at most 64 MiB. */
  response?: Response;
  /** The most that can have been taken, in dollars, such as "0.012". It includes the calls that failed. */
  spent: string;
  attempts: Attempt[];
}

/** What payBest needs of a client. */
interface Buyer {
  find(question: FindQuestion): Promise<FindAnswer>;
  recheck(request: RecheckRequest): Promise<Recheck>;
}

/** Ends a purchase whose payer sent nothing through the guard. It may have paid some other way, which the outcome does not count. */
export class BypassError extends Error {
  override name = "BypassError";

  constructor(
    readonly outcome: Outcome,
    options: ErrorOptions,
  ) {
    super("the payer sent nothing through the fetch that pay was given, so the budget can't be kept", options);
  }
}

async function buy(adviser: Adviser, purchase: Purchase, visit: Visit, request: Request, timeout: AbortSignal): Promise<Response> {
  // The signal is given beneath the payer, so that it holds for every request that the payer makes.
  const signal = AbortSignal.any([request.signal, timeout, purchase.signal ?? timeout]);
  const base = purchase.fetch ?? fetch;
  const pay = purchase.pay(guard(adviser, (input, init) => base(input, { ...init, signal }), visit));
  const result = await pay(request);
  const body = await readAtMost(result, maxResultBytes);
  if (!body) throw new Error(`its answer is over ${maxResultBytes} bytes`);
  const copy = (): Response => Object.defineProperty(new Response(body.length > 0 ? body : null, result), "url", { value: result.url });
  if (!(await (purchase.accept?.(copy()) ?? result.ok))) throw new Error(`its answer, with status ${result.status}, was not accepted`);
  return copy();
}

/** Node may collect an AbortSignal.timeout that only AbortSignal.any refers to, and then it never fires. */
async function within<T>(ms: number, work: (timeout: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => {
    controller.abort(new DOMException("the seller took too long", "TimeoutError"));
  }, ms);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
  }
}

export async function payBest(buyer: Buyer, adviser: Adviser, purchase: Purchase): Promise<Outcome> {
  const purse = new Purse(parseDollars("budget", purchase.budget), parseDollars("max_price", purchase.find.max_price || purchase.budget));
  const outcome: Outcome = { spent: "0", attempts: [] };
  const called = new Set<string>();
  for (const item of (await buyer.find(purchase.find)).items) {
    if (purchase.signal?.aborted) break;
    if (item.offers.length === 0 || !URL.canParse(item.url) || called.has(hostOf(item.url))) continue;
    const visit = new Visit(purse, item.offers);
    const attempt: Attempt = { item, spent: "0" };
    let request: Request | undefined;
    try {
      const refusal = visit.vetListing();
      if (refusal) throw refusal;
      request = await purchase.request(item);
      if (!request) continue;
      called.add(hostOf(item.url));
      outcome.response = await within(purchase.timeoutMs ?? 60_000, buy.bind(undefined, adviser, purchase, visit, request));
    } catch (error) {
      attempt.error = error instanceof Error ? error : new Error(String(error));
    }
    // A payer that is still at work must not pay out of what the next candidate is given.
    visit.closed = true;
    outcome.attempts.push(attempt);
    if (request && !visit.used) throw new BypassError(outcome, { cause: attempt.error });
    if (visit.charged) {
      attempt.spent = decimal(visit.cost);
      outcome.spent = decimal(purse.spent);
    }
    if (outcome.response) break;
    if (visit.charged && purchase.recheck && !purchase.signal?.aborted) {
      try {
        attempt.recheck = await buyer.recheck({ url: item.url, method: item.method });
      } catch (error) {
        adviser.warn(`could not ask for a recheck of ${item.url}: ${String(error)}`);
      }
    }
  }
  return outcome;
}
