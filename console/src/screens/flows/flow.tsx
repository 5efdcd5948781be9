import { Anchor, Code, Grid, Group, Paper, Stack, Text } from "@mantine/core";
import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { usePathname } from "wouter/use-browser-location";
import type { FlowDetail, LiveFlow } from "../../../../src/admin/shapes/overview.ts";
import { useApi, withQuery } from "../../shared/api.ts";
import { sentence } from "../../shared/explain.ts";
import { exact } from "../../shared/format.ts";
import { hubNow } from "../../shared/hub-time.ts";
import { instancesHref, messagesHref, syncHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Page, Section } from "../../shared/page.tsx";
import { LIVE_MS, usePulse } from "../../shared/pulse.ts";
import { RateChart } from "../../shared/rate-chart.tsx";
import { Vitals } from "../../shared/stat.tsx";
import { Empty, Loaded } from "../../shared/states.tsx";
import { memberOf } from "../../shared/syncs.ts";
import { Time } from "../../shared/time.tsx";
import { Controls } from "./controls.tsx";
import { Route } from "./route.tsx";
import { Runs } from "./runs.tsx";
import { scheduleWords } from "./schedule-words.ts";
import { FlowState } from "./state.tsx";

export default function FlowScreen() {
  // The router decodes only some characters, and a name may hold any.
  const name = decodeURIComponent(usePathname().split("/")[2] ?? "");
  const pulse = usePulse(LIVE_MS);
  const live = pulse.data?.flows.find(({ flow }) => flow === name);
  return (
    <Page
      title={name}
      back={{ label: "Flows", href: "/flows" }}
      badge={live && <FlowState flow={live} />}
      about={live && <Links live={live} />}
      actions={live && <Controls key={name} flow={live} />}
    >
      <Loaded query={pulse}>
        {() =>
          live ? (
            <Flow key={name} live={live} />
          ) : (
            <Paper withBorder>
              <Empty icon={SearchX} title="The running release has no flow of this name" />
            </Paper>
          )
        }
      </Loaded>
    </Page>
  );
}

function Links({ live: { flow, process } }: { live: LiveFlow }) {
  const sync = memberOf(usePulse().data!, flow)?.sync.sync;
  const links = {
    ...(sync && { [`The sync ${sync}`]: syncHref(sync) }),
    ...(process && { Instances: instancesHref({ process: process.name }) }),
    Messages: messagesHref({ flow }),
    Report: withQuery("/reports", { flow }),
    ...(useLogin().may("deploy") && !process && !sync && { Edit: `/project/flows/${encodeURIComponent(flow)}` }),
  };
  return (
    <Group gap="md">
      {Object.entries(links).map(([label, href]) => (
        <Anchor key={label} component={Link} href={href}>
          {label}
        </Anchor>
      ))}
    </Group>
  );
}

function Flow({ live }: { live: LiveFlow }) {
  const detail = useApi<FlowDetail>(`/overview/${encodeURIComponent(live.flow)}`, undefined, 5000);
  return (
    <Loaded query={detail}>
      {({ steps, schedule, history }) => (
        <>
          <Vitals of={live} />
          <Route live={live} steps={steps} />
          <Grid gap="md" align="stretch">
            <Grid.Col span={{ base: 12, md: schedule ? 7 : 12 }} display="grid">
              <Section title="Traffic">
                <RateChart history={history} height={130} />
              </Section>
            </Grid.Col>
            {schedule && (
              <Grid.Col span={{ base: 12, md: 5 }} display="grid">
                <Schedule schedule={schedule} paused={live.state === "paused"} />
              </Grid.Col>
            )}
          </Grid>
          {live.runs && <Runs flow={live.flow} />}
        </>
      )}
    </Loaded>
  );
}

function Schedule({ schedule, paused }: { schedule: NonNullable<FlowDetail["schedule"]>; paused: boolean }) {
  const { when, timezone, next } = schedule;
  const words = scheduleWords(when);
  return (
    <Section title="Schedule" actions={words !== when && <Code>{when}</Code>}>
      <Text size="sm" mb="xs">
        {sentence(words)}
        {!/^\s*@?every/i.test(when) && ` (${timezone})`}.{paused && " No run begins while the flow is paused."}
      </Text>
      <Stack
        component="ol"
        gap={2}
        m={0}
        p={0}
        aria-label="The next runs"
        style={{ fontVariantNumeric: "tabular-nums" }}
      >
        {next.map((at) => (
          <Group component="li" key={at} justify="space-between">
            {exact(at)}
            <Text span inherit c="dimmed">
              {Date.parse(at) < hubNow() ? "due" : <Time at={at} />}
            </Text>
          </Group>
        ))}
      </Stack>
    </Section>
  );
}
