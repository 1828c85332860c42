// Usage: node chat.mjs HOST_URL
//
// Talks to a host through the official OpenAI client, and checks its receipts
// and proofs with libraries that know nothing of it. The host must batch three
// receipts at once. Any disagreement throws.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { StandardMerkleTree } from "@openzeppelin/merkle-tree";
import canonicalize from "canonicalize";
import { calculateJwkThumbprint, compactVerify, createRemoteJWKSet, exportJWK } from "jose";
import OpenAI from "openai";

const host = new URL(process.argv[2]);
assert.equal(host.hostname, "127.0.0.1", "this script talks only to loopback");
const client = new OpenAI({ baseURL: new URL("/v1", host).href, apiKey: "unused", maxRetries: 0 });
const keys = createRemoteJWKSet(new URL("/.well-known/jwks.json", host));
const sha256 = (...parts) => `0x${parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex")}`;

async function ask({ messages, ...params }) {
  const salt = randomBytes(32);
  const { data, response } = await client.chat.completions
    .create({ model: "ignored", messages, ...params }, { headers: { "X-Assay-Salt": salt.toString("hex") } })
    .withResponse();
  const { body, jws } = JSON.parse(Buffer.from(response.headers.get("X-Assay-Receipt"), "base64url"));

  const { payload, protectedHeader, key } = await compactVerify(jws, keys, { algorithms: ["ES256"] });
  assert.deepEqual(protectedHeader, { alg: "ES256", kid: await calculateJwkThumbprint(await exportJWK(key)) });
  assert.equal(Buffer.from(payload).toString(), canonicalize(body));
  assert.equal(response.headers.get("X-Assay-Receipt-Hash"), sha256(payload));

  const { content, tool_calls } = data.choices[0].message;
  assert.equal(body.req.commit, sha256(salt, canonicalize({ messages, params: { max_tokens: 1024, ...params } })));
  assert.equal(body.res.commit, sha256(salt, content || canonicalize(tool_calls)));
  return { hash: sha256(payload), finish: body.res.finish };
}

async function anchored({ hash }) {
  for (;;) {
    const receipt = await (await fetch(new URL(`/v1/receipts/${hash}`, host))).json();
    if (receipt.status !== "pending") return receipt;
    await setTimeout(50);
  }
}

const user = (content) => [{ role: "user", content }];
const weather = { name: "weather", parameters: { type: "object", properties: { "😀": {}, "\ufb33": {}, city: { type: "string" } } } };
const answers = [
  await ask({ messages: user("Say OK") }),
  await ask({ messages: user("<é> & \u2028 😀 \u0000 \\"), temperature: 1e-7, seed: 1e21, stop: ["\n"], max_tokens: 5 }),
  await ask({ messages: user("Weather?"), tools: [{ type: "function", function: weather }] }),
];

const tree = StandardMerkleTree.of(answers.map((a) => [a.hash]), ["bytes32"]);
for (const [i, answer] of answers.entries()) {
  const { root, proof } = await anchored(answer);
  assert.equal(root, tree.root);
  assert.deepEqual(proof, tree.getProof(i));
}

await assert.rejects(client.chat.completions.create({ model: "ignored", messages: user("No salt") }), (error) => {
  assert.ok(error instanceof OpenAI.BadRequestError);
  return /X-Assay-Salt header is required/.test(error.message);
});

console.log(answers.map((a) => a.finish).join(" "));
