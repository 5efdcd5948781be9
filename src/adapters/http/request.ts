import { isUtf8 } from "node:buffer";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { Expectation } from "../../formats/format.ts";
import { familyOf, formatFor, formats } from "../../formats/registry.ts";
import { HubError, quote } from "../../message/errors.ts";
import { setField, type Headers } from "../../message/message.ts";
import type { Input, SourceContext } from "../adapter.ts";
import { charsetOf } from "./answer-format.ts";
import { CREDENTIAL_HEADER, CREDENTIAL_PARAMETER, withoutCredentials } from "./credentials.ts";
import type { Exchange } from "./server.ts";

// Browsers and proxies put a whole URL in these.
const URL_HEADERS = ["referer", "x-forwarded-uri", "x-original-uri", "x-original-url"];

/** The message's headers: the request's own, less its credentials. */
export function headersOf({ request, params, query }: Exchange, signatureHeader: string | undefined): Headers {
  const headers: Headers = {};
  for (const name in request.headers) {
    if (!CREDENTIAL_HEADER.test(name) && name !== signatureHeader)
      setField(headers, name, textOf(request.headers[name]));
  }
  for (const name of URL_HEADERS) if (name in headers) headers[name] = withoutCredentials(headers[name] as string);
  for (const name in query) if (CREDENTIAL_PARAMETER.test(name)) delete query[name];
  headers.params = params;
  headers.query = query;
  return headers;
}

/** Node gives a header's bytes as Latin-1, but senders of today write UTF-8. */
function textOf(value: unknown): unknown {
  if (typeof value !== "string" || !/[\x80-\xff]/.test(value)) return value;
  const bytes = Buffer.from(value, "latin1");
  return isUtf8(bytes) ? bytes.toString() : value;
}

export type Described = Pick<Input, "contentType" | "encoding" | "gzip">;
type Taking = Pick<SourceContext, "format" | "object">;

export const JSON_BODY: Described = { contentType: "application/json" };
const NO_FIELDS = Buffer.from("{}");

/** The body of a request that has none, as JSON: the object's fields that its path, or else its query, names. */
export function fieldsOfUrl({ params, query }: Exchange, { objects, object }: Expectation): Buffer {
  if (object === undefined) return NO_FIELDS;
  const given = (values: Record<string, unknown>, name: string) =>
    Object.hasOwn(values, name) ? values[name] : undefined;
  const fields = objects[object].fields.map(({ name }) => [name, given(params, name) ?? given(query, name)]);
  return Buffer.from(JSON.stringify(Object.fromEntries(fields)));
}

/** Says how the bodies of one route's requests are to be read. */
export class Describer {
  readonly #taking: Taking;
  /** Nearly every request describes its body as the one before did. */
  #last?: { type?: string; coding?: string; described: Described };

  constructor(taking: Taking) {
    this.#taking = taking;
  }

  /** Whether the request says all that it has to say in its URL. If `anyMethod`, a POST may, by naming no type. */
  isBare({ method, headers }: IncomingMessage, anyMethod = false): boolean {
    return (
      (method === "GET" || method === "DELETE" || (anyMethod && !headers["content-type"])) &&
      Number(headers["content-length"] ?? 0) === 0 &&
      !headers["transfer-encoding"] &&
      (this.#taking.format ?? "json") === "json"
    );
  }

  describe({ "content-type": type, "content-encoding": coding }: IncomingHttpHeaders): Described {
    if (!this.#last || this.#last.type !== type || this.#last.coding !== coding) {
      this.#last = { type, coding, described: describe(type, coding, this.#taking) };
    }
    return this.#last.described;
  }
}

/** How the request says that its body is to be read. Throws `format.unknown` if the source cannot read it so. */
export function describe(contentType: string | undefined, coding = "identity", { format, object }: Taking): Described {
  const unsupported = (message: string) =>
    new HubError("format.unknown", message, { remedy: `Send ${formats[format ?? "json"].mediaTypes[0]}.` });
  if (!/^(identity|(x-)?gzip)$/i.test(coding)) {
    throw new HubError("format.unknown", `the Content-Encoding ${quote(coding)} is not supported`, {
      remedy: "Send gzip, or none.",
    });
  }
  if (format !== "bytes" && /^multipart\//i.test(contentType ?? "")) {
    throw unsupported("a form with attachments is not supported: the content itself must be the body");
  }
  let stated: string | undefined;
  try {
    stated = formatFor({ contentType }).type;
  } catch {
    if (!format)
      throw unsupported(
        contentType ? `the Content-Type ${quote(contentType)} is not supported` : "the request has no Content-Type",
      );
  }
  const contradicts = format
    ? familyOf(format) && familyOf(stated) && familyOf(format) !== familyOf(stated)
    : object && !familyOf(stated) && stated !== "zip";
  if (contradicts) throw unsupported(`this route does not take ${quote(contentType!)}`);
  const encoding = charsetOf(contentType);
  return { contentType, encoding, gzip: /gzip/i.test(coding) };
}
