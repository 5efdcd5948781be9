import { Button, Menu } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ChevronDown } from "lucide-react";
import { useState } from "react";
import type { Journey } from "../../../../src/admin/shapes/journey.ts";
import type { Page } from "../../../../src/admin/shapes/messages.ts";
import { ask, withQuery } from "../../shared/api.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { messageHref } from "../../shared/links.ts";
import { useWorkspace } from "./draft/workspace.ts";
import { usesOf } from "./form/uses.ts";

const OFFERED = 5;

export interface Sample {
  body: string;
  headers?: string;
  key?: string;
  /** Where it is from, in words. */
  origin: string;
}

/** A stored message as it was when it reached a map, as far as this login may see it. */
export async function storedSample(id: string, map: string): Promise<Sample> {
  const { stages, key, flow, sight } = await ask<Journey>("GET", messageHref(id));
  const at = stages.findIndex(({ name }) => name === `map ${map}`);
  const before = at < 0 ? stages : stages.slice(0, at);
  const stage = before.findLast(({ text }) => text !== undefined);
  if (stage?.shown?.form !== "whole" || stage.shown.format !== "json")
    throw new Error("That message has no body that can serve as a sample");
  const origin = `Message ${key ?? id} of ${flow}${sight === "masked" ? ", with sensitive fields masked" : ""}`;
  return { body: stage.text!, headers: before.findLast((one) => one.headers)?.headers, key: key ?? undefined, origin };
}

/** Offers messages of the flows that use a map: those that are suspended first. */
export function StoredMessages({ map, onPick }: { map: string; onPick: (id: string) => void }) {
  const workspace = useWorkspace();
  const [opened, setOpened] = useState(false);
  const { data, error } = useQuery({
    queryKey: ["samples", map],
    enabled: opened,
    async queryFn() {
      const flows = new Set(
        usesOf(workspace, "maps", map).flatMap(({ path }) => (path[0] === "flows" ? [path[1]] : [])),
      );
      const asked = ["suspended", undefined].flatMap((state) =>
        [...flows].map((flow) => withQuery("/messages", { flow, state, limit: OFFERED })),
      );
      // A flow that is only in the draft is not known to the hub.
      const pages = await Promise.allSettled(asked.map((path) => ask<Page>("GET", path)));
      const rows = pages.flatMap((page) => (page.status === "fulfilled" ? page.value.messages : []));
      return [...new Map(rows.map((row) => [row.id, row])).values()].slice(0, OFFERED * 2);
    },
  });
  return (
    <Menu opened={opened} onChange={setOpened} position="bottom-end" shadow="md">
      <Menu.Target>
        <Button size="xs" variant="default" rightSection={<ChevronDown size={14} />}>
          Use a stored message
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {data?.map(({ id, key, flow, state }) => (
          <Menu.Item key={id} rightSection={<StateBadge state={state} />} onClick={() => onPick(id)}>
            {flow}: {(key ?? id).slice(0, 40)}
          </Menu.Item>
        ))}
        {!data?.length && (
          <Menu.Item disabled>
            {error?.message ?? (data ? "No flow that uses this map has a message" : "Looking")}
          </Menu.Item>
        )}
      </Menu.Dropdown>
    </Menu>
  );
}
