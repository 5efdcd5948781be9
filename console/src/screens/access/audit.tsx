import { Button, Center, Code, NativeSelect, Table, Text, TextInput } from "@mantine/core";
import { useDebouncedValue, useInputState } from "@mantine/hooks";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import type { AuditPage, AuditRow } from "../../../../src/admin/shapes/access.ts";
import { ask, withQuery } from "../../shared/api.ts";
import { Section } from "../../shared/page.tsx";
import { Empty, Loaded } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";

const ACTIONS = [
  { value: "", label: "All actions" },
  { value: "messages", label: "Messages" },
  { value: "flows", label: "Flows" },
  { value: "processes", label: "Processes" },
  { value: "releases", label: "Releases" },
  { value: "project", label: "Edits" },
  { value: "users", label: "Users" },
  { value: "tokens", label: "Tokens" },
  { value: "session", label: "Logins" },
  { value: "session.refused", label: "Failed logins" },
];

export function Audit() {
  const [name, setName] = useInputState("");
  const [action, setAction] = useInputState("");
  const [by] = useDebouncedValue(name.trim(), 250);
  const audit = useInfiniteQuery({
    queryKey: ["/audit", by, action],
    queryFn: ({ pageParam: before, signal }) =>
      ask<AuditPage>("GET", withQuery("/audit", { by, action, before, limit: 50 }), undefined, signal),
    initialPageParam: "",
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ records }) => records),
    placeholderData: keepPreviousData,
  });
  return (
    <Section
      title="Audit record"
      about="Who changed what, newest first. It is kept for 400 days."
      flush
      actions={
        <>
          <TextInput aria-label="By whom" placeholder="User or token" w={160} value={name} onChange={setName} />
          <NativeSelect aria-label="Action" data={ACTIONS} value={action} onChange={setAction} />
        </>
      }
    >
      <Loaded query={audit}>
        {(records) =>
          records.length > 0 ? (
            <List records={records} />
          ) : (
            <Empty icon={ScrollText} title={audit.hasNextPage ? "Nothing recent matches" : "Nothing matches"} />
          )
        }
      </Loaded>
      {audit.hasNextPage && (
        <Center p="sm">
          <Button variant="default" loading={audit.isFetchingNextPage} onClick={() => void audit.fetchNextPage()}>
            Show older
          </Button>
        </Center>
      )}
    </Section>
  );
}

function inWords(detail: AuditRow["detail"] = {}): string {
  const text = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(detail)
    .map(([name, value]) => `${name}: ${[value].flat().map(text).join(", ") || "none"}`)
    .join(" · ");
}

function List({ records }: { records: AuditRow[] }) {
  const heads = ["When", "Who", "From", "Action", "Subject"];
  return (
    <Table style={{ whiteSpace: "nowrap" }} tabIndex={0} aria-label="Audit record">
      <Table.Thead>
        <Table.Tr>
          {heads.map((head) => (
            <Table.Th key={head}>{head}</Table.Th>
          ))}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {records.map(({ id, at, by, action, subject, detail }) => (
          <Table.Tr key={id}>
            <Table.Td>
              <Time at={at} absolute />
            </Table.Td>
            <Table.Td fw={500}>
              {by.name}
              <Text span inherit c="dimmed" fw={400}>
                {by.kind === "token" ? " (token)" : by.name ? "" : "unknown"}
              </Text>
            </Table.Td>
            <Table.Td c="dimmed">{by.kind === "command" ? "command line" : by.from}</Table.Td>
            <Table.Td>
              <Code c={action === "session.refused" ? "red" : undefined}>{action}</Code>
            </Table.Td>
            <Table.Td miw={260} style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
              {subject}
              <Text inherit c="dimmed" fz={subject && "xs"}>
                {inWords(detail)}
              </Text>
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
