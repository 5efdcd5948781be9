import type { History } from "../../../src/admin/shapes/overview.ts";
import { Chart } from "./chart.tsx";
import { clock, rate } from "./format.ts";

const SPAN_MIN_MS = 2 * 60_000;

/** Messages a second, in the last minutes. */
export function RateChart({ history, height }: { history: History; height?: number }) {
  const { stepMs, received, delivered } = history;
  const until = Date.parse(history.until);
  const times = received.map((_, index) => until - (received.length - 1 - index) * stepMs);
  const peak = (values: number[]) => rate(Math.max(0, ...values));
  return (
    <Chart
      label={`Messages a second. At most ${peak(received)} were received, and ${peak(delivered)} delivered.`}
      times={times}
      span={[Math.min(times[0] ?? until, until - SPAN_MIN_MS), until]}
      series={[
        { label: "Received", color: "indigo", values: received },
        { label: "Delivered", color: "teal", values: delivered },
      ]}
      format={rate}
      formatTime={clock}
      height={height}
    />
  );
}
