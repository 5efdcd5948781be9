import * as z from "zod";
import { HubError } from "../../message/errors.ts";
import { NOTE_MAX } from "../releases/note.ts";
import { RELEASES_KEPT } from "../releases/records.ts";
import { limit } from "../shapes/common.ts";
import { deployed, folderState, releaseDetail, releaseRow } from "../shapes/releases.ts";
import { route } from "./route.ts";

const wish = { note: z.string().max(NOTE_MAX).optional(), dryRun: z.boolean().default(false) };
const listing = () => import("../releases/list.ts");
const deploying = () => import("../releases/deploy.ts");

function numberOf(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new HubError("release.unknown", "a release is known by its number");
}

export const releaseRoutes = [
  route({
    at: "GET /releases",
    summary: "List the releases, newest first",
    needs: ["view"],
    query: z.strictObject({ limit: limit(RELEASES_KEPT, RELEASES_KEPT) }),
    answer: z.array(releaseRow),
    handle: async ({ office, query }) => (await listing()).listReleases(office, query.limit),
  }),
  route({
    at: "GET /releases/folder",
    summary: "Say whether the project's folder differs from the current release",
    needs: ["view"],
    answer: folderState,
    handle: async ({ office }) => (await listing()).folderState(office),
  }),
  route({
    at: "GET /releases/:release",
    summary: "Show a release's files, and how they differ from those of the one before, or of another",
    needs: ["deploy"],
    query: z.strictObject({ against: z.coerce.number().int().min(1).optional() }),
    answer: releaseDetail,
    handle: async ({ office, params, query }) =>
      (await listing()).showRelease(office, numberOf(params.release), query.against),
  }),
  route({
    at: "POST /releases",
    summary: "Check the project's folder, and deploy it",
    needs: ["deploy"],
    body: z.strictObject({
      ...wish,
      digest: z.string().optional().describe("That of a dry run. It is refused if the folder has changed since."),
    }),
    answer: deployed,
    handle: async ({ office, body }) => (await deploying()).deploy(office, body),
  }),
  route({
    at: "POST /releases/rollback",
    summary: "Make a new release of an earlier one's files",
    needs: ["deploy"],
    body: z.strictObject({
      release: z.number().int().min(1).optional().describe("Default: the current release's previous."),
      ...wish,
    }),
    answer: deployed,
    handle: async ({ office, body }) => (await deploying()).rollBack(office, body),
  }),
];
