import * as z from "zod";
import { journal } from "../journal.ts";
import { report, reportCsv } from "../report.ts";
import { moment } from "../shapes/messages.ts";
import { reportRow } from "../shapes/report.ts";
import { Download, route } from "./route.ts";

const CSV = "text/csv";
const TYPES = { csv: CSV, ndjson: "application/x-ndjson" };

const span = { since: moment.optional(), until: moment.optional(), flow: z.string().optional() };

export const reportRoutes = [
  route({
    at: "GET /report",
    summary: "Count and time each flow's messages by the hour or day",
    needs: ["view"],
    query: z.strictObject({
      by: z.enum(["hour", "day"]).default("hour"),
      ...span,
      timezone: z.string().optional().describe("As Europe/Berlin. By default, the hub's."),
      format: z.enum(["json", "csv"]).default("json"),
    }),
    answer: z.array(reportRow),
    downloads: [CSV],
    async handle({ office, query }) {
      const rows = await report(office, query);
      if (query.format === "json") return rows;
      return new Download(`${CSV}; charset=utf-8`, `report-by-${query.by}.csv`, reportCsv(rows));
    },
  }),
  route({
    at: "GET /journal",
    summary: "Export how each message ended; the header Crossdock-Until has the since of the next export",
    needs: ["view"],
    query: z.strictObject({ ...span, format: z.enum(["ndjson", "csv"]).default("ndjson") }),
    downloads: Object.values(TYPES),
    async handle({ office, query, exchange }) {
      const { until, content } = await journal(office, query);
      const end = new Date(until).toISOString();
      exchange.response.setHeader("crossdock-until", end);
      return new Download(`${TYPES[query.format]}; charset=utf-8`, `journal-${end}.${query.format}`, content);
    },
  }),
];
