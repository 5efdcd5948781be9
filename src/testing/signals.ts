import { legsOf, type FlowPlan, type Release } from "../engine/release.ts";
import { innerPlan } from "../project/legs.ts";
import { NO_SOURCE } from "../project/sources.ts";

/** The object that all of a topic's publishers send, if there is one. */
function objectOf({ flows }: Release, topic: string): string | undefined {
  const objects = flows
    .flatMap((flow) => legsOf(flow).at(-1)!.destinations)
    .flatMap(({ kind, options, object }) =>
      kind === "topic" && (options as { topic: string }).topic === topic ? [object] : [],
    );
  return new Set(objects).size === 1 ? objects[0] : undefined;
}

/** A flow by which a test publishes to a topic, in place of the project's own publishers. */
export function publisherFor(release: Release, topic: string): FlowPlan {
  const object = objectOf(release, topic);
  const options = { topic, unmatched: "suspend" };
  return {
    name: `topic ${topic}`,
    source: { ...NO_SOURCE.plan!, object },
    destinations: [{ ...innerPlan("topic", topic, false), options, object }],
    ordered: false,
    later: [],
  };
}

/** The release, with those of these flows that `publisherFor` has made. */
export function withPublishers(release: Release, flows: FlowPlan[]): Release {
  const added = flows.filter((flow) => !release.flows.includes(flow));
  if (added.length === 0) return release;
  const keyed = added.map(({ name, source: { object } }) => ({
    name,
    object,
    fields: object && release.objects[object].key,
  }));
  const code = `${release.code}
module.exports.build = ((build) => (runtime) => {
  const program = build(runtime);
  for (const { name, object, fields } of ${JSON.stringify(keyed)}) {
    const key = fields && ((body) => runtime.$key(fields.map((field) => body[field])));
    const admit = runtime.$admit({ verbs: [], object, check: program.checkers[object], key });
    program.flows[name] = { admit, steps: () => true, destinations: [{}] };
  }
  return program;
})(module.exports.build);`;
  return { ...release, flows: [...release.flows, ...added], code };
}
