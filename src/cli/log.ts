import { BroadcastChannel, receiveMessageOnPort, type MessagePort } from "node:worker_threads";
import type { LogEntry } from "../engine/context.ts";
import { LogLevels } from "../engine/log-levels.ts";
import type { Level } from "../message/log-level.ts";
import { ASIDES, containProjectCode, withoutSecrets, type Aside } from "../runtime/contain.ts";
import { realClock } from "../world/clock.ts";
import { LogStream } from "./log-stream.ts";
import { errorOutput, harmless, inWords, jsonLine, number, writeError, type Common } from "./output.ts";

// A hub that is told to stop does so, whether or not anybody reads its last lines.
const LAST_LINES_MS = 1000;

export interface LogOptions extends Common {
  logLevel?: Level;
}

export interface Logger {
  log: (entry: LogEntry) => void;
  levels: LogLevels;
}

type Terminal = { _handle: { setBlocking(blocking: boolean): void } };
type Line = LogEntry & Partial<Pick<Aside, "source">>;

function asJson({ level, source, flow, to, message, code, error, remedy, facts }: Line): string {
  return jsonLine({ level, source, flow, to, message: message || undefined, ...facts, code, error, remedy });
}

function asWords({ level, flow, to, message, code, error, remedy, facts = {} }: Line, timed: boolean): string {
  const subject = [flow && `flow ${flow}`, to && `to ${to}`].filter(Boolean).join(", ");
  const told = Object.entries(facts).map(([name, value]) => (value === undefined ? "" : ` ${name}=${value}`));
  const what = [subject, message + told.join(""), error].filter(Boolean).join(": ");
  const time = timed ? `${new Date().toISOString()} ` : "";
  return `${time}${level === "info" ? "" : `${level}: `}${inWords({ code, error: what, remedy })}`;
}

/** Makes standard error the hub's log: a line of JSON for each entry, or else words. A process has one. */
export function openLog({ json, logLevel = "info" }: LogOptions, serving: boolean): Logger {
  const { stderr } = process;
  // It clears the progress line, if there is one.
  const start = stderr.isTTY && !json && !serving ? "\r\x1b[K" : "";
  const format = (line: Line) => `${start}${harmless(json ? asJson(line) : asWords(line, serving))}\n`;
  // Node waits for a terminal, so one that is scrolled back or cut off would stop the hub.
  if (stderr.isTTY && serving) (stderr as unknown as Terminal)._handle.setBlocking(false);
  const stream = new LogStream(stderr, writeError, (dropped) =>
    format({
      level: "warn",
      code: "log.dropped",
      message: `the log's reader fell behind: ${number(dropped)} lines were dropped`,
    }),
  );
  const levels = new LogLevels(logLevel, realClock);
  const log = (line: Line) => {
    if (!levels.shows(line.level, line.flow)) return;
    const [message, error, remedy] = [line.message, line.error, line.remedy].map(
      (text) => text && withoutSecrets(text),
    );
    stream.write(
      format({ ...line, message: message!, error, remedy }),
      line.level === "warn" || line.level === "error",
    );
  };

  containProjectCode(log);
  const threads = new BroadcastChannel(ASIDES).unref();
  threads.onmessage = (event) => log((event as { data: Aside }).data);
  errorOutput.write = (text) => stream.write(withoutSecrets(text), true);
  errorOutput.flush = () => {
    for (let left; (left = receiveMessageOnPort(threads as unknown as MessagePort));) log(left.message as Aside);
    return new Promise((resolve) => {
      void stream.flush().then(resolve);
      if (serving) setTimeout(resolve, LAST_LINES_MS);
    });
  };
  return { log, levels };
}
