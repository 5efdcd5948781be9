import { sightOf } from "../masking/sight.ts";
import { detailOf, overviewOf } from "../overview.ts";
import { flowDetail, overview } from "../shapes/overview.ts";
import { route } from "./route.ts";

export const overviewRoutes = [
  route({
    at: "GET /overview",
    summary: "Tell how the hub stands: what each flow connects, its rates and backlog, and what is down",
    needs: ["view"],
    answer: overview,
    handle: async ({ host, office }) => overviewOf(host, await sightOf(office)),
  }),
  route({
    at: "GET /overview/:flow",
    summary: "Tell a flow's steps, next runs and recent rates",
    needs: ["view"],
    answer: flowDetail,
    handle: ({ host, office, params }) => detailOf(host, office.login, params.flow),
  }),
];
