#!/usr/bin/env node
// Runs the teppi-check binary that npm installed for this platform, and ends as it does.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import process from "node:process";

// Ctrl-C reaches the binary as well as this process, and a second signal ends the binary before it can say where a payment's
// receipt is. So a signal is passed on only if the binary is still running after this long.
const SIGNAL_DELAY_MS = 500;
const COULD_NOT_RUN = 2;

/** @typedef {{ name: string, version: string, optionalDependencies?: Record<string, string> }} Manifest */

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  process.stderr.write(`teppi-check: ${message}\n`);
  process.exit(COULD_NOT_RUN);
}

function findBinary() {
  /** @type {unknown} */
  const manifest = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));
  const { name, version, optionalDependencies = {} } = /** @type {Manifest} */ (manifest);
  const platform = `${process.platform}-${process.arch}`;
  const holder = `${name}-${platform}`;
  if (!Object.hasOwn(optionalDependencies, holder)) {
    const platforms = Object.keys(optionalDependencies).map((other) => other.slice(name.length + 1));
    fail(`there is no package for ${platform}, only for ${platforms.join(", ")}. Build it from source: go install ./cmd/teppi-check`);
  }
  try {
    return createRequire(import.meta.url).resolve(`${holder}/teppi-check${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`${holder}, which holds the program, is not installed. Install its version ${version}, without --omit=optional.`);
  }
}

const binary = findBinary();
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => setTimeout(() => child.kill(signal), SIGNAL_DELAY_MS));
}
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`could not run ${binary}: ${error.message}`));
// A shell reports a death by a signal as 128 plus the signal's number.
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
