import { Alert, Button, Center, Code, Loader, Paper, Stack, Text, ThemeIcon } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, Inbox, SearchX, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Refusal } from "./api.ts";
import { explain } from "./explain.ts";

export function Loading() {
  return (
    <Center py={64} role="status" aria-label="Loading">
      <Loader size="sm" color="gray" />
    </Center>
  );
}

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  color?: string;
  /** Why, or what to do. */
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, color = "gray", children, action }: EmptyProps) {
  return (
    <Stack align="center" ta="center" gap={6} py={48} px="md">
      <ThemeIcon variant="light" color={color} size={44} radius="xl" mb={6}>
        <Icon size={22} />
      </ThemeIcon>
      <Text fw={600} style={{ overflowWrap: "anywhere" }}>
        {title}
      </Text>
      {children && (
        <Text size="sm" c="dimmed" maw={460}>
          {children}
        </Text>
      )}
      {action && <div style={{ marginTop: 8 }}>{action}</div>}
    </Stack>
  );
}

/** A request that failed: why, and what to do. */
export function Failure({ error, retry }: { error: Error; retry?: () => void }) {
  const { what, remedy } = explain(error);
  return (
    <Alert color="red" icon={<CircleAlert size={18} />} style={{ overflowWrap: "anywhere" }}>
      <Stack gap={4} align="flex-start">
        <Text size="sm" fw={600} style={{ whiteSpace: "pre-wrap" }}>
          {what} {error instanceof Refusal && <Code fw={400}>{error.code}</Code>}
        </Text>
        {remedy && <Text size="sm">{remedy}</Text>}
        {retry && (
          <Button size="xs" variant="default" mt={4} onClick={retry}>
            Try again
          </Button>
        )}
      </Stack>
    </Alert>
  );
}

/** Shows what was asked for once it is there, and goes on showing it if asking again fails. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  const { data, error, refetch } = query;
  const failure = error && <Failure error={error} retry={() => void refetch()} />;
  if (data === undefined) return failure ?? <Loading />;
  return (
    <>
      {/* The shell tells of a hub that cannot be reached. */}
      {error instanceof Refusal && failure}
      {children(data)}
    </>
  );
}

/** In place of a message or an instance that is not there, or not yet. */
export function Absent({ what, query }: { what: string; query: UseQueryResult }) {
  const { error } = query;
  if (!(error instanceof Refusal && error.status === 404)) return <Loaded query={query}>{() => null}</Loaded>;
  return (
    <Paper withBorder>
      <Empty title={`There is no such ${what}`} icon={SearchX}>
        A finished {what} is kept only for as long as the project's retention says.
      </Empty>
    </Paper>
  );
}
