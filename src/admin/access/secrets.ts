import { createHash, randomBytes } from "node:crypto";

/** For a token, a session or a link. */
export function newSecret(): string {
  return randomBytes(32).toString("hex");
}

/** A secret is 256 random bits, so a slow hash would add nothing. */
export function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("base64url");
}
