import { UntrustedError } from "./errors.js";
import { type Adviser, guard } from "./guard.js";
import { type Connection, Instance } from "./instance.js";
import { canonical, isObject } from "./json.js";
import { type Outcome, payBest, type Purchase } from "./paybest.js";
import { type Policy, validate } from "./policy.js";
import { maxSnapshotBytes, Snapshot } from "./snapshot.js";
import type { Answer, FindAnswer, FindQuestion, Question, Recheck, RecheckRequest } from "./types.js";

export interface Options extends Policy, Connection {
  /** Is told of a 402 that goes through unchecked. The default is console.warn. */
  warn?: (message: string) => void;
}

const otherQuestion = (): UntrustedError => new UntrustedError("Teppi answered another question");

function repeats(answer: Answer, { url, method, pay_to = "", network = "" }: Question): boolean {
  const sameMethod = !method || answer.method === method.toUpperCase();
  return answer.url === url && sameMethod && (answer.pay_to ?? "") === pay_to && (answer.network ?? "") === network;
}

/**
 * A client of one Teppi instance. It holds no wallet and signs nothing.
 *
 * It believes an answer only if a key in force has signed it, it repeats the question, and it has not expired. Otherwise a method
 * throws an UntrustedError, or an UnreachableError if no answer came.
 */
export class Teppi {
  readonly #instance: Instance;
  readonly #adviser: Adviser;
  #snapshot: Snapshot | undefined;
  #downloading: Promise<Snapshot> | undefined;

  /** Takes the instance's origin, such as "https://teppi.example". */
  constructor(origin: string, options: Options = {}) {
    validate(options);
    this.#instance = new Instance(origin, options);
    this.#adviser = { policy: options, checkAll: (questions) => this.#checkAll(questions), warn: options.warn ?? console.warn };
  }

  /** Returns what Teppi knows of a URL. A client that holds a snapshot answers from that, and asks nothing. */
  async check(question: Question): Promise<Answer> {
    const [answer] = await this.#checkAll([question]);
    return answer as Answer;
  }

  /** Returns the endpoints that can do something, the best first. */
  async find({ q, max_price, network, class: category, limit }: FindQuestion): Promise<FindAnswer> {
    const given = Object.entries({ q, max_price, network, class: category, limit }).filter(([, value]) => value);
    const query = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
    const answer = await this.#instance.ask(`/v1/find?${query.toString()}`);
    await this.#instance.verify(answer, "teppi.find.v1");
    if (canonical(answer.question) !== canonical(Object.fromEntries(given))) throw otherQuestion();
    return answer as unknown as FindAnswer;
  }

  /** Asks Teppi to probe a URL again, as after a paid call that went wrong. The reply says what will happen, and is not signed. */
  async recheck({ url, method }: RecheckRequest): Promise<Recheck> {
    return (await this.#instance.ask("/v1/recheck", { url, method })) as unknown as Recheck;
  }

  /**
   * Returns the hook for an x402 client, which is a fetch to put beneath it: `wrapFetchWithPayment(teppi.guard(), client)`.
   *
   * It throws a Refusal in place of a 402 that must not be paid, and takes out of any other 402 the offers that must not be. Each
   * offer is judged by the answer for its own network. Every other response passes untouched, and Teppi is not told of it. If the
   * request carried a payment, a bad 402 comes back without its terms, and nothing is thrown.
   */
  guard(base: typeof fetch = fetch): typeof fetch {
    return guard(this.#adviser, base);
  }

  /**
   * Finds sellers, and buys from the best one that the policy allows. If that fails, it goes on to the next one on another host. It
   * sends no host and no payee a second payment. If none delivers, the outcome has no response.
   */
  payBest(purchase: Purchase): Promise<Outcome> {
    return payBest(this, this.#adviser, purchase);
  }

  /**
   * Downloads Teppi's advice on every public endpoint, unless the client holds that very file. From then on check and guard answer
   * from it, and tell Teppi nothing. Call it again from time to time for newer advice. Once the snapshot has expired, the client
   * fetches another by itself, and refuses everything as untrusted while it can't.
   *
   * It returns the file, which loadSnapshot takes. After an error, the client keeps what it held.
   */
  async fetchSnapshot(): Promise<Uint8Array> {
    return (await this.#refresh()).file;
  }

  /** Holds a stored file. With pinned keys it needs no network. It refuses one that has expired, or is older than one it has held. */
  async loadSnapshot(file: Uint8Array): Promise<void> {
    this.#hold(await Snapshot.open(this.#instance, file, null));
  }

  #hold(snapshot: Snapshot): Snapshot {
    if (this.#snapshot && Date.parse(snapshot.issuedAt) < Date.parse(this.#snapshot.issuedAt)) {
      throw new UntrustedError(`the snapshot is older than one already seen, of ${this.#snapshot.issuedAt}`);
    }
    this.#snapshot = snapshot;
    return snapshot;
  }

  /** Callers at the same time share one download. */
  #refresh(): Promise<Snapshot> {
    this.#downloading ??= this.#download().finally(() => {
      this.#downloading = undefined;
    });
    return this.#downloading;
  }

  async #download(): Promise<Snapshot> {
    const held = this.#snapshot;
    const headers: Record<string, string> = held?.etag ? { "If-None-Match": held.etag } : {};
    const reply = await this.#instance.send("/v1/snapshot", { headers }, maxSnapshotBytes);
    if (reply.status !== 304 || !held) return this.#hold(await Snapshot.open(this.#instance, reply.body, reply.headers.get("ETag")));
    this.#instance.requireFresh(held.expiresAt);
    return held;
  }

  async #checkAll(questions: Question[]): Promise<Answer[]> {
    const held = this.#snapshot;
    if (!held) return this.#askAll(questions);
    const current = this.#instance.isFresh(held.expiresAt) ? held : await this.#replace(held);
    return questions.map((question) => current.answer(question));
  }

  #replace(expired: Snapshot): Promise<Snapshot> {
    return this.#refresh().catch((cause: unknown) => {
      // This must not be an UnreachableError, which lets a 402 through.
      throw new UntrustedError(`the snapshot expired at ${expired.expiresAt}, and no newer one could be had: ${String(cause)}`, { cause });
    });
  }

  async #askAll(questions: Question[]): Promise<Answer[]> {
    // The batch form keeps the URL out of any proxy's log.
    const { items } = await this.#instance.ask("/v1/check", { items: questions });
    const answers: Answer[] = [];
    for (const [i, question] of questions.entries()) {
      const item: unknown = Array.isArray(items) ? items[i] : undefined;
      if (!isObject(item)) throw new UntrustedError("Teppi left a question unanswered");
      await this.#instance.verify(item, "teppi.check.v1");
      const answer = item as unknown as Answer;
      if (!repeats(answer, question)) throw otherQuestion();
      answers.push(answer);
    }
    return answers;
  }
}
