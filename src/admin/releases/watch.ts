import { problemOf } from "../../message/errors.ts";
import { surveyFolder } from "../../project/load.ts";
import { ProjectFiles } from "../../project/snapshot.ts";
import { Bell } from "../../world/clock.ts";
import type { Host } from "../host.ts";
import { deploySaved, type Site } from "./deploy.ts";
import { stampOf } from "./folder.ts";
import { currentRelease } from "./records.ts";

// Asking is the same on every disk and in a container, and sees a file that an editor replaces.
const POLL_MS = 150;

/** Deploys the folder each time that it is saved, until the function that it returns is called. */
export function watchFolder(site: Site & { host: Host }): () => Promise<void> {
  const { root, store, clock, host } = site;
  const bell = new Bell(clock);
  let watching = true;
  let files = new ProjectFiles(root);
  let stamp = "";

  async function untilSaved(): Promise<void> {
    // An editor may write in several steps.
    for (let last = stamp; watching;) {
      await bell.wait(POLL_MS);
      const now = await stampOf(files).catch(() => last);
      if (now !== stamp && now === last) return void (stamp = now);
      last = now;
    }
  }

  const loop = (async () => {
    let refused = false;
    // The first round catches what was saved during the start, which has told of the folder's faults already.
    for (let first = true; watching; first = false) {
      try {
        files = await surveyFolder(root);
        stamp = await stampOf(files);
        const deployed = await deploySaved(site);
        if (refused && !deployed) host.hub.context.log({ level: "info", message: "the folder is sound again" });
        refused = false;
      } catch (error) {
        refused = true;
        const message = `the folder is refused, so release ${await currentRelease(store).catch(() => "")} runs on`;
        if (!first && watching) host.hub.context.log({ level: "error", message, ...problemOf(error, "hub.failed") });
      }
      await untilSaved();
    }
  })();
  return () => {
    watching = false;
    bell.ring();
    return loop;
  };
}
