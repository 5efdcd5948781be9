import { Box, Button, Group, Loader, Menu, Text } from "@mantine/core";
import { ChevronDown } from "lucide-react";
import { useState, type ReactNode } from "react";
import type { FilterQuery, Row } from "../../../../src/admin/shapes/messages.ts";
import { Bulk, type BulkAction, type BulkFilter } from "../../shared/bulk.tsx";
import { count, plural } from "../../shared/format.ts";
import { useLogin } from "../../shared/login.ts";
import { Section } from "../../shared/page.tsx";
import { Failure } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";
import type { Finder } from "./finder.ts";
import classes from "./messages.module.css";
import { Rows } from "./rows.tsx";

const ACTIONS: [action: BulkAction, verb: string, applies: (row: Row) => boolean][] = [
  ["resume", "Resume", ({ state }) => state === "suspended"],
  ["resubmit", "Resubmit", () => true],
  ["terminate", "Terminate", ({ state }) => state === "suspended" || state === "waiting"],
];

interface Props {
  title: string;
  filter: FilterQuery;
  finder: Finder;
  /** Those that are shown elsewhere. */
  except?: Row[];
  /** For when nothing matches. */
  empty: ReactNode;
  onChanged?: () => void;
}

/** The messages that one filter finds, and the orders that can be given for some or all of them. */
export function Results({ title, filter, finder, except = [], empty, onChanged }: Props) {
  const { operate } = useLogin().rights;
  const [chosen, setChosen] = useState(new Set<string>());
  const [order, setOrder] = useState<{ action?: BulkAction; filter: BulkFilter }>({ filter });
  const elsewhere = new Set(except.map(({ id }) => id));
  const rows = finder.rows.filter(({ id }) => !elsewhere.has(id));
  const picked = rows.filter(({ id }) => chosen.has(id));
  const choose = (ids: string[], on: boolean) =>
    setChosen(new Set(on ? [...chosen, ...ids] : [...chosen].filter((id) => !ids.includes(id))));

  const forPicked = ACTIONS.filter(([, , applies]) => picked.some(applies)).map(([action, verb]) => (
    <Button
      key={action}
      size="xs"
      variant="default"
      onClick={() => setOrder({ action, filter: { ids: picked.map(({ id }) => id), to: filter.to } })}
    >
      {verb} selected
    </Button>
  ));
  const forAll = (
    <Menu position="bottom-end" withinPortal={false} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <Button size="xs" variant="default" rightSection={<ChevronDown size={14} />}>
          All that match
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {ACTIONS.map(([action, verb]) => (
          <Menu.Item key={action} onClick={() => setOrder({ action, filter })}>
            {verb} all that match
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
  const total = `${plural(rows.length, "message")}${finder.open ? " so far" : ""}`;
  return (
    <Section
      title={title}
      about={rows.length > 0 && (picked.length > 0 ? `${count(picked.length)} selected, of ${total}` : total)}
      actions={operate && rows.length > 0 && (picked.length > 0 ? forPicked : forAll)}
      flush
    >
      {filter.search !== undefined && <Scan finder={finder} />}
      {rows.length > 0 && <Rows rows={rows} chosen={operate ? chosen : undefined} onChoose={choose} />}
      {rows.length === 0 && !finder.open && empty}
      {finder.error && (
        <Box p="md">
          <Failure error={finder.error} retry={finder.retry} />
        </Box>
      )}
      {finder.open && !finder.error && !finder.stopped && (filter.search === undefined || !finder.looking) && (
        <Group justify="center" p="sm">
          {rows.length === 0 ? (
            <Loader size="sm" color="gray" my="lg" role="status" aria-label="Loading" />
          ) : (
            <Button size="xs" variant="default" loading={finder.looking} onClick={finder.goOn}>
              Show more
            </Button>
          )}
        </Group>
      )}
      <Bulk
        {...order}
        action={order.action}
        onClose={() => setOrder({ filter: order.filter })}
        onDone={() => (setChosen(new Set()), onChanged?.())}
      />
    </Section>
  );
}

function Scan({ finder: { looking, stopped, last, stop, goOn } }: { finder: Finder }) {
  if (!looking && !stopped) return null;
  return (
    <Group className={classes.scan} gap="sm" wrap="nowrap">
      {looking && <Loader size="xs" />}
      <Text size="sm" flex={1}>
        <span role="status">{looking ? "Reading the messages." : "Stopped before the end."}</span>{" "}
        {last?.reached && (
          <>
            It has come to those of <Time at={last.reached} absolute />.
          </>
        )}
      </Text>
      <Button size="xs" variant="default" onClick={looking ? stop : goOn}>
        {looking ? "Stop" : "Go on"}
      </Button>
    </Group>
  );
}
