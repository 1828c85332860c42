// A model of a cluster's blocks. Nothing is kept for an empty block, so a year of them costs as little as one.
import { createHash } from "node:crypto";
import { getBase58Decoder, getBase58Encoder } from "@solana/kit";

// A transaction is accepted while its blockhash is at most this many blocks old.
export const maxAge = 150;
const finalityDepth = 32;
const firstHeight = 1000;
const firstSlot = 5_000_000;

// Slots run far ahead of heights, and one in every 21 has no block.
export const slotOf = (height) => firstSlot + height + Math.floor(height / 20);

// heightOf is undefined for a slot that was skipped.
export function heightOf(slot) {
  const height = slot - firstSlot - Math.floor((slot - firstSlot) / 21);
  return slotOf(height) === slot ? height : undefined;
}

// A blockhash ends in its height, so it needs no table.
export function hashOf(height) {
  const bytes = createHash("sha256").update(`block ${height}`).digest();
  bytes.writeUIntBE(height, 26, 6);
  return getBase58Decoder().decode(bytes);
}

// isRecent reports whether the block after this height could hold a transaction with the blockhash.
export function isRecent(blockhash, height) {
  const made = Buffer.from(getBase58Encoder().encode(blockhash)).readUIntBE(26, 6);
  return hashOf(made) === blockhash && made <= height && height - made <= maxAge;
}

export class Blocks {
  // The newest height at each commitment.
  processed = firstHeight;
  confirmed = firstHeight;
  finalized = firstHeight - finalityDepth;
  // While held, new blocks are processed and get no further.
  held = false;
  // Each run of blocks: its last height, and that block's time in milliseconds.
  #runs;

  constructor(time) {
    this.#runs = [{ height: firstHeight, time }];
  }

  // advance makes blocks, the last at the given time. Time never goes back.
  advance(count, time) {
    if (count > 0) {
      this.processed += count;
      this.#runs.push({ height: this.processed, time: Math.max(time, this.#runs.at(-1).time) });
    }
    if (!this.held) {
      this.confirmed = this.processed;
      this.finalized = Math.max(this.finalized, this.confirmed - finalityDepth);
    }
  }

  finalize() {
    this.finalized = this.confirmed;
  }

  // timeOf is in seconds. The blocks of a run are spread evenly since the run before.
  timeOf(height) {
    const index = this.#runs.findIndex((run) => run.height >= height);
    const [before, run] = [this.#runs[index - 1], this.#runs[index]];
    const early = before ? ((run.time - before.time) * (run.height - height)) / (run.height - before.height) : 0;
    return Math.floor((run.time - early) / 1000);
  }
}
