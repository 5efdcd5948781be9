import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { FilterQuery, Page } from "../../../../src/admin/shapes/messages.ts";
import { ask, withQuery } from "../../shared/api.ts";

const PAGE = 50;

export type Finder = ReturnType<typeof useFinder>;

/** The messages that match. The hub answers each request quickly, with what it has found so far, so this asks on. */
export function useFinder(filter: FilterQuery, order: string | undefined) {
  const [wanted, setWanted] = useState(PAGE);
  const [stopped, setStopped] = useState(false);
  const scans = filter.search !== undefined;
  const query = useInfiniteQuery({
    queryKey: ["/messages", filter, order],
    queryFn: ({ pageParam: cursor, signal }) =>
      ask<Page>("GET", withQuery("/messages", { ...filter, order, cursor, limit: PAGE }), undefined, signal),
    initialPageParam: null as string | null,
    getNextPageParam: ({ next }) => next,
    // A scan may read every message, so only the operator starts one again.
    ...(scans && { staleTime: "static", gcTime: 0 }),
  });
  const { data, error, hasNextPage, isFetching, fetchNextPage } = query;
  const rows = data?.pages.flatMap(({ messages }) => messages) ?? [];
  const looking = !stopped && !error && (!data || (hasNextPage && rows.length < wanted));
  useEffect(() => {
    if (looking && data && !isFetching) void fetchNextPage();
  }, [looking, data, isFetching, fetchNextPage]);
  return {
    rows,
    error,
    looking,
    stopped: stopped && (hasNextPage || !data),
    /** There may be more than `rows`. */
    open: hasNextPage || !data,
    last: data?.pages.at(-1),
    stop: () => setStopped(true),
    goOn: () => {
      setStopped(false);
      setWanted(rows.length + PAGE);
    },
    retry: () => void (data ? fetchNextPage() : query.refetch()),
  };
}
