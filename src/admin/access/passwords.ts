import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { HubError } from "../../message/errors.ts";
import { keyOf } from "./names.ts";
import { PASSWORD_LENGTH } from "./rights.ts";
import { inTurn } from "../../world/turn.ts";

/** A password, as it is stored. */
export interface Hashed {
  cost: { N: number; r: number; p: number };
  salt: string;
  hash: string;
}

// 32 MiB, three times over: the work of N = 2^17 in a quarter of the memory.
const COST = { N: 2 ** 15, r: 8, p: 3 };
const WAITING_MAX = 16;
const NOBODY: Hashed = { cost: COST, salt: "", hash: Buffer.alloc(32).toString("base64") };

const line = { waiting: 0 };

/** One at a time, because the hub's file work shares these threads. */
function derive(password: string, { cost, salt }: Omit<Hashed, "hash">): Promise<Buffer> {
  line.waiting++;
  const work = () =>
    new Promise<Buffer>((resolve, reject) =>
      scrypt(password.normalize("NFKC"), salt, 32, { ...cost, maxmem: 256 * cost.N * cost.r }, (error, key) =>
        error ? reject(error) : resolve(key),
      ),
    );
  return inTurn(line, work).finally(() => line.waiting--);
}

export function tooManyWait(): boolean {
  return line.waiting >= WAITING_MAX;
}

function weakness(password: string, name: string): string | undefined {
  const letters = Array.from(password.normalize("NFKC"));
  const plain = keyOf(password);
  if (letters.length < PASSWORD_LENGTH.min) return `has fewer than ${PASSWORD_LENGTH.min} characters`;
  if (letters.length > PASSWORD_LENGTH.max) return `has more than ${PASSWORD_LENGTH.max} characters`;
  if (new Set(letters).size < 5) return "has too few different characters";
  const rest = plain.replaceAll(keyOf(name), "").replace(/crossdock|password|(0?123\d*)|qwert\w*/g, "");
  return rest.length < 4 ? "is too easy to guess" : undefined;
}

/** Throws if the password will not do for the user of this name. */
export async function hashPassword(password: string, name: string): Promise<Hashed> {
  const fault = weakness(password, name);
  if (fault) {
    throw new HubError("password.weak", `the password ${fault}`, {
      remedy: "A few unrelated words make a good one.",
    });
  }
  const salted = { cost: COST, salt: randomBytes(16).toString("base64") };
  return { ...salted, hash: (await derive(password, salted)).toString("base64") };
}

/** Takes as long where there is no password, so that the time does not tell which names exist. */
export async function matches(password: string, hashed = NOBODY): Promise<boolean> {
  return timingSafeEqual(await derive(password, hashed), Buffer.from(hashed.hash, "base64")) && hashed !== NOBODY;
}
