import type { Inspector } from "../admin/inspector.ts";
import { list, summary, type Row } from "../admin/list.ts";
import type { Action } from "../admin/operate.ts";
import type { Filter } from "../admin/select.ts";
import type { State } from "../admin/states.ts";
import { HubError, messageOf } from "../message/errors.ts";
import { withOffice, type LocalOffice } from "./office.ts";
import { number, plural, print, table, write, type Common } from "./output.ts";

export type FilterOptions = Common & Omit<Filter, "states" | "ids"> & { state?: State[] };

// What a person can take in. Programs, with --json, get all.
const ROWS_SHOWN = 100;

function inspect(
  options: Common & { flow?: string },
  work: (inspector: Inspector, office: LocalOffice) => Promise<void>,
): Promise<void> {
  return withOffice(options, async (office) => {
    const inspector = office.inspector();
    if (options.flow !== undefined) await inspector.needFlow(options.flow);
    await work(inspector, office);
  });
}

function filterOf({ state, flow, key, code, to, since, search }: FilterOptions, ids: string[] = []): Filter {
  return { ids: ids.length > 0 ? ids : undefined, states: state, flow, key, code, to, since, search };
}

export function listMessages(options: FilterOptions & { limit?: number }): Promise<void> {
  return inspect(options, async (inspector) => {
    if (options.json) {
      let separator = "[\n";
      for await (const rows of list(inspector, filterOf(options), options.limit)) {
        await write(separator + rows.map((row) => JSON.stringify(row)).join(",\n"));
        separator = ",\n";
      }
      return write(separator === "[\n" ? "[]\n" : "\n]\n");
    }
    const limit = options.limit ?? ROWS_SHOWN;
    const rows: Row[] = [];
    for await (const more of list(inspector, filterOf(options), limit + 1)) rows.push(...more);
    if (rows.length === 0) return print("No message matches.");
    const cells = rows
      .slice(0, limit)
      .map(({ id, received, flow, state, key, error }) => [id, received, flow, state, key ?? "", error ?? ""]);
    print(table([["ID", "RECEIVED", "FLOW", "STATE", "KEY", "WHY"], ...cells]));
    if (rows.length > limit) print(`These are the oldest ${number(limit)}. Narrow the search, or raise --limit.`);
  });
}

export function summarise(options: FilterOptions): Promise<void> {
  return inspect(options, async (inspector) => {
    const groups = await summary(inspector, filterOf(options));
    print(options.json ? JSON.stringify(groups, null, 2) : (await import("./describe.ts")).describeGroups(groups));
  });
}

export function showMessage(id: string, options: Common & { body?: boolean }): Promise<void> {
  return inspect(options, async (inspector) => {
    const [{ show, repairable }, { describeJourney }, { stringifyJson }] = await Promise.all([
      import("../admin/show.ts"),
      import("./describe.ts"),
      import("../formats/json/write.ts"),
    ]);
    if (options.body) return write(`${stringifyJson(await repairable(inspector, id), 2)}\n`);
    const journey = await show(inspector, id);
    return options.json ? write(`${stringifyJson(journey, 2)}\n`) : print(describeJourney(journey));
  });
}

const DONE = { resume: "resumed", terminate: "terminated", resubmit: "resubmitted" };
const NOT_APPLICABLE = {
  resume: "only a suspended message can be resumed",
  terminate: "a message that has ended, or whose delivery the next run must first confirm, cannot be terminated",
  resubmit: "a message that stands for a broken file can only be resumed",
};

export function changeMessages(
  action: Action,
  ids: string[],
  options: FilterOptions & { all?: boolean; dryRun?: boolean; body?: string },
): Promise<void> {
  const filter = filterOf(options, ids);
  return inspect(options, async (_, office) => {
    if (!options.all) (await import("../admin/operate.ts")).needSpecific({ action, filter });
    const { dryRun = false } = options;
    const body = options.body === undefined ? undefined : await readBody(options.body);
    const outcome = await office.give({ action, filter, body, dryRun });
    const { count, skipped } = outcome;
    if (count === 0 && ids.length > 0) {
      throw new HubError(
        "order.not_applicable",
        `nothing was ${DONE[action]}: ${skipped > 0 ? NOT_APPLICABLE[action] : "the filter leaves out every id"}`,
      );
    }
    if (options.json) return print(JSON.stringify({ action, dryRun, ...outcome }));
    const examples =
      outcome.ids
        .slice(0, 10)
        .map((id) => `\n  ${id}`)
        .join("") + (count > 10 ? "\n  …" : "");
    print(
      `${plural(count, "message")} ${dryRun ? "would be " : ""}${DONE[action]}${action === "resubmit" && !dryRun ? ", as" : ""}${examples}`,
    );
    if (skipped > 0 && ids.length > 0) print(`${plural(skipped, "message")} left alone: ${NOT_APPLICABLE[action]}.`);
    if (office.stopped && count > 0 && action !== "terminate") print("No hub is running. To go on: crossdock run");
  });
}

/** The one record in a file, as JSON. */
async function readBody(file: string): Promise<string> {
  const [{ readFile }, { formatFor, loadCodec }, { stringifyJson }, { defaultLimits }] = await Promise.all([
    import("node:fs/promises"),
    import("../formats/registry.ts"),
    import("../formats/json/write.ts"),
    import("../message/limits.ts"),
  ]);
  try {
    const format = /\.(csv|tsv|xml)$/i.test(file) ? formatFor({ name: file }) : { type: "json" };
    const codec = await loadCodec(format.type);
    const expectation = { objects: {}, limits: defaultLimits };
    const scanner = codec.scanner(format, expectation);
    const content = await readFile(file === "-" ? "/dev/stdin" : file);
    const chunks = [...scanner.push(content), ...scanner.end()];
    const text = content.toString().trim();
    // A list is one body, as that of a group is.
    if (format.type === "json" && text.startsWith("[")) return (JSON.parse(text), text);
    if (chunks.length !== 1 || chunks[0].count !== 1) throw new Error("it must hold exactly one record");
    // JSON is kept as it was typed, so that a decimal keeps its last zeros.
    return format.type === "json"
      ? Buffer.from(chunks[0].data).toString()
      : stringifyJson(codec.reader(chunks[0], expectation).next());
  } catch (error) {
    const line = error instanceof HubError && error.line ? `, line ${error.line}` : "";
    throw new HubError("order.bad_body", `${file}${line}: ${messageOf(error)}`, {
      remedy: "Nothing was changed. Begin from crossdock messages show ID --body.",
    });
  }
}
