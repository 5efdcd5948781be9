import { MASK, withoutValues } from "../../message/discreet.ts";
import type { Cause } from "../inspector.ts";
import type { Mask } from "../masking/mask.ts";
import type { Sight } from "../masking/sight.ts";
import type { Delivery, Stage as ShownStage } from "../shapes/journey.ts";
import { contentOfBody, contentOfSent, shown, SHOWN_BYTES } from "./content.ts";
import type { Sent } from "./sent.ts";
import type { Stage } from "./stages.ts";

/** All that a journey tells of a message's content goes through this. */
export class Lens {
  readonly #bodies: boolean;
  readonly #hidesKey: boolean;
  readonly #mask: Mask;

  constructor(sight: Sight, flow: string, mask: Mask) {
    this.#bodies = sight.bodies;
    this.#hidesKey = sight.hidesKey(flow);
    this.#mask = mask;
  }

  key(key: string): string {
    return this.#hidesKey ? MASK : this.words(key);
  }

  /** Text of the project, which may have a secret typed into it. */
  words(text: string): string {
    return this.#mask.text(text, false);
  }

  /** `strange`: it is about a body that the mask has not seen. */
  cause({ code, error, remedy, answer }: Cause, strange = false): Cause {
    const mask = this.#mask;
    const quotes = this.#bodies && !(strange && mask.active);
    return {
      code,
      error: error && (quotes ? mask.error(code, error) : withoutValues(code, error)),
      remedy: remedy && this.words(remedy),
      answer: answer && this.#bodies && mask.seesAll ? mask.text(answer) : undefined,
    };
  }

  /** As data, unless it is large. */
  value(body: unknown): unknown {
    if (!this.#bodies) return null;
    const { length, format } = contentOfBody(body, { upload: "", length: 0 }, this.#mask);
    if (length > SHOWN_BYTES || (format === "bytes" && !(body instanceof Uint8Array)))
      return `(${format === "bytes" ? (body as Uint8Array).length : length} bytes)`;
    return this.#mask.body(body);
  }

  body(message: Stage["message"]): Pick<ShownStage, "text" | "shown"> {
    if (!message || !this.#bodies) return {};
    const { text, ...about } = shown(contentOfBody(message.body, message.pieces, this.#mask));
    return { text, shown: about };
  }

  sent(sent: Sent | undefined): Pick<Delivery, "sent" | "framed" | "fields" | "shown" | "stored" | "values"> {
    const mask = this.#mask;
    const content = sent && this.#bodies ? contentOfSent(sent, mask) : undefined;
    if (!content) return {};
    const { text, ...about } = shown(content);
    const values = Object.entries(sent!.values ?? {}).map(([expression, value]) => {
      const hidden = !mask.seesAll || (this.#hidesKey && /\bkey\b/.test(expression));
      return [expression, hidden ? MASK : mask.text(value)];
    });
    const { stored, record, records = [] } = sent!;
    const bare = record && text ? shown(contentOfSent({ ...sent!, content: record }, mask)!).text : text;
    const comparable = about.form === "whole" && records.length > 0;
    const fields = comparable
      ? shown(contentOfBody(records.length > 1 ? records : records[0], undefined, mask)).text
      : undefined;
    return {
      sent: bare,
      framed: bare === text ? undefined : text,
      fields,
      shown: about,
      stored,
      values: values.length > 0 ? Object.fromEntries(values) : undefined,
    };
  }
}
