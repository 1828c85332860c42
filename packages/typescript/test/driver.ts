// Lets the tests in test/clients use the installed package. It reads one command on each line, and prints one result.
import { createInterface } from "node:readline";
import * as client from "@teppi/teppi-client";

type Pay = (base: typeof fetch) => (request: Request) => Promise<Response>;

/** test/clients/driver_test.go describes each field. */
interface Command {
  do: string;
  now: string;
  origin: string;
  policy: Record<string, string | boolean>;
  keys?: client.Keys;
  question: client.Question;
  find: client.FindQuestion;
  file: string;
  url: string;
  wallet: string;
  official?: { module: string; buyer: object };
  purchase: { payer: string; budget: string; recheck: boolean; timeout_ms: number; accept: string; skip: string };
}

interface Result {
  error?: string;
  says?: string;
  warned?: boolean;
  answer?: client.Answer;
  found?: client.FindAnswer;
  recheck?: client.Recheck;
  file?: string;
  response?: { status: number; body: string; settlement: string | null };
  spent?: string;
  attempts?: { url: string; spent: string; error: string; rechecked: boolean }[];
}

function kindOf(error: unknown): string {
  if (error instanceof client.Refusal) return `refused ${error.reason}`;
  if (error instanceof client.UntrustedError) return "untrusted";
  if (error instanceof client.UnreachableError) return "unreachable";
  if (error instanceof client.BypassError) return "bypassed";
  return error ? "failed" : "";
}

async function read(response: Response | undefined): Promise<Result["response"]> {
  return response && { status: response.status, body: await response.text(), settlement: response.headers.get("Payment-Response") };
}

async function payer({ official, wallet, purchase: { payer: habit } }: Command, late: (() => Promise<Response>)[]): Promise<Pay> {
  if (official) return ((await import(official.module)) as { payer: (buyer: object) => Promise<Pay> }).payer(official.buyer);
  return (guarded) => async (request) => {
    const send = habit === "bypasses" ? fetch : guarded;
    const pay = (signature: string): Promise<Response> => send(request.clone(), { headers: { "Payment-Signature": signature } });
    if (habit === "unprompted") return pay("e30=");
    const demand = await send(request.clone());
    if (demand.status !== 402) return demand;
    const headers = { "Payment-Required": demand.headers.get("Payment-Required") ?? "" };
    const signature = await (await fetch(wallet, { method: "POST", headers, body: await demand.text() })).text();
    if (habit === "late") {
      late.push(() => pay(signature));
      return new Response(null, { status: 402 });
    }
    const response = await pay(signature);
    return habit === "retries" && !response.ok ? pay(signature) : response;
  };
}

async function payBest(command: Command): Promise<Result> {
  const { budget, recheck, timeout_ms, accept, skip } = command.purchase;
  const late: (() => Promise<Response>)[] = [];
  const outcome = await teppi.payBest({
    find: command.find,
    budget,
    recheck,
    timeoutMs: timeout_ms,
    request: ({ url, method }) => (url === skip ? undefined : new Request(url, { method })),
    pay: await payer(command, late),
    accept: accept ? async (response) => (await response.text()).includes(accept) : undefined,
  });
  await Promise.allSettled(late.map((pay) => pay()));
  const attempts = outcome.attempts.map((a) => ({ url: a.item.url, spent: a.spent, error: kindOf(a.error), rechecked: !!a.recheck }));
  return { response: await read(outcome.response), spent: outcome.spent, attempts };
}

async function run(command: Command): Promise<Result> {
  switch (command.do) {
    case "new": {
      const camel = (name: string): string => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
      const policy = Object.fromEntries(Object.entries(command.policy).map(([name, value]) => [camel(name), value]));
      teppi = new client.Teppi(command.origin, { ...policy, keys: command.keys, now: () => now, warn: (text) => warnings.push(text) });
      return {};
    }
    case "check":
      return { answer: await teppi.check(command.question) };
    case "find":
      return { found: await teppi.find(command.find) };
    case "recheck":
      return { recheck: await teppi.recheck(command.question) };
    case "fetch_snapshot":
      return { file: Buffer.from(await teppi.fetchSnapshot()).toString("base64") };
    case "load_snapshot":
      await teppi.loadSnapshot(Buffer.from(command.file, "base64"));
      return {};
    case "buy":
      return { response: await read(await (await payer(command, []))(teppi.guard())(new Request(command.url))) };
    default:
      return payBest(command);
  }
}

let teppi: client.Teppi;
let now: Date;
const warnings: string[] = [];
for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line) as Command;
  now = new Date(command.now);
  const result = await run(command).catch((error: unknown): Result => ({ error: kindOf(error), says: String(error) }));
  console.log(JSON.stringify({ ...result, warned: warnings.splice(0).length > 0 }));
}
