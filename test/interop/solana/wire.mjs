// Reads transactions and token accounts from their bytes.
import { createPublicKey, verify } from "node:crypto";
import { getBase58Decoder, getBase58Encoder, getCompiledTransactionMessageDecoder, getTransactionDecoder } from "@solana/kit";

export const systemProgram = "11111111111111111111111111111111";
export const tokenProgram = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
export const decimals = 6;
const memoProgram = "MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr";

export const toBase58 = (bytes) => getBase58Decoder().decode(bytes);
export const fromBase58 = (text) => Buffer.from(getBase58Encoder().encode(text));

export function parse(bytes) {
  const { messageBytes, signatures } = getTransactionDecoder().decode(bytes);
  const { version, staticAccounts: keys, lifetimeToken, instructions } = getCompiledTransactionMessageDecoder().decode(messageBytes);
  return {
    bytes,
    version,
    keys,
    signatures,
    id: toBase58(signatures[keys[0]] ?? new Uint8Array(64)),
    message: Buffer.from(messageBytes),
    blockhash: lifetimeToken,
    instructions: instructions.map(({ programAddressIndex, accountIndices = [], data = [] }) => ({
      program: keys[programAddressIndex],
      accounts: accountIndices,
      data: Buffer.from(data),
    })),
  };
}

export function isSigned({ signatures, message }) {
  return Object.entries(signatures).every(([signer, signature]) => {
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: fromBase58(signer).toString("base64url") } });
    return signature !== null && verify(null, message, key, signature);
  });
}

// memoOf gives a transaction's memos as a node lists them, each after its length.
export function memoOf({ instructions }) {
  const memos = instructions.filter(({ program }) => program === memoProgram);
  return memos.map(({ data }) => `[${data.length}] ${data}`).join("; ") || null;
}

// holding is undefined for anything but a token account.
export function holding(account) {
  if (account?.owner !== tokenProgram || account.data.length !== 165) return undefined;
  const { data } = account;
  return { mint: toBase58(data.subarray(0, 32)), owner: toBase58(data.subarray(32, 64)), amount: data.readBigUInt64LE(64) };
}

// The Token program's instructions that move tokens, by their first byte: where each lists its source and destination.
const movements = { 3: { from: 0, to: 1 }, 7: { to: 1 }, 12: { from: 0, to: 2 }, 14: { to: 1 } };

// transfersOf lists what a landed transaction moved, between owners.
export function transfersOf({ instructions, before, after, err }) {
  const moving = instructions.filter(({ program, data }) => !err && program === tokenProgram && data[0] in movements);
  return moving.map(({ accounts, data }) => {
    const owner = (place) => (holding(before[accounts[place]]) ?? holding(after[accounts[place]]))?.owner ?? "";
    const { from, to } = movements[data[0]];
    return { from: owner(from), to: owner(to), amount: String(data.readBigUInt64LE(1)) };
  });
}
