// Gives equivalent URLs one spelling, as Teppi does for a capability's id.
import { quote, UntrustedError } from "./errors.js";

const maxURLBytes = 2048;
const defaultPort: Partial<Record<string, number>> = { http: 80, https: 443 };
const parts = /^(https?):\/\/(\[[^\]/]*\]|[^/:@\\]+)(?::([0-9]*))?(\/.*)?$/is;
/** Most URLs are plainly in normal form, and normalising takes longer than all the rest of a check. */
const plainlyNormal = /^https?:\/\/[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::[1-9][0-9]{3}|:[1-5][0-9]{4})?(?:\/(?!\.)[\w.-]*)+$/;
/** An escape, or a character that may not stand bare in a URL. */
const escapable = /%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?]/gu;

function uniformEscapes(text: string): string {
  return text.replace(escapable, (found) => {
    if (found.length !== 3) return Buffer.from(found).toString("hex").toUpperCase().replace(/../g, "%$&");
    const character = String.fromCharCode(parseInt(found.slice(1), 16));
    return /[A-Za-z0-9\-._~]/.test(character) ? character : found.toUpperCase();
  });
}

function normalHost(host: string): string | undefined {
  const bare = host.replace(/\.$/, "").toLowerCase();
  if (/^[a-z0-9_-]+(\.[a-z0-9_-]+)*$/.test(bare)) return bare;
  const ascii = URL.canParse(`http://${bare}`) ? new URL(`http://${bare}`).hostname : "";
  return /^(\[.*\]|[a-z0-9_-]+(\.[a-z0-9_-]+)*)$/.test(ascii) ? ascii : undefined;
}

function normalPath(path: string): string {
  const kept: string[] = [];
  const segments = uniformEscapes(path).split("/").slice(1);
  segments.forEach((segment, i) => {
    if (segment === "..") kept.pop();
    if (segment !== "." && segment !== "..") kept.push(segment.replace(/^%7B([A-Za-z_][\w-]*)%7D$/, ":$1"));
    else if (i === segments.length - 1) kept.push("");
  });
  return `/${kept.join("/")}`;
}

function normalQuery(query: string): string {
  const pairs = uniformEscapes(query).split("&").filter(Boolean);
  const name = (pair: string): string => pair.replace(/=.*/, "");
  pairs.sort((a, b) => Number(name(a) > name(b)) - Number(name(a) < name(b)));
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/** Returns a URL's normal form in two parts: the route, and the query with its "?". */
export function normalize(url: string): { route: string; query: string } {
  if (url.length <= maxURLBytes && plainlyNormal.test(url)) return { route: url, query: "" };
  const [, bare = "", query = ""] = /^([^?#]*)(?:\?([^#]*))?/.exec(url.trim()) ?? [];
  const [, written = "", name = "", digits, path = "/"] = parts.exec(bare) ?? [];
  const scheme = written.toLowerCase();
  const host = normalHost(name);
  const port = digits ? Number(digits) : defaultPort[scheme];
  const route = `${scheme}://${host ?? ""}${port === defaultPort[scheme] ? "" : `:${String(port)}`}${normalPath(path)}`;
  // The instance would refuse the question, which is the same error.
  if (!host || !port || port > 65535 || /\p{Cc}|%(?![0-9a-f]{2})/iu.test(path) || route.length > maxURLBytes) {
    throw new UntrustedError(`${quote(bare, 200)} is not an http or https URL of at most ${maxURLBytes} bytes, with no user name`);
  }
  return { route, query: normalQuery(query) };
}
