import "uplot/dist/uPlot.min.css";
import { Group, Text, useComputedColorScheme, useMantineTheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { useEffect, useRef, useState } from "react";
import uPlot from "uplot";
import classes from "./chart.module.css";

export interface Series {
  label: string;
  /** One of the theme's hues. */
  color: string;
  values: (number | null)[];
}

interface Props {
  /** What it shows, for whoever cannot see it. */
  label: string;
  /** In milliseconds, rising. */
  times: number[];
  series: Series[];
  /** The first and last time on the axis. */
  span: [from: number, to: number];
  /** For a value on the axis or in the legend. */
  format: (value: number) => string;
  /** For the time under the pointer. */
  formatTime: (at: number) => string;
  /** Bars of whole numbers, side by side, in place of lines. */
  bars?: boolean;
  height?: number;
}

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const MINUTES = [1, 2, 5, 15, 60, 180, 360, 720, 1440, 2880, 10_080, 20_160, 43_200].map((count) => count * 60_000);

function tick(at: number): string {
  const clock = CLOCK.format(at);
  return clock === "00:00" ? DATE.format(at) : clock;
}

function barsOf(index: number, count: number): uPlot.Series.PathBuilder {
  const stepOf = ({ data: [times] }: uPlot) => (0.76 * (times[1] - times[0])) / count;
  return uPlot.paths.bars!({
    radius: 0.15,
    disp: {
      x0: { unit: 1, values: (plot) => Array.from(plot.data[0], (at) => at + (index - count / 2) * stepOf(plot)) },
      size: { unit: 1, values: (plot) => [stepOf(plot)] },
    },
  });
}

/** Values over time. */
export function Chart({ label, times, series, span, format, formatTime, bars, height = 180 }: Props) {
  const { ref, width } = useElementSize<HTMLDivElement>();
  const { colors, fontFamily } = useMantineTheme();
  const dark = useComputedColorScheme() === "dark";
  const [pointed, setPointed] = useState<number | null>();
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const inkOf = (color: string) => colors[color][dark ? 4 : 6];
  const look = JSON.stringify([width, height, dark, bars, series.map(({ color }) => color)]);

  useEffect(() => {
    const axis = { stroke: dark ? colors.dark[2] : colors.gray[7], font: `11px ${fontFamily}`, ticks: { show: false } };
    const grid = { stroke: dark ? colors.dark[5] : colors.gray[2], width: 1 };
    const options: uPlot.Options = {
      width,
      height,
      ms: 1,
      padding: [8, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      hooks: { setCursor: [({ cursor }) => setPointed(cursor.idx)] },
      scales: { x: { auto: false }, y: { range: (_, __, most) => [0, Math.max(1, most * 1.1)] } },
      axes: [
        { ...axis, size: 26, space: 70, incrs: MINUTES, grid: { show: false }, values: (_, all) => all.map(tick) },
        { ...axis, size: 54, space: 36, grid, ...(bars && { incrs: STEPS }), values: (_, all) => all.map(format) },
      ],
      series: [
        {},
        ...series.map(({ color }, index): uPlot.Series => {
          const ink = inkOf(color);
          if (bars) return { fill: ink, width: 0, paths: barsOf(index, series.length), points: { show: false } };
          return { stroke: ink, fill: `${ink}14`, width: 1.75, points: { space: 12, size: 4, fill: ink } };
        }),
      ],
    };
    const made = (plot.current = new uPlot(options, undefined, box.current!));
    return () => made.destroy();
  }, [look]);

  useEffect(() => {
    plot.current!.setData([times, ...series.map(({ values }) => values)], false);
    plot.current!.setScale("x", { min: span[0], max: span[1] });
  }, [look, JSON.stringify([times, series, span])]);

  const at = times[pointed ?? -1];
  return (
    <div ref={ref}>
      <Group gap="md" fz="xs" mih={20} mb={4} style={{ fontVariantNumeric: "tabular-nums", rowGap: 0 }} aria-hidden>
        {series.map(({ label, color, values }) => {
          const value = values[pointed ?? -1] ?? null;
          return (
            <span key={label}>
              <span className={classes.swatch} style={{ background: inkOf(color) }} />
              {label} {value !== null && <b>{format(value)}</b>}
            </span>
          );
        })}
        <Text span inherit c="dimmed" ml="auto">
          {at !== undefined && formatTime(at)}
        </Text>
      </Group>
      <div ref={box} className={classes.chart} style={{ height }} role="img" aria-label={label} />
    </div>
  );
}
