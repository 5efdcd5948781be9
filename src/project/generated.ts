import { distinguish, linkDestinations, type CompiledDestination } from "./destinations.ts";
import type { CompiledFlow } from "./flows.ts";
import { NO_SOURCE } from "./sources.ts";

/**
 * A flow whose messages the hub writes itself, so that they have the retries, order and repair of any destination.
 * `narrow` may change a destination's program, once it has its name.
 */
export function generatedFlow(
  name: string,
  kind: "onComplete" | "alerts",
  destinations: CompiledDestination[],
  narrow = ({ program }: CompiledDestination) => program,
): CompiledFlow {
  distinguish(destinations);
  linkDestinations(destinations);
  const plans = destinations.map(({ plan }) => plan);
  const firsts = destinations.filter(({ plan }) => plan.after === undefined).map(narrow);
  // What no `where` asks for is not wanted, rather than a message with no route.
  const steps = `((all) => ($m) => all.some(({ where }) => !where || where($m)))([${firsts.join(", ")}])`;
  return {
    plan: {
      name,
      source: { ...NO_SOURCE.plan!, kind },
      destinations: plans,
      ordered: plans.some(({ ordered }) => ordered),
      later: [],
    },
    programs: [[name, `{ admit() {}, steps: ${steps}, destinations: [${destinations.map(narrow).join(", ")}] }`]],
  };
}
