import { Checkbox, TextInput } from "@mantine/core";
import { ListFilter } from "lucide-react";
import { useState } from "react";
import type { Folded } from "./syncs.ts";
import { needsAttention } from "./trouble.ts";

// Up to this many are taken in at a glance.
const FEW = 8;

function namesOf({ flow, source, stops, readers = [] }: Folded): string {
  const ends = [source ?? [], ...readers.map(({ source }) => source ?? []), ...stops.map(({ ends }) => ends)].flat();
  return [flow, ...ends.flatMap(({ system, name }) => [system, name])].join("\n").toLowerCase();
}

/** Narrows many flows, by what they are called or connect, and by whether they need attention. */
export function useFlowFilter(flows: Folded[]) {
  const [text, setText] = useState("");
  const [troubled, setTroubled] = useState(false);
  if (flows.length <= FEW) return { found: flows, controls: null };
  const wanted = text.trim().toLowerCase();
  return {
    found: flows.filter((flow) => (!troubled || needsAttention(flow)) && namesOf(flow).includes(wanted)),
    controls: (
      <>
        <Checkbox
          size="xs"
          label="Only those that need attention"
          checked={troubled}
          onChange={(event) => setTroubled(event.currentTarget.checked)}
        />
        <TextInput
          size="xs"
          w={210}
          aria-label="Filter the flows"
          placeholder="Flow, system or topic"
          leftSection={<ListFilter size={14} />}
          value={text}
          onChange={(event) => setText(event.currentTarget.value)}
        />
      </>
    ),
  };
}
