import { Anchor, Box, Code, Group, Paper, Stack, Text, ThemeIcon, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Lightbulb, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Journey } from "../../../../src/admin/shapes/journey.ts";
import { ask } from "../../shared/api.ts";
import { messageHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";

interface Props {
  icon: LucideIcon;
  title: ReactNode;
  /** Its code, age and the like. */
  facts?: ReactNode;
  actions?: ReactNode;
  error?: string | null;
  /** A message that has failed so, and where. */
  example?: { id: string; to: string | null; code: string | null };
  remedy?: string | null;
  children?: ReactNode;
}

/** One cause: what, why, and what to do. */
export function Cause({ icon: Icon, title, facts, actions, error, example, remedy, children }: Props) {
  return (
    <Paper component="article" withBorder p="md" style={{ overflowWrap: "anywhere" }}>
      <Group wrap="nowrap" align="flex-start" gap="sm">
        <ThemeIcon variant="light" color="red" size={36} visibleFrom="xs">
          <Icon size={18} />
        </ThemeIcon>
        <Stack gap="xs" flex={1} miw={0}>
          <Group justify="space-between" align="flex-start" gap="xs">
            <Box flex="1 1 260px">
              <Title order={2} fz={15} lh={1.35}>
                {title}
              </Title>
              <Group gap="xs" c="dimmed" fz="xs" mt={2} style={{ rowGap: 2 }}>
                {facts}
              </Group>
            </Box>
            <Group gap="xs">{actions}</Group>
          </Group>
          <Evidence error={error} example={example} />
          {remedy && (
            <Group gap={6} wrap="nowrap" align="flex-start">
              <Lightbulb size={15} color="var(--mantine-color-yellow-text)" style={{ marginTop: 3 }} />
              <Text size="sm">{remedy}</Text>
            </Group>
          )}
          {children}
        </Stack>
      </Group>
    </Paper>
  );
}

function Verbatim({ children }: { children: string }) {
  return (
    <Code block bg="var(--canvas)" py={8} style={{ whiteSpace: "pre-wrap" }}>
      {children}
    </Code>
  );
}

const ANSWER_MAX = 600;

/** A message's own page masks just what is sensitive, where a group's error must hide every value. */
function Evidence({ error: rough, example }: Pick<Props, "error" | "example">) {
  const { data } = useQuery({
    queryKey: ["example", example, rough],
    queryFn: ({ signal }) => ask<Journey>("GET", messageHref(example!.id), undefined, signal),
    enabled: useLogin().may("bodies") && example !== undefined,
    staleTime: "static",
  });
  const delivery = data?.deliveries.find(({ to }) => to === example?.to);
  const error = [delivery, data].find((told) => told?.code === example?.code)?.error ?? rough;
  const answer = delivery?.answer?.trim();
  return (
    <>
      {error && <Verbatim>{error}</Verbatim>}
      {answer && !error?.includes(answer) && (
        <div>
          <Text size="xs" c="dimmed" mb={2}>
            Its answer
          </Text>
          <Verbatim>{answer.length > ANSWER_MAX ? `${answer.slice(0, ANSWER_MAX)}…` : answer}</Verbatim>
        </div>
      )}
    </>
  );
}

export function To({ href, children }: { href: string; children: ReactNode }) {
  return (
    <Anchor component={Link} href={href}>
      {children}
    </Anchor>
  );
}
