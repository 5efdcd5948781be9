import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const root = join(here, "../..");

const constant = (file, name, value) => [file, new RegExp(`(?<=const ${name} = )[^;]+`), String(value)];

// So that a few dozen messages fill several chunks, batches, lines, pieces of a group and tiers of keyed state.
const SMALL = [
  constant("src/formats/format.ts", "CHUNK_BYTES", 400),
  constant("src/formats/format.ts", "CHUNK_RECORDS", 8),
  constant("src/engine/destination-shift.ts", "LINE_ENTRIES", 12),
  constant("src/engine/upload.ts", "GATHERED_BYTES", 1000),
  constant("src/engine/holds.ts", "KNOWN_MAX", 4),
  constant("src/engine/junctions/junction.ts", "KEYED_AT_ONCE", 6),
  constant("src/engine/junctions/groups.ts", "PIECE_BYTES", 100),
  constant("src/engine/junctions/leavers.ts", "BATCHES_MAX", 1),
  constant("src/engine/junctions/leavers.ts", "NOTED_MAX", 10),
  constant("src/engine/subscriptions.ts", "SEGMENTS_AT_ONCE", 2),
  constant("src/store/sqlite/keyed.ts", "FIRST_TIER_ROWS", 4),
  constant("src/store/sqlite/keyed.ts", "GROWTH", 2),
  constant("src/store/sqlite/keyed.ts", "SWEPT_ROWS", 5),
  ["src/store/sqlite/keyed.ts", "Math.max(count, 1024)", "Math.max(count, 2)"],
  constant("src/process/cache.ts", "CACHE_BYTES", 40_000),
  constant("src/process/lane.ts", "LANE_CALLS", 4),
  constant("src/process/mailbox.ts", "PAGE", 2),
  constant("src/process/play.ts", "ROUNDS_MAX", 3),
  constant("src/process/resident.ts", "MESSAGES_AT_ONCE", 3),
  constant("src/process/resident.ts", "EXPIRED_AT_ONCE", 2),
  constant("src/process/shift.ts", "TIMERS_AT_ONCE", 2),
  constant("src/partners/haul.ts", "HELD_BYTES", 2000),
  constant("src/partners/outgoing.ts", "TASKS_AT_ONCE", 3),
  constant("src/partners/waiting.ts", "PAGE", 2),
  constant("src/cluster/member.ts", "LEASE_MS", 600),
  constant("src/cluster/member.ts", "BEAT_MS", 100),
  // As with threads, several jobs are under way, and share commits.
  ["src/engine/processor.ts", "readonly width = 1", "readonly width = 4"],
  ["src/admin/follower.ts", "./releases/stored.ts", "../../test/simulation/stored.ts"],
  // Instances that are due at once go in the order of their ids, so those must not be left to chance.
  ["src/engine/ids.ts", "random.readUIntBE(used, 6)", "(newToken.made = (newToken.made ?? 0) + 1)"],
];

/**
 * Runs seeds on the hub's own source, bundled, because an import that has to read the disk would let simulated time
 * run ahead. Each edit is `[file, text, replacement]`. With `only`, only that kind of story is told,
 * and with `clustered`, on three nodes.
 */
export async function simulate(first, count, { edits = [], only, clustered = false } = {}) {
  const left = new Set([...SMALL, ...edits]);
  const edit = ({ path }) => {
    let contents = readFileSync(path, "utf8");
    for (const one of left) {
      if (one[0] !== relative(root, path).replaceAll("\\", "/")) continue;
      contents = contents.replace(one[1], () => (left.delete(one), one[2]));
    }
    return { contents, loader: "ts" };
  };
  mkdirSync(join(root, "node_modules/.cache"), { recursive: true });
  const folder = mkdtempSync(join(root, "node_modules/.cache/simulation-"));
  try {
    const outfile = join(folder, "main.cjs");
    await build({
      entryPoints: [join(here, "main.ts")],
      outfile,
      bundle: true,
      platform: "node",
      packages: "external",
      supported: { "dynamic-import": false },
      define: { "import.meta.url": JSON.stringify(import.meta.url), CLUSTERED: `${clustered}` },
      plugins: [{ name: "edits", setup: (esbuild) => esbuild.onLoad({ filter: /\.ts$/ }, edit) }],
    });
    if (left.size > 0)
      throw new Error(`the source no longer has ${[...left].map(([file, text]) => `${text} in ${file}`).join(", ")}`);
    return await createRequire(import.meta.url)(outfile).simulate(here, first, count, only);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
