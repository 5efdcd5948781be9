import { Anchor, Box, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { ChevronLeft } from "lucide-react";
import { useId, type ReactNode } from "react";
import { Link } from "wouter";

interface Frame {
  title: string;
  /** A line below the title. */
  about?: ReactNode;
  /** Buttons, at the right. */
  actions?: ReactNode;
  children?: ReactNode;
}

interface PageProps extends Frame {
  /** Beside the title. */
  badge?: ReactNode;
  back?: { label: string; href: string };
}

/** The frame of every screen. It names the browser's tab too. */
export function Page({ title, about, badge, back, actions, children }: PageProps) {
  useDocumentTitle(`${title} · crossdock`);
  return (
    <Stack gap="md" maw={1600} mx="auto">
      <Group justify="space-between" align="flex-end" gap="sm">
        <Box miw={0}>
          {back && (
            <Anchor component={Link} href={back.href} c="dimmed" display="inline-flex" style={{ alignItems: "center" }}>
              <ChevronLeft size={15} />
              {back.label}
            </Anchor>
          )}
          <Group gap="sm">
            <Title order={1} style={{ overflowWrap: "anywhere" }}>
              {title}
            </Title>
            {badge}
          </Group>
          {about && <About>{about}</About>}
        </Box>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </Stack>
  );
}

/** A titled card. With `flush` its content reaches the edges, and scrolls sideways if it must, as a table should. */
export function Section({ title, about, actions, flush, children }: Frame & { flush?: boolean }) {
  const id = useId();
  return (
    <Paper component="section" withBorder aria-labelledby={id} miw={0}>
      <Group justify="space-between" gap="xs" px="md" pt="sm" pb="xs">
        <div>
          <Title order={2} id={id}>
            {title}
          </Title>
          {about && <About>{about}</About>}
        </div>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {flush ? (
        <Sideways>{children}</Sideways>
      ) : (
        <Box px="md" pb="md">
          {children}
        </Box>
      )}
    </Paper>
  );
}

/** Lets a wide table scroll. */
export function Sideways({ children }: { children: ReactNode }) {
  return <div style={{ overflowX: "auto", position: "relative" }}>{children}</div>;
}

function About({ children }: { children: ReactNode }) {
  return (
    <Text component="div" size="sm" c="dimmed" style={{ overflowWrap: "anywhere" }}>
      {children}
    </Text>
  );
}
