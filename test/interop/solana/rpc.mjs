// The methods of a Solana node's JSON-RPC, answered from a ledger.
import { hashOf, heightOf, isRecent, maxAge, slotOf } from "./blocks.mjs";
import { decimals, fromBase58, holding, isSigned, memoOf, parse, tokenProgram } from "./wire.mjs";

const slotsInEpoch = 432_000;
// Without a search of history, a node knows the statuses of this many blocks.
const statusCacheDepth = 300;
const maxTransactionSize = 1232;

export class RPCError extends Error {
  constructor(code, message, data) {
    super(message);
    Object.assign(this, { code, data });
  }
}

function demand(condition, message) {
  if (!condition) throw new RPCError(-32602, message);
}

function sized(text, size) {
  demand(typeof text === "string" && /^[1-9A-HJ-NP-Za-km-z]+$/.test(text), "Invalid param: Invalid");
  demand(fromBase58(text).length === size, "Invalid param: WrongSize");
  return text;
}

function decode(text, encoding = "base58") {
  try {
    const bytes = encoding === "base64" ? Buffer.from(text, "base64") : fromBase58(text);
    demand(bytes.length <= maxTransactionSize, `too large: ${bytes.length} bytes (max: ${maxTransactionSize} bytes)`);
    return parse(bytes);
  } catch (error) {
    throw new RPCError(-32602, `failed to deserialize VersionedTransaction: ${error.message}`);
  }
}

function demandSignatures(tx) {
  if (!isSigned(tx)) throw new RPCError(-32003, "Transaction signature verification failure");
}

const demandBase64 = (encoding) => demand(encoding === "base64", "This stand-in for a node answers only in the base64 encoding");
const statusOf = (err) => (err ? { Err: err } : { Ok: null });
const lamportsOf = (accounts) => accounts.map((account) => account?.lamports ?? 0);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const latestAt = (height) => ({ blockhash: hashOf(height), lastValidBlockHeight: height + maxAge });

function tokenAmount(amount) {
  const uiAmount = Number(amount) / 10 ** decimals;
  return { amount: String(amount), decimals, uiAmount, uiAmountString: String(uiAmount) };
}

function tokenBalances(accounts) {
  return accounts.map(holding).flatMap((held, accountIndex) => {
    if (!held) return [];
    return { accountIndex, mint: held.mint, owner: held.owner, programId: tokenProgram, uiTokenAmount: tokenAmount(held.amount) };
  });
}

function simulation({ err, logs, units }, replacementBlockhash = null) {
  return { err, logs, accounts: null, unitsConsumed: units, returnData: null, innerInstructions: null, replacementBlockhash };
}

function describe(err) {
  if (err === "BlockhashNotFound") return "Blockhash not found";
  if (err === "AlreadyProcessed") return "This transaction has already been processed";
  if (err === "AccountNotFound") return "Attempt to debit an account but found no record of a prior credit.";
  const [index, cause] = err.InstructionError ?? [];
  if (cause?.Custom === undefined) return JSON.stringify(err);
  return `Error processing Instruction ${index}: custom program error: 0x${cause.Custom.toString(16)}`;
}

// rpcMethods answers as a node that is faults.lag blocks behind, and has no history before the slot faults.prunedBefore.
export function rpcMethods({ ledger, genesisHash, now }, faults) {
  const { blocks } = ledger;
  const tip = (commitment) => Math.max(0, blocks[commitment] - faults.lag);
  const firstSlot = () => Math.max(slotOf(0), faults.prunedBefore + (heightOf(faults.prunedBefore) === undefined ? 1 : 0));
  const isKept = (tx, height) => tx !== undefined && tx.height <= height && tx.slot >= firstSlot();
  const levelOf = ({ height }) => ["finalized", "confirmed", "processed"].find((commitment) => height <= tip(commitment));

  function heightFor(config) {
    const commitment = config?.commitment ?? "finalized";
    demand(["processed", "confirmed", "finalized"].includes(commitment), `Invalid params: unknown variant \`${commitment}\`.`);
    const contextSlot = slotOf(tip(commitment));
    if (contextSlot < config?.minContextSlot) throw new RPCError(-32016, "Minimum context slot has not been reached", { contextSlot });
    return tip(commitment);
  }

  function historyHeightFor(config) {
    demand(config?.commitment !== "processed", "Method does not support commitment below `confirmed`");
    return heightFor(config);
  }

  function inContext(config, read) {
    const height = heightFor(config);
    return { context: { apiVersion: "3.0.0", slot: slotOf(height) }, value: read(height) };
  }

  function accountInfo(address, height, config) {
    const account = ledger.account(sized(address, 32), height);
    demandBase64(config?.encoding);
    if (!account) return null;
    const { offset, length } = config.dataSlice ?? { offset: 0, length: account.data.length };
    const data = [account.data.subarray(offset, offset + length).toString("base64"), "base64"];
    return { ...account, data, rentEpoch: "never", space: account.data.length };
  }

  return {
    getGenesisHash: () => genesisHash,
    getSlot: (config) => slotOf(heightFor(config)),
    getBlockHeight: heightFor,
    getFirstAvailableBlock: firstSlot,
    getLatestBlockhash: (config) => inContext(config, latestAt),
    isBlockhashValid: (blockhash, config) => inContext(config, (height) => isRecent(sized(blockhash, 32), height)),
    getBalance: (address, config) => inContext(config, (height) => ledger.account(sized(address, 32), height)?.lamports ?? 0),
    getAccountInfo: (address, config) => inContext(config, (height) => accountInfo(address, height, config)),

    getMinimumBalanceForRentExemption(size) {
      demand(Number.isInteger(size) && size >= 0, "Invalid params: expected usize.");
      return ledger.rent(size);
    },

    getEpochInfo(config) {
      const blockHeight = heightFor(config);
      const absoluteSlot = slotOf(blockHeight);
      const [epoch, slotIndex] = [Math.floor(absoluteSlot / slotsInEpoch), absoluteSlot % slotsInEpoch];
      return { absoluteSlot, blockHeight, epoch, slotIndex, slotsInEpoch, transactionCount: ledger.landed.size };
    },

    getBlockTime(slot) {
      demand(Number.isInteger(slot), "Invalid params: expected u64.");
      if (slot > slotOf(tip("processed"))) throw new RPCError(-32004, `Block not available for slot ${slot}`);
      if (slot < firstSlot()) {
        throw new RPCError(-32001, `Block ${slot} cleaned up, does not exist on node. First available block: ${firstSlot()}`);
      }
      if (heightOf(slot) === undefined) {
        throw new RPCError(-32007, `Slot ${slot} was skipped, or missing due to ledger jump to recent snapshot`);
      }
      return blocks.timeOf(heightOf(slot));
    },

    getMultipleAccounts(addresses, config) {
      demand(addresses?.length <= 100, "Too many inputs provided; max 100");
      return inContext(config, (height) => addresses.map((address) => accountInfo(address, height, { encoding: "base64", ...config })));
    },

    getTokenAccountBalance: (address, config) =>
      inContext(config, (height) => {
        const account = ledger.account(sized(address, 32), height);
        demand(account, "Invalid param: could not find account");
        demand(holding(account), "Invalid param: not a Token account");
        return tokenAmount(holding(account).amount);
      }),

    simulateTransaction(text, config) {
      const tx = decode(text, config?.encoding);
      demand(!(config?.sigVerify && config.replaceRecentBlockhash), "sigVerify may not be used with replaceRecentBlockhash");
      if (config?.sigVerify) demandSignatures(tx);
      return inContext(config, (height) => {
        const replacement = config?.replaceRecentBlockhash ? latestAt(height) : null;
        return simulation(ledger.simulate({ ...tx, ...replacement }, height), replacement);
      });
    },

    // Without preflight, a node gives the id even of a transaction that will never land.
    sendTransaction(text, config) {
      const tx = decode(text, config?.encoding);
      if (!config?.skipPreflight) {
        const height = heightFor({ commitment: config?.preflightCommitment, minContextSlot: config?.minContextSlot });
        demandSignatures(tx);
        const tried = ledger.simulate(tx, height);
        if (tried.err) throw new RPCError(-32002, `Transaction simulation failed: ${describe(tried.err)}`, simulation(tried));
      }
      ledger.send(tx, now());
      return tx.id;
    },

    getSignatureStatuses(ids, config) {
      demand(ids?.length <= 256, "Too many inputs provided; max 256");
      return inContext({ commitment: "processed" }, (height) =>
        ids.map((id) => {
          const tx = ledger.landed.get(sized(id, 64));
          if (!isKept(tx, height) || (height - tx.height > statusCacheDepth && !config?.searchTransactionHistory)) return null;
          const confirmationStatus = levelOf(tx);
          const confirmations = confirmationStatus === "finalized" ? null : height - tx.height;
          return { slot: tx.slot, confirmations, err: tx.err, status: statusOf(tx.err), confirmationStatus };
        }),
      );
    },

    getSignaturesForAddress(address, config) {
      sized(address, 32);
      const limit = config?.limit ?? 1000;
      demand(limit >= 1 && limit <= 1000, "Invalid limit; max 1000");
      const height = historyHeightFor(config);
      const [before, until] = [config?.before, config?.until].map((id) => id && ledger.landed.get(sized(id, 64)));
      if (config?.before && !isKept(before, height)) return [];
      const between = (tx) => tx.height < (before?.height ?? Infinity) && tx.height > (until?.height ?? -1);
      const found = [...ledger.landed.values()].filter((tx) => isKept(tx, height) && between(tx) && tx.keys.includes(address));
      return found
        .reverse()
        .slice(0, limit)
        .map((tx) => ({
          signature: tx.id,
          slot: tx.slot,
          err: tx.err,
          memo: memoOf(tx),
          blockTime: blocks.timeOf(tx.height),
          confirmationStatus: levelOf(tx),
        }));
    },

    getTransaction(id, config) {
      const tx = ledger.landed.get(sized(id, 64));
      demandBase64(config?.encoding);
      if (!isKept(tx, historyHeightFor(config))) return null;
      const knowsVersions = Number.isInteger(config.maxSupportedTransactionVersion);
      if (tx.version !== "legacy" && !knowsVersions) {
        const advice = 'Please try the request again with the following configuration parameter: "maxSupportedTransactionVersion": 0';
        throw new RPCError(-32015, `Transaction version (0) is not supported by the requesting client. ${advice}`);
      }
      const [preBalances, postBalances] = [lamportsOf(tx.before), lamportsOf(tx.after)];
      return {
        slot: tx.slot,
        blockTime: blocks.timeOf(tx.height),
        version: knowsVersions ? tx.version : undefined,
        transaction: [tx.bytes.toString("base64"), "base64"],
        meta: {
          err: tx.err,
          status: statusOf(tx.err),
          fee: sum(preBalances.map((lamports, i) => lamports - postBalances[i])),
          preBalances,
          postBalances,
          preTokenBalances: tokenBalances(tx.before),
          postTokenBalances: tokenBalances(tx.after),
          innerInstructions: [],
          loadedAddresses: { readonly: [], writable: [] },
          logMessages: tx.logs,
          rewards: [],
          computeUnitsConsumed: tx.units,
        },
      };
    },
  };
}
