import { Anchor, Grid, SimpleGrid } from "@mantine/core";
import { Link } from "wouter";
import type { ReportRow } from "../../../../src/admin/shapes/report.ts";
import { groupBy } from "../../../../src/message/group.ts";
import { Chart } from "../../shared/chart.tsx";
import { brief, count, duration } from "../../shared/format.ts";
import { Section } from "../../shared/page.tsx";
import { Stat } from "../../shared/stat.tsx";
import { periodWords, totalOf } from "./periods.ts";
import { TotalsTable } from "./table.tsx";

interface Props {
  rows: ReportRow[];
  by: "hour" | "day";
  bounds: number[];
  flow?: string;
  hrefOf: (flow: string) => string;
}

const iso = (at: number) => new Date(at).toISOString();

export function Report({ rows, by, bounds, flow, hrefOf }: Props) {
  const times = bounds.slice(0, -1);
  const byPeriod = groupBy(rows, ({ period }) => times.findLastIndex((at) => at <= Date.parse(period)));
  const periods = times.map((_, index) => totalOf(byPeriod.get(index) ?? [], flow !== undefined));
  const total = totalOf(rows, flow !== undefined);
  const half = (times[1] - times[0]) / 2;
  const axis = {
    times,
    span: [times[0] - half, times.at(-1)! + half] as [number, number],
    formatTime: (at: number) => periodWords(by, at),
    height: 200,
  };
  const between = (from: number, to: number) => ({ since: iso(bounds[from]), until: iso(bounds[to]) });
  return (
    <>
      <SimpleGrid cols={{ base: 2, xs: 4 }} spacing="sm">
        <Stat label="Received">{count(total.received)}</Stat>
        <Stat label="Delivered">{count(total.delivered)}</Stat>
        <Stat label="Suspensions">{count(total.suspended)}</Stat>
        <Stat label="Mean time to deliver">{total.meanMs === null ? "none" : duration(total.meanMs)}</Stat>
      </SimpleGrid>
      <Grid gap="md">
        <Grid.Col span={{ base: 12, md: 7 }}>
          <Section title={`Messages by ${by}`}>
            <Chart
              {...axis}
              bars
              label={`Messages by ${by}. The table below has the numbers.`}
              format={brief}
              series={[
                { label: "Received", color: "indigo", values: periods.map(({ received }) => received) },
                { label: "Delivered", color: "teal", values: periods.map(({ delivered }) => delivered) },
                { label: "Suspended", color: "red", values: periods.map(({ suspended }) => suspended) },
              ]}
            />
          </Section>
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 5 }}>
          <Section title="Time from acceptance to delivery">
            <Chart
              {...axis}
              label="Time from acceptance to delivery. The table below has the numbers."
              format={(ms) => duration(ms)}
              series={[
                { label: "Mean", color: "indigo", values: periods.map(({ meanMs }) => meanMs) },
                { label: "Longest", color: "orange", values: periods.map(({ maxMs }) => maxMs) },
              ]}
            />
          </Section>
        </Grid.Col>
      </Grid>
      {flow === undefined && (
        <Section title="By flow" about="Here, received includes what came from a topic or another flow." flush>
          <TotalsTable
            heading="Flow"
            lines={[...groupBy(rows, (row) => row.flow)]
              .sort(([a], [b]) => a.localeCompare(b))
              .map(([flow, own]) => ({
                id: flow,
                name: (
                  <Anchor component={Link} href={hrefOf(flow)}>
                    {flow}
                  </Anchor>
                ),
                totals: totalOf(own, true),
                filter: { flow, ...between(0, times.length) },
              }))}
          />
        </Section>
      )}
      <Section title={`By ${by}`} about="Delivered counts a message once for each destination." flush>
        <TotalsTable
          heading={by === "day" ? "Day" : "Hour"}
          lines={times
            .map((at, index) => ({
              id: index,
              name: periodWords(by, at),
              totals: periods[index],
              filter: { flow, ...between(index, index + 1) },
            }))
            .filter(({ id }) => byPeriod.has(id))
            .reverse()}
        />
      </Section>
    </>
  );
}
