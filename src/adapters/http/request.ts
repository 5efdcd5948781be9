import { isUtf8 } from "node:buffer";
import { formatFor, formats } from "../../formats/registry.ts";
import { HubError, quote } from "../../message/errors.ts";
import { setField, type Headers } from "../../message/message.ts";
import type { Input, SourceContext } from "../adapter.ts";
import type { Exchange } from "./server.ts";

const CREDENTIAL_HEADER =
  /^cookie$|authorization|(api|access|auth|functions|subscription|private)-?key|token|secret|password|signature|(^|-)auth(-|$)/;
const CREDENTIAL_PARAMETER = /^((access|api)[-_]?(key|token)|(client_)?secret|password|token|auth|sig|signature)$/i;

/** The message's headers: the request's own, less its credentials. */
export function headersOf({ request, params, query }: Exchange, signatureHeader: string | undefined): Headers {
  const headers: Headers = {};
  for (const name in request.headers) {
    if (!CREDENTIAL_HEADER.test(name) && name !== signatureHeader)
      setField(headers, name, textOf(request.headers[name]));
  }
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
  // Senders use the types of text and bytes when they know no better, so those contradict no format.
  const family = (type: string | undefined) =>
    type === "text" || type === "bytes" ? undefined : type?.replace(/^nd|^[ct](?=sv)/, "");
  const contradicts = format
    ? family(format) && family(stated) && family(format) !== family(stated)
    : object && !family(stated);
  if (contradicts) throw unsupported(`this route does not take ${quote(contentType!)}`);
  const encoding = /;\s*charset="?([\w.:-]+)/i.exec(contentType ?? "")?.[1];
  return { contentType, encoding, gzip: /gzip/i.test(coding) };
}
