import { Anchor, Paper, Table, Text } from "@mantine/core";
import { useState } from "react";
import { Link } from "wouter";
import type { Outcome } from "../../../src/admin/shapes/common.ts";
import type { FilterQuery, Page, Row } from "../../../src/admin/shapes/messages.ts";
import type { Overview } from "../../../src/admin/shapes/overview.ts";
import { ask, change, withQuery } from "./api.ts";
import { Confirm } from "./confirm.tsx";
import { follow } from "./drains.ts";
import { count, plural } from "./format.ts";
import { messageHref, messagesHref } from "./links.ts";
import { notify, notifyFailure } from "./notify.ts";
import { usePreview } from "./preview.ts";
import { Loaded } from "./states.tsx";
import { Time } from "./time.tsx";

export type BulkAction = "resume" | "terminate" | "resubmit";
export type BulkFilter = FilterQuery & { ids?: string[] };

const SAMPLE = 5;
const WORDS = {
  resume: {
    verb: "Resume",
    done: "Resumed",
    effect: "Only the stage that failed is done again, by the current release. What fails again is suspended again.",
  },
  terminate: {
    verb: "Terminate",
    done: "Terminated",
    effect: "What is terminated is given up and never delivered. This cannot be undone.",
  },
  resubmit: {
    verb: "Resubmit",
    done: "Resubmitted",
    effect: "A copy of each goes through its whole flow, so destinations that have the original get it a second time.",
  },
} as const;

interface Props {
  /** The dialog is open while there is one. */
  action: BulkAction | undefined;
  /** An empty one means every message to which the action applies. */
  filter: BulkFilter;
  onClose: () => void;
  onDone?: (outcome: Outcome) => void;
}

/** Shows how many messages an order would take, and which, before it is given. */
export function Bulk({ action, ...rest }: Props) {
  // Its words must outlast the action, while it fades out.
  const [shown, setShown] = useState<BulkAction>("resume");
  if (action && action !== shown) setShown(action);
  return <Dialog {...rest} action={action ?? shown} opened={action !== undefined} />;
}

function Dialog({ action, filter, opened, onClose, onDone }: Props & { action: BulkAction; opened: boolean }) {
  const { verb, effect } = WORDS[action];
  const preview = usePreview([action, filter], opened, (signal) => previewOf(action, filter, signal));
  const total = preview.data?.count ?? 0;
  return (
    <Confirm
      opened={opened}
      onClose={onClose}
      size="lg"
      title={`${verb} messages`}
      action={total > 0 ? `${verb} ${plural(total, "message")}` : verb}
      danger={action === "terminate"}
      typed={action === "terminate" && total > 1 ? String(total) : undefined}
      disabled={total === 0}
      onConfirm={() => give(action, preview.data!.filter, total, onDone)}
    >
      <Loaded query={preview}>
        {({ skipped, sample }) => (
          <>
            <Text size="sm">
              {total === 0
                ? `There is no message to ${action}.`
                : `This will ${action} ${plural(total, "message")}. ${effect}`}
              {skipped > 0 && ` It leaves out ${count(skipped)} to which that does not apply.`}
            </Text>
            {total > 0 && sample.length > 0 && <Sample rows={sample} total={total} filter={filter} />}
          </>
        )}
      </Loaded>
    </Confirm>
  );
}

async function previewOf(action: BulkAction, given: BulkFilter, signal: AbortSignal) {
  // What cannot be taken back must not reach messages that arrive while the dialog is open.
  const exempt = action === "resume" || given.ids;
  const until = exempt ? given.until : await notAfterNow(given.until, signal);
  const filter = { ...given, until };
  const { ids, ...query } = filter;
  const outcome = await ask<Outcome>("POST", `/messages/${action}`, { ...filter, all: true, dryRun: true }, signal);
  // Whoever has picked messages has just seen them.
  if (ids) return { ...outcome, filter, sample: [] };
  const state = query.state ?? { resume: "suspended", terminate: "suspended,waiting", resubmit: undefined }[action];
  const path = withQuery("/messages", { ...query, state, order: "oldest", limit: SAMPLE });
  const { messages } = await ask<Page>("GET", path, undefined, signal);
  return { ...outcome, filter, sample: messages.filter(({ id }) => outcome.ids.includes(id)) };
}

/** By the hub's clock, since the browser's may be wrong. */
export async function notAfterNow(until: string | undefined, signal: AbortSignal): Promise<string> {
  const { at } = await ask<Overview>("GET", "/overview", undefined, signal);
  return until === undefined || Date.parse(until) > Date.parse(at) ? at : until;
}

/** Resolves once the dialog can close. An order that is followed goes on after that, as it may take minutes. */
async function give(action: BulkAction, filter: BulkFilter, count: number, onDone: Props["onDone"]): Promise<void> {
  const order = () => change<Outcome>("POST", `/messages/${action}`, { ...filter, all: true });
  if (action === "terminate" || filter.ids) {
    const outcome = await order();
    notify(`${WORDS[action].done} ${plural(outcome.count, "message")}.`);
    return onDone?.(outcome);
  }
  const before = await ask<Overview>("GET", "/overview");
  follow(action, filter, count, before, order()).then(onDone, notifyFailure);
}

function Sample({ rows, total, filter }: { rows: Row[]; total: number; filter: FilterQuery }) {
  return (
    <Paper withBorder>
      <Table layout="fixed" verticalSpacing={5} horizontalSpacing="sm" aria-label="The oldest of them">
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Message</Table.Th>
            <Table.Th>Flow</Table.Th>
            <Table.Th w="32%">Cause</Table.Th>
            <Table.Th w={100}>Received</Table.Th>
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map(({ id, key, flow, code, state, received }) => (
            <Table.Tr key={id}>
              <Table.Td>
                <Anchor component={Link} href={messageHref(id)} display="block" truncate>
                  {key || id}
                </Anchor>
              </Table.Td>
              {[flow, code ?? state].map((text, at) => (
                <Table.Td key={at}>
                  <Text inherit truncate>
                    {text}
                  </Text>
                </Table.Td>
              ))}
              <Table.Td>
                <Time at={received} />
              </Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      {total > rows.length && (
        <Text size="sm" c="dimmed" px="sm" pb="xs">
          and{" "}
          <Anchor component={Link} href={messagesHref(filter)}>
            {count(total - rows.length)} more
          </Anchor>
        </Text>
      )}
    </Paper>
  );
}
