import type { IncomingMessage } from "node:http";
import { CHUNK_BYTES } from "../../formats/format.ts";
import { formatFor, formats } from "../../formats/registry.ts";
import { HubError, quote } from "../../message/errors.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import { setField, type Headers } from "../../message/message.ts";
import type { Input, SourceContext } from "../adapter.ts";
import type { Exchange } from "./server.ts";

const CREDENTIAL_HEADER = /^cookie$|authorization|api-?key|token|secret|password|signature|^x-auth/;
const CREDENTIAL_PARAMETER = /^(access_token|api[-_]?key|client_secret|password|token)$/i;
const SILENCE_MS = 60_000;

/** The message's headers: the request's own, less its credentials. */
export function headersOf({ request, params, query }: Exchange, signatureHeader: string | undefined): Headers {
  const headers: Headers = {};
  for (const name in request.headers) {
    if (!CREDENTIAL_HEADER.test(name) && name !== signatureHeader) setField(headers, name, request.headers[name]);
  }
  for (const name in query) if (CREDENTIAL_PARAMETER.test(name)) delete query[name];
  headers.params = params;
  headers.query = query;
  return headers;
}

type Described = Pick<Input, "contentType" | "encoding" | "gzip">;

/** How the request says that its body is to be read. Throws `format.unknown` if the source cannot read it so. */
export function describe(
  contentType: string | undefined,
  coding = "identity",
  { format, object }: SourceContext,
): Described {
  const unsupported = (message: string) =>
    new HubError("format.unknown", message, { remedy: `Send ${formats[format ?? "json"].mediaTypes[0]}.` });
  if (!/^(identity|(x-)?gzip)$/i.test(coding)) {
    throw new HubError("format.unknown", `the Content-Encoding ${quote(coding)} is not supported`, {
      remedy: "Send gzip, or none.",
    });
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
  // Senders use the types of text and bytes when they know no better, so those contradict no format.
  const family = (type: string | undefined) =>
    type === "text" || type === "bytes" ? undefined : type?.replace(/^nd|^[ct](?=sv)/, "");
  const contradicts = format
    ? family(format) && family(stated) && family(format) !== family(stated)
    : object && !family(stated);
  if (contradicts) throw unsupported(`this route does not take ${quote(contentType!)}`);
  const charset = /;\s*charset="?([\w.:-]+)/i.exec(contentType ?? "")?.[1];
  return {
    contentType,
    encoding: /^utf-?8$/i.test(charset ?? "utf-8") ? undefined : charset,
    gzip: /gzip/i.test(coding),
  };
}

/** The body: whole if it is small, or else as a stream. Each of `digests` is given all of it. */
export function bodyOf(
  request: IncomingMessage,
  limits: Limits,
  digests: { update(bytes: Buffer): unknown }[],
): Promise<Buffer> | AsyncIterable<Buffer> {
  const length = request.headers["transfer-encoding"] ? Infinity : Number(request.headers["content-length"] ?? 0);
  if (length > CHUNK_BYTES) return stream(request, limits, digests);
  return new Promise((resolve, reject) => {
    const pieces: Buffer[] = [];
    request.on("data", (bytes: Buffer) => pieces.push(bytes));
    request.on("error", reject);
    request.on("end", () => {
      const body = pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
      for (const digest of digests) digest.update(body);
      resolve(body);
    });
    if (request.destroyed) reject(new Error("the request was cut off"));
  });
}

async function* stream(
  request: IncomingMessage,
  limits: Limits,
  digests: { update(bytes: Buffer): unknown }[],
): AsyncGenerator<Buffer> {
  let size = 0;
  request.setTimeout(SILENCE_MS);
  // The connection must outlive a refusal, to carry the answer.
  for await (const bytes of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += bytes.length) > limits.body) throw limitError("body", limits);
    for (const digest of digests) digest.update(bytes);
    yield bytes;
  }
  request.setTimeout(0);
}
