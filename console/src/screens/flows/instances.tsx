import { Anchor } from "@mantine/core";
import { Link } from "wouter";
import type { LiveProcess } from "../../../../src/admin/shapes/processes.ts";
import { count, plural } from "../../shared/format.ts";
import { instancesHref } from "../../shared/links.ts";

/** In place of the source of the flow that is a process's inbox. */
export function Instances({ process: { name, counts } }: { process: LiveProcess }) {
  const { running, waiting, suspended } = counts;
  return (
    <>
      inbox of{" "}
      <Anchor
        component={Link}
        href={instancesHref({ process: name })}
        underline="always"
        c={suspended > 0 ? "red" : undefined}
      >
        {plural(running + waiting + suspended, "instance")}
        {suspended > 0 && `, ${count(suspended)} suspended`}
      </Anchor>
    </>
  );
}
