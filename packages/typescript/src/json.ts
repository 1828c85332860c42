// JSON.parse keeps the last of two equal names and rounds large numbers, so what is judged is read from the text.

/** Splits the text of a valid JSON object or array at its own commas and colons. */
function split(text: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (let i = 0; i < text.length; i++) {
    const c = text[i];
    if (c === '"') {
      for (i++; text[i] !== '"'; i++) {
        if (text[i] === "\\") i++;
      }
    } else if (c === "{" || c === "[") {
      depth++;
      if (depth === 1) start = i + 1;
    } else if (c === "}" || c === "]") {
      depth--;
      if (depth === 0) parts.push(text.slice(start, i).trim());
    } else if (depth === 1 && (c === "," || c === ":")) {
      parts.push(text.slice(start, i).trim());
      start = i + 1;
    }
  }
  return parts.filter((part) => part !== "");
}

/** Returns the text of each item of a valid JSON value, or none if it is not an array. */
export function items(text: string): string[] {
  return text.trimStart().startsWith("[") ? split(text) : [];
}

/** Returns each name of a valid JSON value with the text of its value, or undefined if it is not an object. */
export function members(text: string): [name: string, value: string][] | undefined {
  if (!text.trimStart().startsWith("{")) return undefined;
  const parts = split(text);
  return parts.flatMap((part, i) => (i % 2 === 0 ? [[JSON.parse(part) as string, parts[i + 1] ?? ""]] : []));
}

/** Reports whether text is JSON. */
export function isJSON(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Reports whether a parsed value is a JSON object. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Returns the RFC 8785 form of a parsed value. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const names = Object.keys(value).sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`).join(",")}}`;
}
