// The purse sits beneath the payer, where it sees each offer that the payer is shown and each payment that leaves.
import { quote, Refusal } from "./errors.js";
import { decimal, dollars } from "./money.js";
import { foldAddress, highestPrice, judgePrice } from "./policy.js";
import type { Offer } from "./terms.js";
import type { FindOffer } from "./types.js";

const alreadyPaid = (): Refusal => new Refusal("already_paid", "This seller has been sent a payment already, or its turn is over.");

export function hostOf(url: string): string {
  return new URL(url).hostname.replace(/\.$/, "");
}

/** Compares networks too, since one address can be another token elsewhere. A short name of x402 v1 is not compared. */
function sameToken(listed: FindOffer, offer: Offer): boolean {
  return foldAddress(listed.asset) === foldAddress(offer.asset) && (listed.network === offer.network || !offer.network.includes(":"));
}

/** What one call of payBest may still spend, and on whom. */
export class Purse {
  spent = 0n;
  /** The hosts and the payees that a payment may have gone to. */
  readonly paid = new Set<string>();

  constructor(
    readonly budget: bigint,
    readonly mostForOne: bigint,
  ) {}

  afford(cost: bigint): Refusal | undefined {
    const left = this.budget - this.spent;
    const limit = left < this.mostForOne ? left : this.mostForOne;
    return cost > limit ? new Refusal("over_budget", `It costs $${decimal(cost)}, and the most to pay is $${decimal(limit)}.`) : undefined;
  }
}

/** The purse's record of one candidate. */
export class Visit {
  /** The dearest offer that the payer was shown. */
  cost = 0n;
  /** The payer sent a request through the guard. */
  used = false;
  /** The payer sent a payment. */
  charged = false;
  /** No payment may leave: one has, the seller is one that was paid before, or its turn is over. */
  closed = false;
  readonly #sellers: string[] = [];

  constructor(
    readonly purse: Purse,
    readonly listed: FindOffer[],
  ) {}

  /** Saves calling a candidate that has been paid on another host, or whose lowest price is out of reach. */
  vetListing(): Refusal | undefined {
    if (this.listed.some(({ pay_to }) => this.purse.paid.has(foldAddress(pay_to)))) return alreadyPaid();
    return this.purse.afford((this.listed[0] && dollars(this.listed[0])) ?? 0n);
  }

  /** Returns a refusal unless the payer may be shown this offer from this host. */
  admit(host: string, offer: Offer): Refusal | undefined {
    const payee = foldAddress(offer.payTo);
    // One payee in common makes it the same seller, whatever else it offers.
    this.closed ||= this.purse.paid.has(host) || this.purse.paid.has(payee);
    if (this.closed) return alreadyPaid();
    // Under another scheme, a payer may sign for more than the price, such as a deposit.
    if (offer.scheme !== "exact" && offer.scheme !== "upto") {
      return new Refusal("bad_terms", `A budget can be kept only under the schemes exact and upto, and not ${quote(offer.scheme)}.`);
    }
    const amount = highestPrice(offer);
    if (amount instanceof Refusal) return amount;
    // The offers run from the cheapest, and the dearest in a token says most about its value.
    for (const listed of this.listed.toReversed()) {
      let cost = dollars(listed, amount);
      if (cost === undefined || !sameToken(listed, offer)) continue;
      // The listed offer may be another network's. Every token that Teppi knows under a short name has six decimals.
      if (!offer.network.includes(":") && amount > cost) cost = amount;
      const refusal = judgePrice(amount, listed.atomic) ?? this.purse.afford(cost);
      if (refusal) return refusal;
      if (cost > this.cost) this.cost = cost;
      this.#sellers.push(host, payee);
      return undefined;
    }
    return new Refusal("bad_terms", `Teppi gave no price in dollars for the token ${quote(offer.asset)}.`);
  }

  /** Notes a request that is about to leave. A payment counts as spent from then on, whatever comes back. */
  send(host: string, payment: boolean): void {
    this.used = true;
    if (!payment) return;
    if (this.closed || this.purse.paid.has(host)) throw alreadyPaid();
    if (this.#sellers.length === 0) {
      throw new Refusal("bad_terms", "The payment answers no 402 that was checked, so its price is not known.");
    }
    this.charged = true;
    this.closed = true;
    this.purse.spent += this.cost;
    for (const seller of [host, ...this.#sellers, ...this.listed.map(({ pay_to }) => foldAddress(pay_to))]) this.purse.paid.add(seller);
  }
}
