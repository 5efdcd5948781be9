import { Pagination } from "@mantine/core";
import { useState } from "react";

/** One page of a list that is all in memory, and what turns its pages if it has several. */
export function usePages<T>(items: T[], size: number) {
  const [wanted, setPage] = useState(1);
  const total = Math.ceil(items.length / size);
  const page = Math.min(wanted, total);
  return {
    shown: items.slice((page - 1) * size, page * size),
    pager: total > 1 && (
      <Pagination
        size="sm"
        withControls={false}
        total={total}
        value={page}
        onChange={setPage}
        getItemProps={(page) => ({ "aria-label": `Page ${page}` })}
      />
    ),
  };
}
