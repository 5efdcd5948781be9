import type { Hash } from "node:crypto";
import { HubError } from "../../message/errors.ts";
import { limitError } from "../../message/limits.ts";
import type { Headers } from "../../message/message.ts";
import { isLoopback } from "../../world/listen.ts";
import type { Receipt, Source, SourceContext, Staged } from "../adapter.ts";
import { openGate, REFUSED, type Caller, type Gate } from "./auth.ts";
import { Body, EMPTY } from "./body.ts";
import { splitTarget } from "./options.ts";
import { refuseWith } from "./refusal.ts";
import { hashOfUrl, idempotencyKey, KEY_REUSED, turnsOf, type Turns } from "./repeats.ts";
import { Replier } from "./replier.ts";
import { Describer, fieldsOfUrl, headersOf, JSON_BODY, type Described } from "./request.ts";
import type { RouteOptions } from "./route-declaration.ts";
import { routeServerOf } from "./routes.ts";
import { answer, type Exchange } from "./server.ts";

export async function openSource(options: RouteOptions, context: SourceContext): Promise<Source> {
  const server = routeServerOf(context);
  const { method, url } = splitTarget(options.http);
  const route = new Route(options, context, await openGate(options.auth, context));
  server.add(method, url, (exchange) => void route.handle(exchange));
  return {
    check(address) {
      const { host } = address;
      server.check(address);
      if (options.auth !== undefined || isLoopback(host)) return;
      throw new HubError("auth.missing", `flow ${context.flow} has no auth, and the hub is to listen on ${host}`, {
        remedy: "Give its source an auth (bearer, basic, hmac, jwt or mtls), or write auth: none.",
      });
    },
    prepare: (address) => server.prepare(address),
    listen: async (address) => `${method} ${await server.listen(address)}${url}`,
    close: () => server.close(),
  };
}

const PROMPT = { prompt: true };

/** A request whose body is yet to be read. */
interface Posted {
  described: Described;
  headers: Headers;
  body: Body;
  /** What stands for the body, where the URL says all. */
  fields: Buffer | undefined;
  /** If it has an `Idempotency-Key`. */
  repeat: { key: string; hash: Hash } | undefined;
}

function inputOf<Content>({ described, headers, fields }: Posted, content: Content) {
  const { contentType, encoding, gzip } = described;
  return { contentType, encoding, gzip, content: fields ?? content, headers, strict: true };
}

class Route {
  readonly #context: SourceContext;
  readonly #gate: Gate;
  readonly #signatureHeader?: string;
  readonly #describer: Describer;
  readonly #turns: Turns;
  readonly #replier?: Replier;

  constructor({ auth }: RouteOptions, context: SourceContext, gate: Gate) {
    this.#context = context;
    this.#gate = gate;
    this.#turns = turnsOf(context);
    this.#signatureHeader = typeof auth === "object" ? auth.hmac?.header.toLowerCase() : undefined;
    this.#describer = new Describer(context);
    this.#replier = context.reply && new Replier(context, this.#signatureHeader);
  }

  async handle(exchange: Exchange): Promise<void> {
    try {
      const pending = this.#gate.admit(exchange.request.headers, exchange.request.socket);
      const caller = pending instanceof Promise ? await pending : pending;
      if (!caller) throw REFUSED;
      if (this.#replier) return await this.#replier.reply(exchange, caller);
      const posted = this.#look(exchange, caller);
      const whole = posted.body.small ? await posted.body.whole() : undefined;
      const { id, count } = await this.#take(posted, whole);
      answer(exchange.response, 202, `{"id":${JSON.stringify(id)},"count":${count}}`, [
        "content-type",
        "application/json",
      ]);
    } catch (error) {
      refuseWith(exchange, error, this.#gate.challenge, (problem) => this.#context.warn(problem));
      this.#context.refused(exchange.response.statusCode);
    }
  }

  /** Throws if there is a reason not to ask for the body. */
  #look(exchange: Exchange, { name, signature }: Caller): Posted {
    const { request, response } = exchange;
    const { limits, expectation } = this.#context;
    if (Number(request.headers["content-length"] ?? 0) > limits.body) throw limitError("body", limits);
    const key = idempotencyKey(request.headers);
    const bare = this.#describer.isBare(request);
    const described = bare ? JSON_BODY : this.#describer.describe(request.headers);
    if (request.headers.expect) response.writeContinue();

    const headers = headersOf(exchange, this.#signatureHeader);
    const repeat =
      key === undefined ? undefined : { key: `key:${JSON.stringify([name, key])}`, hash: hashOfUrl(headers) };
    const body = new Body(request, limits, repeat?.hash, signature);
    return { described, headers, body, repeat, fields: bare ? fieldsOfUrl(exchange, expectation) : undefined };
  }

  /** `whole` is the body, if that is small. Most requests then need no promise but that of their commit. */
  #take(posted: Posted, whole: Buffer | undefined): Promise<Receipt> {
    const staged = whole && !posted.repeat && this.#context.intake.stageAtOnce?.(inputOf(posted, whole));
    return staged ? staged.accept(PROMPT) : this.#takeAny(posted, whole);
  }

  async #takeAny(posted: Posted, whole: Buffer | undefined): Promise<Receipt> {
    const { repeat } = posted;
    const stage = () => this.#stage(posted, whole);
    if (!repeat) return (await stage()).accept(PROMPT);
    // A repeat of a small request gets its first answer even if the rules have changed since.
    const staged = whole ? undefined : await stage();
    return this.#once(repeat.key, repeat.hash.digest("base64"), staged, stage);
  }

  async #stage(posted: Posted, whole: Buffer | undefined): Promise<Staged> {
    const { body, described } = posted;
    const staging = this.#context.intake.stage(inputOf(posted, whole ?? body.stream()));
    const staged = await (whole ? staging : body.verified(staging));
    // curl's -d sends this type, and joins a table's lines into what reads as a header alone.
    const joined = described.contentType === "application/x-www-form-urlencoded";
    if (staged.count > 0 || (body.size > 0 && !joined)) return staged;
    staged.discard();
    if (body.size === 0) throw EMPTY;
    throw new HubError("http.empty", "the body has no records", {
      remedy: "With curl, send a file with --data-binary, not -d.",
    });
  }

  #once(key: string, value: string, staged: Staged | undefined, stage: () => Promise<Staged>): Promise<Receipt> {
    return this.#turns.take(key, async () => {
      const [first] = await this.#context.state.get<Receipt & { value: string }>([key]).catch((error) => {
        staged?.discard();
        throw error;
      });
      if (!first) return (staged ?? (await stage())).accept({ remember: { key, value }, prompt: true });
      staged?.discard();
      if (first.value === value) return first;
      throw KEY_REUSED;
    });
  }
}
