import { HubError, quote } from "../../message/errors.ts";

export function checkName(of: "user" | "token", name: string): void {
  if (/^[\p{L}\p{N}][\p{L}\p{N}_.@+-]{0,63}$/u.test(name)) return;
  throw new HubError(`${of}.bad_name`, `${quote(name)} cannot be a ${of}'s name`, {
    remedy: "Use up to 64 letters, digits and _ . @ + -, and begin with a letter or digit.",
  });
}

/** Users' names are the same in any letter case. */
export function keyOf(name: string): string {
  return name.trim().normalize("NFKC").toLowerCase();
}
