import { buffer } from "node:stream/consumers";
import { Dispatcher } from "undici";
import { stringifyJson } from "../formats/json/write.ts";
import type { Network } from "../world/network.ts";
import { lowerCased, type Answer } from "./cases.ts";

export interface Request {
  origin: string;
  path: string;
  headers: Record<string, string>;
  body: Buffer;
}

/** Answers one destination's requests in turn, and repeats its last answer. It opens no connection. */
export class StubNetwork extends Dispatcher implements Network {
  readonly requests: Request[] = [];
  readonly #answers: Answer[];
  #turn = 0;

  constructor(answers: Answer[] = []) {
    super();
    this.#answers = answers;
  }

  async http(): Promise<Dispatcher> {
    return this;
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    const answer = this.#answers[Math.min(this.#turn++, this.#answers.length - 1)] ?? { status: 200 };
    const controller = { aborted: false, paused: false, reason: null, abort() {}, pause() {}, resume() {} };
    this.#exchange(options, answer, handler, controller).catch((error: Error) =>
      handler.onResponseError?.(controller, error),
    );
    return true;
  }

  override async destroy(): Promise<void> {}

  async #exchange(
    options: Dispatcher.DispatchOptions,
    answer: Answer,
    handler: Dispatcher.DispatchHandler,
    controller: Dispatcher.DispatchController,
  ): Promise<void> {
    const { origin, path, body } = options;
    const request: Request = {
      origin: String(origin),
      path,
      headers: options.headers as Record<string, string>,
      body: Buffer.alloc(0),
    };
    this.requests.push(request);
    if (answer === "down") throw new Error("the test says that it is down");
    handler.onRequestStart?.(controller, {});
    if (body) request.body = Buffer.isBuffer(body) ? body : await buffer(body as AsyncIterable<Buffer>);
    if (answer === "timeout") return;
    handler.onResponseStart?.(controller, answer.status, lowerCased(answer.headers));
    const said = answer.body ?? "";
    handler.onResponseData?.(controller, Buffer.from(typeof said === "string" ? said : stringifyJson(said)));
    handler.onResponseEnd?.(controller, {});
  }
}
