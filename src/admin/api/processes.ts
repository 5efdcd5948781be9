import * as z from "zod";
import { sightOf } from "../masking/sight.ts";
import { limit, outcome } from "../shapes/common.ts";
import { instance, instanceFilter, instanceGroup, instancePage } from "../shapes/processes.ts";
import { route } from "./route.ts";

const listing = () => import("../processes/list.ts");
const ordering = () => import("../processes/orders.ts");

const order = instanceFilter.extend({
  ids: z.array(z.string()).min(1).max(10_000).optional(),
  all: z.boolean().optional().describe("Every instance to which it applies, if there is no filter."),
  dryRun: z.boolean().default(false),
});

export const processRoutes = [
  route({
    at: "GET /processes",
    summary: "Find the instances of processes",
    needs: ["view"],
    query: instanceFilter.extend({
      order: z.enum(["newest", "oldest"]).default("newest"),
      limit: limit(50, 1000),
      cursor: z.coerce
        .number()
        .int()
        .optional()
        .describe("The next of the page before, with the same filter and order."),
    }),
    answer: instancePage,
    async handle({ office, query: { order, limit, cursor, state, ...filter } }) {
      const course = { newest: order === "newest", limit, after: cursor };
      return (await listing()).pageOf(office.store.aside, { ...filter, states: state }, await sightOf(office), course);
    },
  }),
  route({
    at: "GET /processes/summary",
    summary: "Group the suspended instances by their cause",
    needs: ["view"],
    answer: z.array(instanceGroup),
    handle: async ({ office }) => (await listing()).summary(office.inspector(), await sightOf(office)),
  }),
  route({
    at: "GET /processes/:id",
    summary: "One instance: what it waits for, and its history",
    needs: ["view"],
    query: z.strictObject({
      from: z.coerce
        .number()
        .int()
        .min(0)
        .optional()
        .describe("The place of the first event. By default it gives the last."),
      limit: limit(100, 1000),
    }),
    answer: instance,
    async handle({ office, params, query }) {
      const { showInstance } = await import("../processes/show.ts");
      return showInstance(office.inspector(), params.id, await sightOf(office), query);
    },
  }),
  route({
    at: "POST /processes/retry",
    summary: "Have suspended instances go on from where they stopped",
    needs: ["operate"],
    body: order.extend({ current: z.boolean().optional().describe("Move them to the current release's code.") }),
    answer: outcome,
    handle: async ({ office, body: { all, dryRun, current, state, ...filter } }) =>
      (await ordering()).giveOrder(office, {
        action: "retry",
        current,
        filter: { ...filter, states: state },
        all,
        dryRun,
      }),
  }),
  route({
    at: "POST /processes/terminate",
    summary: "End unfinished instances",
    needs: ["operate"],
    body: order.extend({ undo: z.boolean().optional().describe("Undo their calls first.") }),
    answer: outcome,
    handle: async ({ office, body: { all, dryRun, undo, state, ...filter } }) =>
      (await ordering()).giveOrder(office, {
        action: "terminate",
        undo,
        filter: { ...filter, states: state },
        all,
        dryRun,
      }),
  }),
];
