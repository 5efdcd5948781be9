import { Paper, SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { LiveFlow } from "../../../src/admin/shapes/overview.ts";
import { Count } from "./count.tsx";
import { rate } from "./format.ts";
import { messagesHref } from "./links.ts";

/** One figure, large. */
export function Stat({ label, children }: { label: string; children: ReactNode }) {
  return (
    <Paper component="dl" withBorder px="md" py={10} m={0}>
      <Text component="dt" size="xs" c="dimmed" fw={500}>
        {label}
      </Text>
      <Text component="dd" fz={22} lh={1.35} fw={600} style={{ fontVariantNumeric: "tabular-nums" }}>
        {children}
      </Text>
    </Paper>
  );
}

/** The rates and backlog of the hub, or of one flow. */
export function Vitals({ of }: { of: Pick<LiveFlow, "rates" | "waiting" | "suspended"> & { flow?: string } }) {
  const { flow, rates, waiting, suspended } = of;
  return (
    <SimpleGrid cols={{ base: 2, xs: 4 }} spacing="sm">
      <Stat label="Receiving">{rate(rates.received)}</Stat>
      <Stat label="Delivering">{rate(rates.delivered)}</Stat>
      <Stat label="Waiting">
        <Count value={waiting} label="waiting" href={messagesHref({ state: "waiting", flow })} />
      </Stat>
      <Stat label="Suspended">
        <Count value={suspended} label="suspended" color="red" href={messagesHref({ state: "suspended", flow })} />
      </Stat>
    </SimpleGrid>
  );
}
