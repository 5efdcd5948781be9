import { Badge, Group, Stack, Text } from "@mantine/core";
import type { FileChange } from "../../../../src/admin/shapes/releases.ts";
import { Diff, type Language } from "../../shared/code.tsx";
import { count } from "../../shared/format.ts";

export function languageOf(path: string): Language {
  if (/\.ya?ml$/.test(path)) return "yaml";
  return /\.[cm]?[jt]sx?$/.test(path) ? "typescript" : path.endsWith(".json") ? "json" : "plain";
}

/** Each file's differences. */
export function Changes({ changes, maxHeight }: { changes: FileChange[]; maxHeight?: string }) {
  return (
    <Stack gap="md">
      {changes.map(({ path, status, added, removed, before, after }) => (
        <Stack key={path} gap={6}>
          <Group gap="xs">
            <Text ff="monospace" size="sm" fw={600} style={{ overflowWrap: "anywhere" }}>
              {path}
            </Text>
            {status !== "changed" && (
              <Badge variant="light" color={status === "added" ? "teal" : "red"}>
                {status}
              </Badge>
            )}
            {!!added && <Text size="xs" c="teal">{`+${count(added)}`}</Text>}
            {!!removed && <Text size="xs" c="red">{`−${count(removed)}`}</Text>}
          </Group>
          {before === undefined || after === undefined || before === after ? (
            <Text size="sm" c="dimmed">
              {before === undefined ? "It is too big to compare, or is not text." : "No line of it differs."}
            </Text>
          ) : (
            <Diff label={`Changes in ${path}`} language={languageOf(path)} {...{ before, after, maxHeight }} />
          )}
        </Stack>
      ))}
    </Stack>
  );
}
