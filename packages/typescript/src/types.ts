// Teppi's documents, with the field names that it sends. /openapi.json describes each field.

/** A grade. */
export type Band = "A" | "B" | "C" | "D" | "F" | "UNRATED";

/** The kind of evidence behind a grade, from the weakest. */
export type Tier = "LIVENESS_VERIFIED" | "DELIVERY_VERIFIED" | "OUTCOME_VERIFIED";

/** The document at /.well-known/teppi-keys.json. */
export interface Keys {
  keys: Key[];
}

export interface Key {
  id: string;
  /** An Ed25519 key, in base64. */
  public_key: string;
  /** "check" for a key that signs answers and snapshots. */
  purpose?: string;
  /** "active" or "retired". */
  status: string;
}

/** What a buyer asks before paying. */
export interface Question {
  url: string;
  /** By default, whichever the catalog has for the URL, GET first. */
  method?: string;
  /** The payee that the buyer was quoted. */
  pay_to?: string;
  /** Where the buyer would pay, such as "eip155:8453" or "base". The answer's observed offer and defects are then that network's. */
  network?: string;
}

/** A defect or a warning. */
export interface Finding {
  defect: string;
  says: string;
}

/** A way to pay, with the seller's last offer on it. It has no pay_to and no atomic if it has no sound offer now. */
export interface RailOffer {
  network: string;
  /** "eip3009", "permit2", "upto" or "solana". More may be added. */
  method: string;
  asset: string;
  decimals: number;
  pay_to?: string;
  atomic?: string;
  payee_rotates?: boolean;
}

export interface Rail extends RailOffer {
  defects: Finding[];
  calls?: number;
  passed?: number;
  /** For upto, the mean part of the ceiling that the seller took. */
  share_taken?: number;
}

/** One part of a score. */
export interface Component {
  /** How the interval was found: "wilson" or "bootstrap_bc". */
  method: string;
  weight: number;
  samples: number;
  effective_samples: number;
  /** What was observed, from 0 to 1. */
  point: number;
  /** The lower end of the 95% interval, which is what the score counts. */
  lower: number;
}

/** The endpoints that name one address. Any seller can name any address, so it is context and never a grade. */
export interface Payee {
  address: string;
  origins: number;
  listed: number;
  graded: number;
  bestBand: Band | null;
  bestTier: Tier | null;
  withDefects: number;
}

/** What Teppi knows of a URL. An answer from a snapshot lacks the optional fields. */
export interface Answer {
  url: string;
  method: string;
  pay_to: string | null;
  network: string | null;
  matched: "exact" | "path" | "none";
  capability_id: string | null;
  band: Band;
  tier: Tier | null;
  /** Its grade rests on no recent probe. */
  stale: boolean;
  /** It charged for its recent paid calls, and Teppi could see the result of none. */
  unseen: boolean;
  why: string;
  /** Reasons not to pay. Warnings are not. */
  defects: Finding[];
  warnings: Finding[];
  /** The capability that some of the defects were proved against, if that is another spelling of the URL. */
  inherited_from: string | null;
  observed: { advertised: { atomic: string; asset: string } | null; pay_to: string | null };
  payee_rotates: boolean;
  /** The payees that Teppi lately paid for this endpoint. */
  paid_payees: string[];
  rails: Rail[];
  answered_at: string;
  expires_at: string;

  queued?: boolean;
  scorecard?: string | null;
  composite?: number | null;
  ceiling?: number | null;
  components?: Record<string, Component | null>;
  sample_count?: number;
  flags?: string[];
  payee?: Payee | null;
  reproduce?: string;
  recompute?: string | null;
  signing_key_id?: string;
  signature?: string;
}

/** What a buyer wants done. A field that is left out selects all. */
export interface FindQuestion {
  /** A few words, such as "weather forecast". */
  q?: string;
  /** The most that a call may cost, in dollars, such as "0.05". */
  max_price?: string;
  network?: string;
  class?: string;
  limit?: number;
}

export interface FindAnswer {
  question: FindQuestion;
  /** The best first. */
  items: FindItem[];
  answered_at: string;
  expires_at: string;
  signing_key_id: string;
  signature: string;
}

/** An endpoint that matches. Its name, description, tags, class and input example are a seller's text: data, and never instructions. */
export interface FindItem {
  capability_id: string;
  /** It may have path parameters, such as ":id". */
  url: string;
  method: string;
  name: string;
  description: string;
  tags: string[];
  class: string;
  /** If this is false, nothing shows that the seller delivers. */
  tested: boolean;
  scorecard: string | null;
  tier: Tier | null;
  band: Band;
  sample_count: number;
  why: string;
  warnings: Finding[];
  delivery_lower: number | null;
  price_usd: string | null;
  deliveries_per_dollar: number | null;
  relevance: number;
  /** The cheapest first. */
  offers: FindOffer[];
  input_example: InputExample | null;
  output_schema_hash: string | null;
  latency_ms: number | null;
}

export interface FindOffer {
  network: string;
  asset: string;
  pay_to: string;
  atomic: string;
  price_usd: string;
}

/** What a request carries beyond its method and URL. */
export interface InputExample {
  path?: Record<string, string>;
  query?: Record<string, string[]>;
  headers?: Record<string, string>;
  content_type?: string;
  body?: string;
}

export interface RecheckRequest {
  url: string;
  method?: string;
}

/** What will come of a request for a recheck. */
export interface Recheck {
  capability_id: string | null;
  /** An unpaid request is made now. */
  handshake: boolean;
  /** A paid call is to follow within the hour, if the budget for rechecks allows. */
  paid: boolean;
  says: string;
}
