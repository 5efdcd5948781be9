import { Group, Paper, Stack, Text, Title } from "@mantine/core";
import type { FormEvent, ReactNode } from "react";
import { Logo } from "../../shared/logo.tsx";
import classes from "./entrance.module.css";

/** The frame of what is shown to somebody who is not logged in. */
export function Entrance({ title, about, children }: { title: string; about?: ReactNode; children?: ReactNode }) {
  return (
    <main className={classes.entrance}>
      <Stack w="100%" maw={400} gap="lg">
        <Group justify="center" gap={10}>
          <Logo size={32} />
          <Text fz={22} fw={650}>
            crossdock
          </Text>
        </Group>
        <Paper withBorder shadow="xs" p="xl">
          <Stack gap="md">
            <div>
              <Title order={1}>{title}</Title>
              {about && (
                <Text size="sm" c="dimmed" mt={4} style={{ overflowWrap: "anywhere" }}>
                  {about}
                </Text>
              )}
            </div>
            {children}
          </Stack>
        </Paper>
      </Stack>
    </main>
  );
}

/** For a form's `onSubmit`. */
export function submitting(submit: () => void) {
  return (event: FormEvent) => {
    event.preventDefault();
    submit();
  };
}
