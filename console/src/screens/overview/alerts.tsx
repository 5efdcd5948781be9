import { Button, Group, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Bell, Check } from "lucide-react";
import type { ReactNode } from "react";
import type { Alerts, AlertTest, OpenAlert } from "../../../../src/admin/shapes/alerts.ts";
import { useAlerts } from "../../shared/alerts.ts";
import { change } from "../../shared/api.ts";
import { list, plural } from "../../shared/format.ts";
import { useLogin } from "../../shared/login.ts";
import { notify, notifyFailure } from "../../shared/notify.ts";
import { Section } from "../../shared/page.tsx";
import { Loaded } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";

const SHOWN = 5;

function tell(results: AlertTest): void {
  for (const { to, state, error } of results) {
    if (state === "delivered") notify(`The test alert has reached ${to}.`);
    else notifyFailure(new Error(`The test alert for ${to} is ${state}${error ? `: ${error}` : "."}`));
  }
}

export function AlertList() {
  const query = useAlerts(5000);
  const { may } = useLogin();
  const test = useMutation({
    mutationFn: () => change<AlertTest>("POST", "/alerts/test"),
    onSuccess: tell,
    onError: notifyFailure,
  });
  const button = may("operate") && Boolean(query.data?.rules) && (
    <Button size="compact-xs" variant="default" loading={test.isPending} onClick={() => test.mutate()}>
      Send a test
    </Button>
  );
  return (
    <Section title="Alerts" actions={button}>
      <Loaded query={query}>{(alerts) => <Rows alerts={alerts} />}</Loaded>
    </Section>
  );
}

function Rows({ alerts: { rules, open, history, undelivered } }: { alerts: Alerts }) {
  const cleared = history.filter(({ state }) => state === "cleared").slice(0, Math.max(0, SHOWN - 2 - open.length));
  return (
    <Stack gap="xs" style={{ overflowWrap: "anywhere" }}>
      {undelivered.map(({ to, error }) => (
        <Text key={to} size="sm" c="red" fw={500}>
          Alerts do not reach {to}
          {error && `: ${error}`}
        </Text>
      ))}
      {open.length === 0 && <Text size="sm">No alert is open.</Text>}
      {open.slice(0, SHOWN).map((alert) => (
        <Row key={alert.id} title={alert.title} over={alert.state === "clearing"}>
          Began <Time at={alert.since} />. <Told alert={alert} />
        </Row>
      ))}
      {open.length > SHOWN && <Text size="sm">and {plural(open.length - SHOWN, "other")}</Text>}
      {cleared.map(({ id, title, at }) => (
        <Row key={id} title={title} over>
          Cleared <Time at={at} />.
        </Row>
      ))}
      {rules === 0 && (
        <Text size="xs" c="dimmed">
          Nobody is told when something goes wrong. To change that, add alerts to the project.
        </Text>
      )}
    </Stack>
  );
}

function Row({ title, over, children }: { title: string; over: boolean; children: ReactNode }) {
  const Icon = over ? Check : Bell;
  return (
    <Group wrap="nowrap" align="flex-start" gap="xs">
      <Icon size={14} color={`var(--mantine-color-${over ? "teal" : "red"}-text)`} style={{ marginTop: 2 }} />
      <div>
        <Text fz={13} lh={1.4}>
          {title}
        </Text>
        <Text size="xs" c="dimmed">
          {children}
        </Text>
      </div>
    </Group>
  );
}

function Told({ alert: { state, told, due } }: { alert: OpenAlert }) {
  if (state === "clearing") return "It is over, unless it comes straight back.";
  if (told.length > 0) return `Sent to ${list(told)}.`;
  return (
    due && (
      <>
        To be sent <Time at={due} />.
      </>
    )
  );
}
