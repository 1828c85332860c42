// Usage: node manifests.js DIR PLATFORM...
//
// Writes the package.json of the wrapper into DIR/wrapper, and that of each platform's package into DIR/PLATFORM.
// A platform is written as Go does, such as linux/amd64.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";

/** @type {Record<string, string>} */
const NODE_NAMES = { windows: "win32", amd64: "x64" };

const [dir, ...platforms] = process.argv.slice(2);
if (!dir) {
  throw new Error("usage: node manifests.js DIR PLATFORM...");
}
/** @type {unknown} */
const template = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));
const wrapper = /** @type {{ name: string, version: string, license: string }} */ (template);

/**
 * @param {string} folder
 * @param {object} manifest
 */
function write(folder, manifest) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}

/** @type {Record<string, string>} */
const optionalDependencies = {};
for (const platform of platforms) {
  const [os = "", cpu = ""] = platform.split("/").map((part) => NODE_NAMES[part] ?? part);
  const name = `${wrapper.name}-${os}-${cpu}`;
  optionalDependencies[name] = wrapper.version;
  write(join(dir, platform), {
    name,
    version: wrapper.version,
    description: `The ${os}-${cpu} binary of ${wrapper.name}`,
    license: `${wrapper.license} AND LGPL-3.0-or-later`,
    os: [os],
    cpu: [cpu],
    // Yarn would otherwise keep the binary in a zip file, where it can't be run.
    preferUnplugged: true,
  });
}
write(join(dir, "wrapper"), { ...wrapper, optionalDependencies });
