// Verifies a snapshot file, and answers from it what /v1/check said when it was issued.
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { UntrustedError } from "./errors.js";
import { type Instance, parse } from "./instance.js";
import { type Capability, Index, type Lookup, lookupOf, otherSpellings } from "./match.js";
import type { Answer, Finding, Question } from "./types.js";

export const maxSnapshotBytes = 256 << 20;

interface Content {
  issued_at: string;
  expires_at: string;
  networks: Record<string, string> | null;
  says: Record<string, string> | null;
  capabilities: Capability[] | null;
}

const unknown: Capability = { id: "", method: "GET", url: "", band: "UNRATED" };

/** The defects that paid calls prove, the gravest last. */
const proved = ["not_delivering", "kept_money"];

/** Keeps the gravest defect last. */
function union(codes: string[]): string[] {
  return codes.length < 2 ? codes : [...new Set(codes)].sort((a, b) => proved.indexOf(a) - proved.indexOf(b));
}

function defectsOn(capability: Capability, network: string): string[] {
  if (!network) return capability.defects ?? [];
  const there = capability.rails?.filter((rail) => rail.network === network) ?? [];
  if (there.length === 0) return capability.defects_elsewhere ?? [];
  const offered = there.filter((rail) => rail.pay_to);
  return union((offered.length > 0 ? offered : there).flatMap((rail) => rail.defects ?? []));
}

function why(capability: Capability): string {
  if (capability === unknown) return "The snapshot has no record of this URL.";
  return capability.band === "UNRATED" ? "It has no grade." : `Its grade is ${capability.band}.`;
}

export class Snapshot {
  readonly issuedAt: string;
  readonly expiresAt: string;
  readonly #networks: Map<string, string>;
  readonly #says: Map<string, string>;
  readonly #index: Index;

  private constructor(
    content: Content,
    readonly file: Uint8Array,
    readonly etag: string | null,
  ) {
    this.issuedAt = content.issued_at;
    this.expiresAt = content.expires_at;
    this.#networks = new Map(Object.entries(content.networks ?? {}));
    this.#says = new Map(Object.entries(content.says ?? {}));
    this.#index = new Index(content.capabilities ?? []);
  }

  /** Throws unless a key in force has signed the file, and it has not expired. */
  static async open(instance: Instance, file: Uint8Array, etag: string | null): Promise<Snapshot> {
    const content = await promisify(gunzip)(file, { maxOutputLength: maxSnapshotBytes }).catch((cause: unknown) => {
      throw new UntrustedError(`it is not a snapshot file: ${String(cause)}`, { cause });
    });
    const body = content.subarray(content.indexOf("\n") + 1);
    await instance.verifyBytes(parse(content.subarray(0, content.length - body.length)), body);
    const document = parse(body);
    instance.requireCurrent(document, "teppi.snapshot.v1");
    return new Snapshot(document as unknown as Content, file, etag);
  }

  answer(question: Question): Answer {
    const lookup = lookupOf(question);
    const network = this.#networks.get(question.network ?? "") ?? question.network ?? "";
    const found = this.#index.match(lookup) ?? unknown;
    // Object.assign is several times as fast here as a spread that another field follows.
    const rails = (found.rails ?? []).map((rail) => Object.assign({}, rail, { defects: this.#findings(rail.defects) }));
    const offer = rails.find((rail) => rail.pay_to && (!network || rail.network === network));
    const own = defectsOn(found, network);
    const inherited = found.passed ? undefined : this.#inherit(lookup, network, found);
    const defects = this.#findings(inherited ? union([...own, ...inherited.codes]) : own);
    const exact = found.url === lookup.route + lookup.query;
    return {
      url: question.url,
      method: question.method?.trim().toUpperCase() || found.method,
      pay_to: question.pay_to || null,
      network: question.network || null,
      matched: found === unknown ? "none" : exact ? "exact" : "path",
      capability_id: found.id || null,
      band: found.band,
      tier: found.tier ?? null,
      stale: found.stale ?? false,
      unseen: found.unseen ?? false,
      why: defects.at(-1)?.says ?? why(found),
      defects,
      warnings: this.#findings(found.warnings),
      inherited_from: inherited && defects.length > own.length ? inherited.id : null,
      observed: { advertised: offer ? { atomic: offer.atomic ?? "", asset: offer.asset } : null, pay_to: offer?.pay_to ?? null },
      payee_rotates: offer?.payee_rotates ?? false,
      paid_payees: [...(found.paid_payees ?? [])],
      rails,
      answered_at: this.issuedAt,
      expires_at: this.expiresAt,
    };
  }

  /** Returns the defects that paid calls proved against another spelling of the URL. */
  #inherit(lookup: Lookup, network: string, own: Capability): { id: string; codes: string[] } | undefined {
    for (const spelled of otherSpellings(lookup)) {
      const other = this.#index.match(spelled) ?? unknown;
      const codes = defectsOn(other, network).filter((code) => proved.includes(code));
      if (other !== own && codes.length > 0) return { id: other.id, codes };
    }
    return undefined;
  }

  #findings(codes: string[] = []): Finding[] {
    return codes.map((defect) => ({ defect, says: this.#says.get(defect) ?? "" }));
  }
}
