import { Button, Group, Loader, SimpleGrid, Stack, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { useSearchParams } from "wouter";
import type { Trial, Tried } from "../../../../src/admin/shapes/project.ts";
import { ask, Refusal } from "../../shared/api.ts";
import { Code } from "../../shared/code.tsx";
import { useLogin } from "../../shared/login.ts";
import { Section } from "../../shared/page.tsx";
import { Failure } from "../../shared/states.tsx";
import { pathOfLine, PAUSE_MS } from "./draft/check.ts";
import { changesOf } from "./draft/draft.ts";
import { useWorkspace } from "./draft/workspace.ts";
import { ResultContext } from "./form/mapping.tsx";
import { sampleOf } from "./form/objects.ts";
import { type Sample, StoredMessages, storedSample } from "./samples.tsx";
import { readTree, textAt } from "./text/tree.ts";

/** Samples may be real messages, so they last only as long as the page. */
const samples = new Map<string, Sample>();

/** A map's form or text, and below it what the map makes of a sample. */
export function WithTrial({ map, children }: { map: string; children: ReactNode }) {
  const workspace = useWorkspace();
  const login = useLogin();
  const message = useSearchParams()[0].get("message");
  const tree = workspace.find("maps", map)?.tree;
  const [from, isCode] = [textAt(tree, "from"), textAt(tree, "code") !== ""];
  const place = `${login.name} ${map}`;
  const [own, setOwn] = useState(samples.get(place));
  const keep = (sample?: Sample) => {
    if (sample) samples.set(place, sample);
    else samples.delete(place);
    setOwn(sample);
  };
  const sample = own ?? {
    body: sampleOf(workspace, from),
    origin: from ? `Drafted from ${from}` : "Type a body, as JSON",
  };
  const seesBodies = login.may("view") && login.may("bodies");
  const { mutate: load, ...loading } = useMutation({
    mutationFn: (id: string) => storedSample(id, map),
    onSuccess: keep,
  });
  useEffect(() => {
    if (message && seesBodies) load(message);
  }, [message, seesBodies, load]);

  const { body, headers, key } = sample;
  const wish = JSON.stringify({ changes: changesOf(workspace.draft), map, body, headers, key } satisfies Trial);
  const [paused] = useDebouncedValue(wish, PAUSE_MS);
  const trial = useQuery({
    queryKey: ["/project/try", workspace.folder.version, paused],
    queryFn: ({ signal }) => ask<Tried>("POST", "/project/try", JSON.parse(paused), signal),
    // A file of code may call out to anything, so it runs only when asked to.
    enabled: !isCode && tree !== undefined,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const { data, error } = trial;
  const busy = trial.isFetching || (paused !== wish && !isCode);

  const [, file, line, text] = /\(([^()]+):(\d+)\): (.*)/s.exec(data?.problem?.error ?? "") ?? [];
  const failure = file ? { path: pathOfLine(file, workspace.texts.get(file), Number(line)), text } : undefined;

  let result = <Code label="Result" language="json" value={data?.body ?? ""} minHeight="8rem" maxHeight="22rem" />;
  if (error instanceof Refusal && error.code === "project.invalid")
    result = (
      <Text size="sm" c="dimmed">
        The map is tried as soon as the draft's faults are mended.
      </Text>
    );
  else if (error) result = <Failure error={error} />;
  else if (data?.problem)
    result = <Failure error={new Refusal(422, { ...data.problem, detail: data.problem.error })} />;
  const actions = (
    <>
      {own && from && (
        <Button size="xs" variant="default" onClick={() => keep()}>
          Draft from {from}
        </Button>
      )}
      {seesBodies && <StoredMessages map={map} onPick={load} />}
      {isCode && (
        <Button size="xs" variant="default" disabled={paused !== wish} onClick={() => void trial.refetch()}>
          Run the code
        </Button>
      )}
    </>
  );
  return (
    <>
      <ResultContext value={{ result: data?.body && !error ? readTree(data.body) : undefined, failure }}>
        {children}
      </ResultContext>
      <Section title="Try it" about={sample.origin} actions={actions}>
        {loading.error && (
          <Text size="sm" c="red" mb="xs">
            {loading.error.message}
          </Text>
        )}
        <SimpleGrid type="container" cols={{ base: 1, "560px": 2 }}>
          <Stack gap={4}>
            <Text size="sm" fw={500}>
              Sample
            </Text>
            <Code
              label="Sample"
              language="json"
              value={body}
              minHeight="8rem"
              maxHeight="22rem"
              onChange={(typed) => keep({ ...sample, body: typed, origin: "Your own sample" })}
            />
          </Stack>
          <Stack gap={4} aria-busy={busy}>
            <Group gap="xs">
              <Text size="sm" fw={500}>
                Result
              </Text>
              {busy && <Loader size={12} color="gray" />}
            </Group>
            {result}
          </Stack>
        </SimpleGrid>
      </Section>
    </>
  );
}
