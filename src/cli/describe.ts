import type { Group } from "../admin/list.ts";
import type { Delivery, Journey, Shown, Stage } from "../admin/shapes/journey.ts";
import { stringifyJson } from "../formats/json/write.ts";
import { describeTaker } from "./describe-instances.ts";
import { indent, number, plural, table } from "./output.ts";

function abridged(lines: string[]): string[] {
  return lines.length > 25 ? [...lines.slice(0, 20), "… (--json has more)"] : lines;
}

export function describeGroups(groups: Group[]): string {
  if (groups.length === 0) return "Nothing is suspended or waiting.";
  const paragraphs = groups.map(({ state, flow, to, code, count, example, error, remedy }) => {
    const title = `${number(count)} ${state} in flow ${flow}${to ? `, ${/^(split|dedupe|aggregate|invoke|gather)( |$)/.test(to) ? "at" : "to"} ${to}` : ""}${code ? ` [${code}]` : ""}`;
    // Each message that is in doubt needs a decision of its own.
    const resume =
      state === "suspended" &&
      code !== "delivery.in_doubt" &&
      `Once it is mended: crossdock messages resume --flow ${flow} --code ${code}`;
    const lines = [
      error,
      remedy,
      `${count === 1 ? "See it" : "See the oldest"}: crossdock messages show ${example}`,
      resume,
    ];
    return `${title}\n${indent(lines.filter(Boolean).join("\n"))}`;
  });
  return paragraphs.join("\n\n");
}

/** `option` is that of `show` which prints the whole. */
function content(text: string | undefined, shown: Shown | undefined, option: string): string[] {
  if (!shown) return [];
  const size = plural(shown.bytes, "byte");
  const word = {
    whole: "",
    cut: `… cut here: ${option} prints all ${size}`,
    binary: `${size} that are not text: ${option} prints them`,
    withheld: `${size} that cannot be masked: --reveal ${option} prints them`,
  };
  return [text, word[shown.form]].flatMap((lines) => (lines ? indent(lines) : []));
}

function describeStage(stage: Stage, at: number, stages: Stage[]): string {
  const { kind, name, place, outcome, stored, text, shown, headers, error, note } = stage;
  const before = stages.findLast((other, place) => place < at && other.shown);
  const same = shown?.form === "whole" && text === before?.text;
  const facts = [
    place && `${place.file}:${place.line}`,
    outcome !== "passed" && outcome !== "unknown" && outcome,
    same && "no change",
    outcome !== "unknown" && (stored ? "stored" : "run again"),
  ].filter(Boolean);
  const title = kind === "arrived" ? `body, ${name}` : kind === "repaired" ? "body, as repaired" : name;
  return [
    `${at}. ${title}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}`,
    ...[error, note, headers && headers !== "{}" && `headers ${headers.replace(/\n\s*/g, " ")}`].flatMap((line) =>
      line ? indent(line) : [],
    ),
    ...(same ? [] : content(text, shown, `--stage ${at}`)),
  ].join("\n");
}

function describeDelivery(delivery: Delivery, told: string | null): string {
  const { to, state, backup, attempts, nextAttempt, error, note, sent, framed = sent, shown, stored } = delivery;
  const tries = [
    state,
    backup && `by its backup ${backup}`,
    attempts && plural(attempts, "attempt"),
    nextAttempt && `next at ${nextAttempt}`,
  ];
  return [
    `to ${to}: ${tries.filter(Boolean).join(", ")}${stored === false ? " (run again)" : ""}`,
    ...[error !== told && error, note].flatMap((text) => (text ? indent(text) : [])),
    ...content(framed, shown, `--sent ${JSON.stringify(to)}`),
  ].join("\n");
}

function caveats({ stages, deliveries, changed, sight }: Journey): string[] {
  const lines = [
    [...stages, ...deliveries].some(({ stored, shown }) => stored === false && shown) &&
      'What is marked "run again" is not stored: it was computed now, with the current release.',
    changed && "That release is not the one that handled this message, and may treat it otherwise.",
    sight === "masked" && "Sensitive fields are masked. --reveal shows them.",
  ].filter(Boolean);
  return lines.length > 0 ? [lines.join("\n")] : [];
}

export function describeJourney(message: Journey): string {
  const { id, flow, state, key, code, error, remedy, wait, parent, members, children, instances, madeBy, journey } =
    message;
  const facts = {
    message: id,
    flow,
    state,
    key,
    "made from": madeBy ? null : parent,
    "made by": madeBy && `instance ${madeBy}`,
    code,
    error,
    remedy,
    wait,
  };
  const sections = [
    table(Object.entries(facts).flatMap(([name, value]) => (value === null ? [] : [[name, value]]))),
    `journey\n${indent(table(journey.map(({ at, event, to, error }) => [at, event, to ?? "", error ?? ""])))}`,
    ...message.stages.map(describeStage),
    ...message.deliveries.map((delivery) => describeDelivery(delivery, error)),
    ...(members.length > 0 ? [`made of\n${indent(abridged(members).join("\n"))}`] : []),
    ...(children.length > 0
      ? [
          `went on as\n${indent(abridged(table(children.map(({ id, flow, state, error }) => [id, flow, state, error ?? ""])).split("\n")).join("\n"))}`,
        ]
      : []),
    ...instances.map(describeTaker),
    // One that was made for a destination is no stage of the flow.
    ...journey.flatMap(({ to, body }) =>
      body === undefined || !to ? [] : `body, as repaired for ${to}\n${indent(stringifyJson(body, 2))}`,
    ),
    ...caveats(message),
  ];
  return [...sections, ...(state === "suspended" ? [choices(message)] : [])].join("\n\n");
}

function choices({ id, repairable }: Journey): string {
  const repair = [
    ["repair it", `crossdock messages show ${id} --body > body.json, edit that, and then`],
    ["", `crossdock messages resume ${id} --body body.json`],
  ];
  const rows = [
    ["try again", `crossdock messages resume ${id}`],
    ...(repairable ? repair : []),
    ["give it up", `crossdock messages terminate ${id}`],
  ];
  return `what you can do\n${indent(table(rows))}`;
}
