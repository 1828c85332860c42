// Usage: node verify.mjs ORIGIN < document.json
//
// Checks the signature of a card, withdrawal, notice or check answer against the
// keys that ORIGIN lists, with none of Teppi's code. It prints "verified",
// "altered" or "unverified" (the key is not listed), and exits 0 only for the first.
import { createPublicKey, verify } from "node:crypto";
import { json } from "node:stream/consumers";
import canonicalize from "canonicalize";

const { keys } = await (await fetch(`${process.argv[2]}/.well-known/teppi-keys.json`)).json();
const { signature = "", ...signed } = await json(process.stdin);

function verdict() {
  const purpose = signed.schema === "teppi.check.v1" ? "check" : undefined;
  const listed = keys.find((key) => key.id === signed.signing_key_id && key.purpose === purpose);
  if (!listed) return "unverified";
  const x = Buffer.from(listed.public_key, "base64").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  const [algorithm, encoded = ""] = signature.split(":");
  const sound = algorithm === "ed25519" && verify(null, Buffer.from(canonicalize(signed)), key, Buffer.from(encoded, "base64"));
  return sound ? "verified" : "altered";
}

const result = verdict();
console.log(result);
process.exitCode = result === "verified" ? 0 : 1;
