import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";
import type { Checked, Fault, Folder } from "../../../../../src/admin/shapes/project.ts";
import { ask, queries } from "../../../shared/api.ts";
import { languageOf } from "../places.ts";
import { offsetAt } from "../text/lines.ts";
import { type Path, pathAt, readTree } from "../text/tree.ts";
import { changesOf, type Draft, textsOf } from "./draft.ts";

export const PAUSE_MS = 400;
const NONE: PlacedFault[] = [];

export interface PlacedFault extends Fault {
  /** In its file, as that was when it was checked. */
  path: Path;
}

export interface Check {
  faults: PlacedFault[];
  /** The faults are those of an earlier draft. */
  pending: boolean;
  error: Error | null;
}

export function pathOfLine(file: string, text: string | undefined, line: number, column?: number): Path {
  const tree = text !== undefined && languageOf(file) === "yaml" ? readTree(text) : undefined;
  if (!tree) return [];
  // With no column, the line is meant for the first key that is on it.
  const start = offsetAt(text!, line, 1);
  return pathAt(tree, column ? offsetAt(text!, line, column) : start + /^[\s-]*/.exec(text!.slice(start))![0].length);
}

export const rereadFolder = () => queries.invalidateQueries({ queryKey: ["/project"] });

/** Has the hub check the draft at each pause in typing. */
export function useCheck(draft: Draft, folder: Folder): Check {
  const [paused] = useDebouncedValue(draft, PAUSE_MS);
  const changes = useMemo(() => changesOf(paused), [paused]);
  const { data, error, isFetching } = useQuery({
    queryKey: ["/project/check", folder.version, changes],
    async queryFn({ signal }) {
      const checked = await ask<Checked>("POST", "/project/check", { changes }, signal);
      const texts = textsOf(paused, folder);
      const place = ({ file, line, column }: Fault) => pathOfLine(file, texts.get(file), line, column);
      return {
        moved: checked.folder !== folder.version,
        faults: checked.faults.map((one) => ({ ...one, path: place(one) })),
      };
    },
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  useEffect(() => {
    if (data?.moved) void rereadFolder();
  }, [data]);
  return { faults: data?.faults ?? NONE, pending: isFetching || paused !== draft, error };
}
