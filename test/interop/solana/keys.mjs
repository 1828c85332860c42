import { createHash } from "node:crypto";
import { createKeyPairSignerFromPrivateKeyBytes } from "@solana/kit";

// namedSigner derives a key from a name. Anyone can do the same, so it must never hold anything of worth.
export function namedSigner(name) {
  return createKeyPairSignerFromPrivateKeyBytes(createHash("sha256").update(`teppi sandbox: ${name}`).digest());
}
