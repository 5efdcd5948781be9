import { loadProject } from "../../src/project/load.ts";
import { FAULT_POINTS, Story } from "./story.ts";

export interface Report {
  seeds: number;
  messages: number;
  crashes: number;
  /** The named fault points at which no seed crashed. */
  missed: string[];
  /** The first seed that broke the promise, and how. */
  failure?: { seed: number; error: string };
}

/** `folder` holds the simulation's project. */
export async function simulate(folder: string, first: number, count: number): Promise<Report> {
  const projects = await Promise.all(["7d", "1s"].map((RETENTION) => loadProject(folder, { env: { RETENTION } })));
  const releases = projects.map(({ release }) => ({ ...release, root: "/p" }));
  const missed = new Set(FAULT_POINTS);
  const report: Report = { seeds: 0, messages: 0, crashes: 0, missed: [] };
  for (let seed = first; seed < first + count && !report.failure; seed++) {
    const story = new Story(seed, releases);
    await story
      .tell()
      .catch(
        (error) => (report.failure = { seed, error: error.code === "ERR_ASSERTION" ? error.message : error.stack }),
      );
    report.seeds++;
    report.messages += story.ledger.given.length;
    report.crashes += story.crashes.length;
    for (const point of story.crashes) missed.delete(point);
  }
  return { ...report, missed: [...missed] };
}
