// Decides whether an offer may be paid. The Go and Python clients decide alike.
import { quote, Refusal } from "./errors.js";
import { atomicUnits } from "./money.js";
import type { Offer } from "./terms.js";
import type { Answer, Band, Tier } from "./types.js";

/** How many times the observed price may be asked. */
const priceFactor = 5n;

// Both run from worst to best.
const bands: Band[] = ["F", "D", "C", "B", "A"];
const tiers: Tier[] = ["LIVENESS_VERIFIED", "DELIVERY_VERIFIED", "OUTCOME_VERIFIED"];

/** USDC on Base, Polygon, Avalanche and Arbitrum. A price seen on one of them holds for the others. */
const usdc = [
  "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913",
  "0x3c499c542cef5e3811e1192ce70d8cc03d5c3359",
  "0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e",
  "0xaf88d065e77c8cc2239327c5edb3a432268e5831",
];

/**
 * What the guard refuses. By default that is any defect, a D or an F, a seller whose recent results were all unseen, a payee other
 * than the one observed, and a price over five times the observed one.
 */
export interface Policy {
  /** The lowest grade that is paid; C by default. */
  minBand?: Exclude<Band, "UNRATED">;
  /** The weakest kind of evidence on which a grade counts; any by default. */
  minTier?: Tier;
  /** Refuses a seller that has no grade, to which minBand and minTier do not apply. */
  refuseUnrated?: boolean;
  /** Refuses a seller whose grade rests on no recent probe. */
  refuseStale?: boolean;
  /** Pays a seller although Teppi could see the result of none of its recent paid calls. */
  allowUnseen?: boolean;
  /** Pays any payee of a seller that Teppi has seen name a new one for each request. */
  allowRotatingPayee?: boolean;
  /** Pays any payee that Teppi lately paid for the same endpoint. */
  allowPaidPayees?: boolean;
  /** Refuses every 402 while Teppi is unreachable. Otherwise it goes through unchecked, with a warning. */
  refuseUnreachable?: boolean;
  /** Tells Teppi a URL's query string. Set it if a seller is listed once for each query, and yours hold no secret. */
  sendQuery?: boolean;
}

/** The answers about one request, by the network that was asked about. It is empty if Teppi was unreachable. */
export type Advice = Map<string, Answer>;

/** An offer that Teppi saw. */
interface Seen {
  asset: string;
  pay_to?: string;
  atomic?: string;
  payee_rotates?: boolean;
}

export function validate({ minBand = "C", minTier = "LIVENESS_VERIFIED" }: Policy): void {
  if (!bands.includes(minBand)) throw new TypeError(`minBand is ${JSON.stringify(minBand)}, not one of ${bands.join(", ")}`);
  if (!tiers.includes(minTier)) throw new TypeError(`minTier is ${JSON.stringify(minTier)}, not one of ${tiers.join(", ")}`);
}

/** Gives a hex address one spelling. Any other, such as Solana's base58, is case-sensitive. */
export function foldAddress(address: string): string {
  return /^0x/i.test(address) ? address.toLowerCase() : address;
}

const sameAddress = (a: string, b: string): boolean => foldAddress(a) === foldAddress(b);

/** Reports whether the answers give anything to refuse on, or to compare an offer with. */
export function hasAdvice(policy: Policy, advice: Advice): boolean {
  return [...advice.values()].some((answer) => observed(answer).length > 0 || judgeSeller(policy, answer));
}

export function judgeSeller(policy: Policy, answer: Answer | undefined): Refusal | undefined {
  if (!answer) return undefined;
  const { minBand = "C", minTier = "LIVENESS_VERIFIED" } = policy;
  const { band, tier } = answer;
  const defect = answer.defects.at(-1);
  if (defect) return new Refusal("defect", defect.says, answer);
  if (answer.unseen && !policy.allowUnseen) {
    return new Refusal("unseen", "It charged for its recent paid calls, and Teppi could see the result of none.", answer);
  }
  if (answer.stale && policy.refuseStale) return new Refusal("stale", "Its grade rests on no recent probe.", answer);
  if (band === "UNRATED" || tier === null) return policy.refuseUnrated ? new Refusal("unrated", answer.why, answer) : undefined;
  if (bands.indexOf(band) < bands.indexOf(minBand)) {
    return new Refusal("low_band", `Its band is ${band} in ${tier}, and the lowest to pay is ${minBand}.`, answer);
  }
  if (tiers.indexOf(tier) < tiers.indexOf(minTier)) {
    return new Refusal("low_tier", `Its band is of the tier ${tier}, and the lowest to pay is ${minTier}.`, answer);
  }
  return undefined;
}

/** Returns a refusal unless an offer may be paid. */
export function judge(policy: Policy, advice: Advice, offer: Offer | undefined): Refusal | undefined {
  const answer = advice.get(offer?.network ?? "") ?? advice.get("");
  const refusal = judgeSeller(policy, answer);
  if (refusal) return refusal;
  if (!offer) return new Refusal("bad_terms", "An offer can't be read, or can be read in two ways.", answer);
  if (!answer) return undefined;
  const there = seenOnNetwork(advice.get(offer.network), offer);
  const elsewhere = there.length === 0;
  // With none there, it is held to the endpoint's observed offer, so that naming a new network dodges nothing.
  const references = elsewhere ? observed(advice.get("") ?? answer) : there;
  const refusals = references.map((seen) => judgeOffer(policy, answer, seen, elsewhere, offer));
  return refusals.includes(undefined) ? undefined : refusals[0];
}

function observed({ observed: { advertised, pay_to }, payee_rotates }: Answer): Seen[] {
  return advertised && pay_to !== null ? [{ ...advertised, pay_to, payee_rotates }] : [];
}

/** Takes the answer for an offer's network, and returns the offers that Teppi saw there: those of the same scheme, if any. */
function seenOnNetwork(answer: Answer | undefined, offer: Offer): Seen[] {
  const [seen] = answer ? observed(answer) : [];
  if (!answer || !seen) return [];
  // Rails have CAIP-2 ids. The one that a short name stands for is that of the rail with the observed offer.
  const isObserved = ({ asset, atomic, pay_to }: Seen): boolean => asset === seen.asset && atomic === seen.atomic && pay_to === seen.pay_to;
  const network = offer.network.includes(":") ? offer.network : answer.rails.find(isObserved)?.network;
  const there = answer.rails.filter((rail) => rail.network === network && rail.pay_to);
  const alike = there.filter((rail) => (rail.method === "upto") === (offer.scheme === "upto"));
  return [alike, there].find((rails) => rails.length > 0) ?? [seen];
}

function judgeOffer(policy: Policy, answer: Answer, seen: Seen, elsewhere: boolean, offer: Offer): Refusal | undefined {
  const { asset, pay_to = "", atomic = "" } = seen;
  const isPayee = (address: string): boolean => sameAddress(address, offer.payTo);
  const allowed = (policy.allowRotatingPayee && seen.payee_rotates) || (policy.allowPaidPayees && answer.paid_payees.some(isPayee));
  if (!isPayee(pay_to) && !allowed) {
    return new Refusal("other_payee", `It asks to pay ${quote(offer.payTo)}, but Teppi was asked to pay ${pay_to}.`, answer);
  }
  const bothUSDC = [offer.asset, asset].every((token) => usdc.includes(foldAddress(token)));
  // On another network, even the same address may be a token with other decimals.
  if (elsewhere && !bothUSDC) {
    const says = `It asks for the token ${quote(offer.asset)} on the network ${quote(offer.network)}, where Teppi saw no offer.`;
    return new Refusal("bad_terms", says, answer);
  }
  if (!sameAddress(offer.asset, asset) && !bothUSDC) {
    return new Refusal("bad_terms", `It asks for the token ${quote(offer.asset)}, but Teppi was asked for ${asset}.`, answer);
  }
  const price = highestPrice(offer, answer);
  return price instanceof Refusal ? price : judgePrice(price, atomic, answer);
}

export function highestPrice(offer: Offer, answer?: Answer): bigint | Refusal {
  let highest: bigint | undefined;
  for (const text of offer.prices) {
    const price = atomicUnits(text);
    if (price === undefined) return new Refusal("bad_terms", `The price ${quote(text)} is not a whole number of atomic units.`, answer);
    if (highest === undefined || price > highest) highest = price;
  }
  return highest ?? new Refusal("bad_terms", "An offer has no price.", answer);
}

export function judgePrice(price: bigint, quoted: string, answer?: Answer): Refusal | undefined {
  const usual = atomicUnits(quoted);
  if (usual === undefined) {
    return new Refusal("bad_terms", `The price ${quote(quoted)} that Teppi was quoted is not a whole number of atomic units.`, answer);
  }
  if (price <= usual * priceFactor) return undefined;
  const says = `It asks for ${String(price)} atomic units, over ${String(priceFactor)} times the ${quoted} that Teppi was quoted.`;
  return new Refusal("high_price", says, answer);
}
