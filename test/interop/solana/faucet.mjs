// Hands out SOL and USDC by real transactions, so that they show in history.
import * as kit from "@solana/kit";
import { hashOf } from "./blocks.mjs";
import { namedSigner } from "./keys.mjs";
import { decimals, fromBase58, parse, systemProgram, tokenProgram } from "./wire.mjs";

const associatedProgram = "ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL";

const read = (address) => ({ address, role: kit.AccountRole.READONLY });
const write = (address) => ({ address, role: kit.AccountRole.WRITABLE });
const sign = (signer) => ({ address: signer.address, role: kit.AccountRole.READONLY_SIGNER, signer });
const u64 = (amount) => kit.getU64Encoder().encode(BigInt(amount));
const instruction = (programAddress, accounts, data) => ({ programAddress, accounts, data: Uint8Array.from(data) });

// openFaucet places USDC's mint on the ledger. Each method that sends returns the id of its transaction.
export async function openFaucet({ ledger, mint, now }) {
  const faucet = await namedSigner("faucet");
  ledger.place(faucet.address, { lamports: 1e15, data: Buffer.alloc(0), owner: systemProgram, executable: false });
  const data = Buffer.alloc(82);
  data.set([1, 0, 0, 0, ...fromBase58(faucet.address)]); // the mint's authority
  data.set([decimals, 1], 44); // the 1 says that it is initialized
  ledger.place(mint, { lamports: ledger.rent(data.length), data, owner: tokenProgram, executable: false });

  async function tokenAccount(owner) {
    const seeds = [owner, tokenProgram, mint].map(fromBase58);
    const [address] = await kit.getProgramDerivedAddress({ programAddress: associatedProgram, seeds });
    return address;
  }

  // Transactions take turns, so that no two share a blockhash and are taken for one.
  let last = Promise.resolve();
  function send(...instructions) {
    const sent = last.then(async () => {
      const message = kit.pipe(
        kit.createTransactionMessage({ version: 0 }),
        (m) => kit.setTransactionMessageFeePayerSigner(faucet, m),
        (m) => kit.setTransactionMessageLifetimeUsingBlockhash({ blockhash: hashOf(ledger.blocks.processed) }, m),
        (m) => kit.appendTransactionMessageInstructions(instructions, m),
      );
      const tx = parse(Buffer.from(kit.getTransactionEncoder().encode(await kit.signTransactionMessageWithSigners(message))));
      ledger.send(tx, now());
      if (!ledger.landed.has(tx.id)) throw new Error("the faucet's transaction was dropped");
      return tx.id;
    });
    last = sent.catch(() => {});
    return sent;
  }

  function succeeded(id) {
    const { err } = ledger.landed.get(id);
    if (err) throw new Error(`the faucet's transaction failed: ${JSON.stringify(err)}`);
    return id;
  }

  return {
    tokenAccount,

    async airdrop(owner, lamports) {
      return succeeded(await send(instruction(systemProgram, [write(faucet.address), write(owner)], [2, 0, 0, 0, ...u64(lamports)])));
    },

    // mint opens the owner's token account if need be. An amount of zero does only that.
    async mint(owner, amount) {
      const account = write(await tokenAccount(owner));
      const opening = [write(faucet.address), account, ...[owner, mint, systemProgram, tokenProgram].map(read)];
      const minting = instruction(tokenProgram, [write(mint), account, sign(faucet)], [7, ...u64(amount)]);
      return succeeded(await send(instruction(associatedProgram, opening, [1]), ...(BigInt(amount) ? [minting] : [])));
    },

    // transfer lands even if it fails.
    async transfer(name, to, amount) {
      const from = await namedSigner(name);
      const accounts = [write(await tokenAccount(from.address)), read(mint), write(await tokenAccount(to)), sign(from)];
      return send(instruction(tokenProgram, accounts, [12, ...u64(amount), decimals]));
    },
  };
}
