import { isFields } from "../message/message.ts";
import { LENGTH_MIN } from "../message/redactor.ts";

export const SECRET_NAME =
  /token|secret|pass|pwd|credential|authoriz|signature|cookie|key(?![a-z])|(?<![a-z])(auth|sig)(?![a-z])|^code$/i;
const URL_PASSWORD = /(:\/\/[^\s/:@]*):([^\s/]*)@/g;
const QUERY_PARAMETER = /[?&]([^\s=&#]+)=([^\s&#]*)/g;
// In braces, an ODBC value may hold semicolons.
export const ODBC_PASSWORD = /[:;/]\s*\w*(?:pwd|password|token|secret)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))/gi;

export function withoutPasswords(text: string): string {
  return text.replace(URL_PASSWORD, "$1@");
}

export function hideSecrets(text: string, secrets: string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Gathers the values of a project that must be hidden. */
export class Secrets {
  private readonly values = new Set<string>();
  /** The values of the variables that went into a text, by that text. */
  private readonly ingredients = new Map<string, string[]>();

  add(value: string): void {
    for (const part of [value, ...(this.ingredients.get(value) ?? [])]) {
      if (part.length >= LENGTH_MIN) this.values.add(part);
    }
  }

  /** Takes note of a text of the project, and of the variables that went into it. */
  addText(text: string, variables: [name: string, value: string][]): void {
    for (const [name, value] of variables) if (SECRET_NAME.test(name)) this.add(value);
    const values = variables.map(([, value]) => value);
    if (values.length > 0) this.ingredients.set(text, values);
    if (!/\/|^odbc:/i.test(text)) return;

    const addFromUrl = (secret: string) => {
      if (secret.includes("{{")) return;
      for (const form of [secret, decoded(secret), ...values.filter((value) => secret.includes(value))]) this.add(form);
    };
    for (const [, start, password] of text.matchAll(URL_PASSWORD)) {
      addFromUrl(password);
      this.addBasic(decoded(start.slice("://".length)), decoded(password));
    }
    for (const [, name, value] of text.matchAll(QUERY_PARAMETER)) if (SECRET_NAME.test(name)) addFromUrl(value);
    for (const [, braced, plain] of /^odbc:/i.test(text) ? text.matchAll(ODBC_PASSWORD) : []) {
      for (const form of braced === undefined ? [plain.trim()] : [braced, braced.replaceAll("}}", "}")])
        addFromUrl(form);
    }
  }

  /** Finds the credentials in the checked options of a system or an endpoint. */
  addOptions(options: unknown): void {
    if (!isFields(options)) return;
    const { user, password, headers, clientId, clientSecret, cert, key } = options;
    if (typeof user === "string" && typeof password === "string") this.addBasic(user, password);
    if (typeof clientId === "string" && typeof clientSecret === "string") {
      this.addBasic(encodeURIComponent(clientId), encodeURIComponent(clientSecret));
      // As a form spells it.
      this.add(new URLSearchParams({ s: clientSecret }).toString().slice(2));
    }
    // The path of a key is no secret.
    if (cert !== undefined && typeof key === "string" && key.includes("-----BEGIN")) this.add(key);
    for (const [name, value] of Object.entries(isFields(headers) ? headers : {})) {
      if (typeof value !== "string" || !SECRET_NAME.test(name) || /^idempotency-key$/i.test(name)) continue;
      // What {{ }} gives is a message's own, but the variables beside it are not.
      const secrets = value.includes("{{") ? (this.ingredients.get(value) ?? []) : [value, value.replace(/^\w+ +/, "")];
      for (const secret of secrets) this.add(secret);
    }
    for (const value of Object.values(options)) this.addOptions(value);
  }

  private addBasic(user: string, password: string): void {
    this.add(Buffer.from(`${user}:${password}`).toString("base64"));
  }

  /** Longest first, so that one which holds another is hidden whole. */
  list(): string[] {
    return [...this.values].sort((a, b) => b.length - a.length);
  }
}
