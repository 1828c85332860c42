// Finds a request among a snapshot's capabilities, by the rules that Teppi's API page gives.
import { normalize } from "./address.js";
import { quote, UntrustedError } from "./errors.js";
import type { Band, Question, RailOffer, Tier } from "./types.js";

// Both run from the best match to the worst.
const methods = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const statuses = ["", "paused", "delisted", "retired"];

/** One endpoint's advice in a snapshot. Empty and false fields are left out. */
export interface Capability {
  id: string;
  method: string;
  url: string;
  status?: string;
  band: Band;
  tier?: Tier;
  stale?: boolean;
  unseen?: boolean;
  passed?: boolean;
  defects?: string[];
  defects_elsewhere?: string[];
  warnings?: string[];
  paid_payees?: string[];
  rails?: (RailOffer & { defects?: string[] })[];
}

/** A request in normal form. An empty method is any. */
export interface Lookup {
  method: string;
  route: string;
  query: string;
}

export function lookupOf(question: Question): Lookup {
  const method = (question.method ?? "").trim().toUpperCase();
  if (method === "HEAD") return lookupOf({ ...question, method: "GET" });
  if (method && !methods.includes(method)) throw new UntrustedError(`method ${quote(method, 20)} is not one of ${methods.join(", ")}`);
  const { route, query } = normalize(question.url);
  return { method, route, query };
}

/** Returns the same request with the other scheme, and with or without a slash at the end of its path. */
export function otherSpellings(lookup: Lookup): Lookup[] {
  const secure = lookup.route.startsWith("https:");
  const rest = lookup.route.slice(lookup.route.indexOf("://") + 3);
  const bare = rest.replace(/\/+$/, "");
  const paths = [rest, bare, `${bare}/`].filter((path) => path.includes("/"));
  const routes = new Set((secure ? ["https", "http"] : ["http", "https"]).flatMap((scheme) => paths.map((path) => `${scheme}://${path}`)));
  return [...routes].slice(1).map((route) => ({ ...lookup, route }));
}

const routeOf = (capability: Capability): string => capability.url.replace(/\?.*/, "");

function covers(template: string, route: string): boolean {
  const ours = template.split("/");
  const theirs = route.split("/");
  return ours.length === theirs.length && ours.every((part, i) => part === theirs[i] || (theirs[i] && /^:[A-Za-z_][\w-]*$/.test(part)));
}

/** Of two ranks, the better one sorts first. */
function rank(lookup: Lookup, capability: Capability): string {
  const { id, url, method, status = "" } = capability;
  const route = routeOf(capability);
  const parameters = route === lookup.route ? 0 : route.split("/:").length;
  const gone = status === "retired" || status === "delisted";
  const inexact = url !== lookup.route + lookup.query;
  return [inexact, gone, methods.indexOf(method), String(parameters).padStart(4), statuses.indexOf(status), id].join();
}

/** Holds capabilities by their URL without its query or, for a template, by what comes before its first parameter. */
export class Index {
  readonly #routes = new Map<string, Capability[]>();
  readonly #templates = new Map<string, Capability[]>();

  constructor(capabilities: Capability[]) {
    for (const capability of capabilities) {
      const [key = "", ...parameters] = routeOf(capability).split("/:");
      const table = parameters.length > 0 ? this.#templates : this.#routes;
      const same = table.get(key) ?? [];
      same.push(capability);
      table.set(key, same);
    }
  }

  match(lookup: Lookup): Capability | undefined {
    const { method, route } = lookup;
    let candidates = this.#routes.get(route) ?? [];
    for (let i = route.indexOf("/", "https://".length); i >= 0; i = route.indexOf("/", i + 1)) {
      const templates = this.#templates.get(route.slice(0, i));
      if (templates) candidates = candidates.concat(templates.filter((template) => covers(routeOf(template), route)));
    }
    let best: Capability | undefined;
    for (const candidate of candidates) {
      if ((!method || method === candidate.method) && (!best || rank(lookup, candidate) < rank(lookup, best))) best = candidate;
    }
    return best;
  }
}
