import { Button, Group, Modal, SegmentedControl, Stack, Text } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import type { Outcome } from "../../../../src/admin/shapes/common.ts";
import type { Draft, RepairAction } from "../../../../src/admin/shapes/journey.ts";
import { ask, change, withQuery } from "../../shared/api.ts";
import { Code, Diff } from "../../shared/code.tsx";
import { messageHref } from "../../shared/links.ts";
import { Failure, Loaded } from "../../shared/states.tsx";

const WORDS = {
  resume: {
    title: "Repair the message",
    button: "Resume with this body",
    effect: "Only the stage that failed is done again, and the original is kept.",
  },
  resubmit: {
    title: "Edit and resubmit",
    button: "Resubmit with this body",
    effect: "A new message goes through the whole flow, to every destination. This one stays as it is.",
  },
};

interface Props {
  id: string;
  action: RepairAction;
  opened: boolean;
  onClose: () => void;
  onDone: (outcome: Outcome) => void;
}

export function Repair(props: Props) {
  const { action, opened, onClose } = props;
  // A stray click must not throw an edit away.
  return (
    <Modal opened={opened} onClose={onClose} title={WORDS[action].title} size="xl" closeOnClickOutside={false}>
      <Drafted {...props} />
    </Modal>
  );
}

function Drafted(props: Props) {
  const path = withQuery(`${messageHref(props.id)}/repair`, { action: props.action });
  const query = useQuery({ queryKey: [path], queryFn: () => ask<Draft>("GET", path), staleTime: "static", gcTime: 0 });
  return <Loaded query={query}>{(draft) => <Editor {...props} draft={draft} />}</Loaded>;
}

function Editor({ id, action, draft, onClose, onDone }: Props & { draft: Draft }) {
  const [body, setBody] = useState(draft.body);
  const [view, setView] = useState("Edit");
  const { mutate, isPending, error, reset } = useMutation({
    mutationFn: () => change<Outcome>("POST", `${messageHref(id)}/repair`, { action, body }),
    onSuccess: (outcome) => (onClose(), onDone(outcome)),
    onError: () => setView("Edit"),
  });
  const marks = useMemo(() => {
    const [line, column] = [/^line (\d+)/, /column (\d+)/].map((pattern) =>
      Number(pattern.exec(error?.message ?? "")?.[1]),
    );
    return line ? [{ line, column: column || undefined, message: error!.message }] : [];
  }, [error]);
  const [start] = useState({ line: 1 });
  return (
    <Stack gap="sm">
      <Text size="sm" style={{ overflowWrap: "anywhere" }}>
        This is the body for {draft.given}. {WORDS[action].effect}
        {draft.masked && " A masked value that you leave as it is will be put back."}
      </Text>
      <SegmentedControl
        size="xs"
        aria-label="What to show"
        data={["Edit", "Changes"]}
        value={view}
        onChange={setView}
        style={{ alignSelf: "start" }}
      />
      <div hidden={view !== "Edit"}>
        <Code
          label="The body, as JSON"
          language="json"
          value={body}
          onChange={(text) => (setBody(text), error && reset())}
          marks={marks}
          place={marks[0] ?? start}
          minHeight="12rem"
          maxHeight="50vh"
        />
      </div>
      {view === "Changes" && (
        <Diff
          label="Your changes"
          language="json"
          before={draft.body}
          after={body}
          minHeight="12rem"
          maxHeight="50vh"
        />
      )}
      {error && <Failure error={error} />}
      <Group justify="flex-end" gap="xs">
        <Button variant="default" onClick={onClose}>
          Not now
        </Button>
        <Button loading={isPending} disabled={body === draft.body} onClick={() => mutate()}>
          {WORDS[action].button}
        </Button>
      </Group>
    </Stack>
  );
}
