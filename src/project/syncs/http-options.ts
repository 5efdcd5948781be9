import type { z } from "zod";
import { readOptions } from "../../adapters/http/read-declaration.ts";
import { routeAuth } from "../../adapters/http/route-declaration.ts";
import { sending } from "../../adapters/http/sending.ts";
import type { Kit } from "../../message/declaration.ts";
import { rateOption } from "../schemas.ts";

export const SCHEDULE = "every 1m";

export type ApiOptions = z.output<ReturnType<typeof apiOptions>>;

export function apiOptions(kit: Kit) {
  const { z, text, flag, count, duration } = kit;
  const { page, since } = readOptions(kit);
  const http = text().describe("A method and a path. The method may be left out.");
  const format = z.unknown().optional().describe("A format's name, or its options with `type`. By default, JSON.");
  const endpoint = <Shape extends z.ZodRawShape>(shape: Shape) =>
    z.preprocess((value) => (typeof value === "string" ? { http: value } : value), z.strictObject({ http, ...shape }));
  const request = {
    system: text().optional().describe("Another system than the member's."),
    ...sending(kit),
    format,
    timeout: duration().optional().describe("In place of the member's."),
  };
  const pages = { ...request, page, records: text().optional().describe("The path of the list, as `data.items`.") };
  const times = {
    schedule: text().optional().describe(`When the list is read. Default: \`${SCHEDULE}\`.`),
    timezone: text().optional().describe("The zone of a cron line. By default, the machine's."),
  };
  const body = z.record(z.string(), z.unknown()).optional().describe("Constant fields to send.");
  return z.strictObject({
    list: endpoint({
      ...pages,
      since,
      whole: duration().prefault("1h").describe("With `since`: how often all is read, which finds deletes."),
      brief: flag().optional().describe("Its records lack fields, so each is fetched. By default, a sample tells."),
      ...times,
    }).describe("Gives all records, as `GET /customers`."),
    get: endpoint(request).optional().describe("Gives one, as `GET /customers/{{ id }}`."),
    create: endpoint({ ...request, body })
      .optional()
      .describe("As `POST /customers`."),
    update: endpoint({
      ...request,
      body,
      send: z.enum(["whole", "changed"]).optional().describe("By default `changed` for PATCH, and else `whole`."),
    })
      .optional()
      .describe("As `PUT /customers/{{ id }}`, or with PATCH."),
    delete: endpoint({ ...request, body })
      .optional()
      .describe("As `DELETE /customers/{{ id }}`."),
    search: endpoint(pages)
      .optional()
      .describe("Finds what a create of unknown outcome made, as `GET /customers?email={{ body.email }}`."),
    webhook: endpoint({
      auth: routeAuth(kit).optional().describe("Who may call. Required unless the hub listens on loopback."),
      format,
      id: text()
        .optional()
        .describe("An expression for the record's id, or a list of ids. By default, it is looked for."),
    })
      .optional()
      .describe("A route that the hub serves, by which the API says that a record has changed."),
    wrap: text().optional().describe("The field that holds the record in requests and answers."),
    deleted: text().optional().describe("An expression that is true of a record that the API keeps after its delete."),
    lag: duration().prefault("2s").describe("How long a new record may take to show in the list."),
    rate: rateOption(kit).optional().describe("The most requests for a time, as `10/s`."),
    concurrency: count().prefault(8).describe("The most requests at once."),
    timeout: duration().prefault("30s").describe("How long one request may take."),
    ...times,
  });
}
