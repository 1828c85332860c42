// Runs transactions on litesvm, and keeps what it does not: past states, history and the messages seen.
import { isDeepStrictEqual } from "node:util";
import native from "litesvm/dist/internal.js";
import { isRecent, slotOf } from "./blocks.mjs";
import { fromBase58, isSigned, systemProgram, toBase58 } from "./wire.mjs";

const absent = { lamports: 0, data: Buffer.alloc(0), owner: systemProgram, executable: false };

// errorOf gives a failure in a node's JSON form. litesvm names its errors only in their debugging text.
function errorOf(failure) {
  const text = failure.toString();
  const [, index, name, code] = text.match(/err: InstructionError\((\d+), (\w+)(?:\((\d+)\))?/) ?? [];
  if (name) return { InstructionError: [Number(index), code ? { [name]: Number(code) } : name] };
  const [, kind, account, instruction] = text.match(/err: (\w+)(?: \{ account_index: (\d+)|\((\d+)\))?/);
  if (account) return { [kind]: { account_index: Number(account) } };
  return instruction ? { [kind]: Number(instruction) } : kind;
}

function outcomeOf(result) {
  const meta = result instanceof native.TransactionMetadata ? result : result.meta();
  const err = result instanceof native.FailedTransactionMetadata ? errorOf(result) : null;
  return { err, logs: meta.logs(), units: Number(meta.computeUnitsConsumed()) };
}

export class Ledger {
  // The transactions in blocks, by id, oldest first.
  landed = new Map();
  #heightOfMessage = new Map();
  // For each account that a transaction changed: its states, each with the height from which it held.
  #states = new Map();
  #svm = new native.LiteSvm();

  constructor(blocks) {
    this.blocks = blocks;
    // litesvm knows only its own newest blockhash, and tells repeats by their signature, so these checks are made here.
    this.#svm.setBlockhashCheck(false);
    this.#svm.setTransactionHistory(0n);
    this.#svm.setSigverify(false);
  }

  rent(size) {
    return Number(this.#svm.minimumBalanceForRentExemption(BigInt(size)));
  }

  // place writes an account with no transaction.
  place(address, account) {
    const { lamports, data, owner, executable } = account ?? absent;
    this.#svm.setAccount(fromBase58(address), new native.Account(BigInt(lamports), data, fromBase58(owner), executable, 0n));
  }

  #newest(address) {
    const found = this.#svm.getAccount(fromBase58(address));
    if (!found?.lamports()) return null;
    const data = Buffer.from(found.data());
    return { lamports: Number(found.lamports()), data, owner: toBase58(found.owner()), executable: found.executable() };
  }

  // account is null if there was none at that height.
  account(address, height) {
    const states = this.#states.get(address);
    return states ? states.findLast((state) => state.height <= height).account : this.#newest(address);
  }

  #refusal(tx, height) {
    if (!isRecent(tx.blockhash, height)) return "BlockhashNotFound";
    return this.#heightOfMessage.get(tx.message.toString("base64")) <= height ? "AlreadyProcessed" : null;
  }

  // simulate tries a transaction on the state at a height, whoever signed it.
  simulate(tx, height) {
    const err = this.#refusal(tx, height);
    if (err) return { err, logs: [], units: 0 };
    const changed = tx.keys.filter((key) => this.#states.get(key)?.at(-1).height > height);
    const rewind = (to) => changed.forEach((key) => this.place(key, this.account(key, to)));
    rewind(height);
    try {
      return outcomeOf(this.#svm.simulateVersionedTransaction(tx.bytes));
    } finally {
      rewind(Infinity);
    }
  }

  // send puts a transaction in a block of its own, even if it fails. One that can't be charged its fee is dropped.
  send(tx, time) {
    if (!isSigned(tx) || this.#refusal(tx, this.blocks.processed)) return;
    const height = this.blocks.processed + 1;
    this.#svm.warpToSlot(BigInt(slotOf(height)));
    const before = tx.keys.map((key) => this.#newest(key));
    const outcome = outcomeOf(this.#svm.sendVersionedTransaction(tx.bytes));
    const after = tx.keys.map((key) => this.#newest(key));
    if (isDeepStrictEqual(before, after)) return;

    for (const [i, key] of tx.keys.entries()) {
      if (isDeepStrictEqual(before[i], after[i])) continue;
      if (!this.#states.has(key)) this.#states.set(key, [{ height: -Infinity, account: before[i] }]);
      this.#states.get(key).push({ height, account: after[i] });
    }
    this.#heightOfMessage.set(tx.message.toString("base64"), height);
    this.landed.set(tx.id, { ...tx, ...outcome, height, slot: slotOf(height), before, after });
    this.blocks.advance(1, time);
  }
}
