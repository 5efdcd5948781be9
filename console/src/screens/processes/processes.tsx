import { Button, Center, Paper } from "@mantine/core";
import { useInfiniteQuery } from "@tanstack/react-query";
import { Route, SearchX } from "lucide-react";
import { useEffect } from "react";
import { useLocation, useSearch } from "wouter";
import type { InstancePage } from "../../../../src/admin/shapes/processes.ts";
import { ask, withQuery } from "../../shared/api.ts";
import { plural } from "../../shared/format.ts";
import { instancesHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Page, Section } from "../../shared/page.tsx";
import { LIVE_MS, usePulse } from "../../shared/pulse.ts";
import { Empty, Loaded } from "../../shared/states.tsx";
import { Counts } from "./counts.tsx";
import { Filters, NAMES, UNFINISHED, type Asked } from "./filters.tsx";
import { useOrders } from "./order.tsx";
import { Rows } from "./rows.tsx";

const PAGE = 50;
const AGAIN_MS = 5000;

export default function Processes() {
  const search = useSearch();
  const [, navigate] = useLocation();
  const pulse = usePulse(LIVE_MS);
  // The router has decoded its own copy, which a key may not survive.
  const given = new URLSearchParams(location.search);
  const asked: Asked = Object.fromEntries(NAMES.flatMap((name) => (given.get(name) ? [[name, given.get(name)]] : [])));
  const inboxes = pulse.data?.flows.filter(({ process }) => process) ?? [];
  return (
    <Page title="Processes">
      <Loaded query={pulse}>
        {() => (
          <>
            <Counts title="By state" flows={inboxes} />
            <Paper withBorder p="md">
              <Filters
                asked={asked}
                processes={inboxes.map(({ process }) => process!.name)}
                onChange={(changes) => navigate(instancesHref({ ...asked, ...changes }))}
              />
            </Paper>
            <Instances key={search} asked={asked} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Instances({ asked }: { asked: Asked }) {
  const { order: _, ...filter } = asked;
  const narrowed = Object.keys(filter).length > 0;
  const { may } = useLogin();
  const { give, dialog } = useOrders();
  const query = useInfiniteQuery({
    queryKey: ["/processes", asked],
    queryFn: ({ pageParam: cursor, signal }) =>
      ask<InstancePage>("GET", withQuery("/processes", { ...asked, cursor, limit: PAGE }), undefined, signal),
    initialPageParam: null as string | null,
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ instances }) => instances),
    // Whoever has gone further is reading, and the rows must hold still.
    refetchInterval: ({ state }) => (state.data?.pages.length === 1 ? AGAIN_MS : false),
  });
  const { data: rows = [], hasNextPage, isFetching, error, fetchNextPage } = query;
  // The hub answers quickly, with what it has found so far.
  const looking = hasNextPage && !isFetching && !error && rows.length < PAGE;
  useEffect(() => void (looking && fetchNextPage()), [looking, fetchNextPage]);
  const has = (states: string) => may("operate") && narrowed && rows.some(({ state }) => states.includes(state));
  return (
    <Section
      title={narrowed ? "Instances that match" : "All instances"}
      about={rows.length > 0 && `${plural(rows.length, "instance")}${hasNextPage ? " so far" : ""}`}
      actions={
        <>
          {has(UNFINISHED) && (
            <Button size="xs" variant="subtle" color="gray" onClick={() => give("terminate", filter)}>
              Terminate all that match
            </Button>
          )}
          {has(UNFINISHED) && filter.release && (
            <Button size="xs" variant="default" onClick={() => give("retry", filter, true)}>
              Move all to the current release
            </Button>
          )}
          {has("suspended") && (
            <Button size="xs" variant="default" onClick={() => give("retry", filter)}>
              Retry all that match
            </Button>
          )}
        </>
      }
      flush
    >
      <Loaded query={query}>
        {() => (rows.length > 0 ? <Rows rows={rows} /> : !hasNextPage && <None narrowed={narrowed} />)}
      </Loaded>
      {hasNextPage && (
        <Center p="sm">
          <Button size="xs" variant="default" loading={query.isFetchingNextPage} onClick={() => void fetchNextPage()}>
            Show more
          </Button>
        </Center>
      )}
      {dialog}
    </Section>
  );
}

function None({ narrowed }: { narrowed: boolean }) {
  const [, navigate] = useLocation();
  const clear = (
    <Button variant="default" size="xs" onClick={() => navigate("/processes")}>
      Clear the filters
    </Button>
  );
  return narrowed ? (
    <Empty title="No instance matches" icon={SearchX} action={clear} />
  ) : (
    <Empty title="No instances yet" icon={Route}>
      One is started by each message that a flow sends to a process.
    </Empty>
  );
}
