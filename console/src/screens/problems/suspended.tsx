import { Button, Code, Group } from "@mantine/core";
import { OctagonAlert, Play } from "lucide-react";
import type { Group as MessageGroup } from "../../../../src/admin/shapes/messages.ts";
import { withQuery } from "../../shared/api.ts";
import type { BulkAction, BulkFilter } from "../../shared/bulk.tsx";
import { plural } from "../../shared/format.ts";
import { flowHref, messageHref, messagesHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Time } from "../../shared/time.tsx";
import { Cause, To } from "./cause.tsx";

export type Give = (action: BulkAction, filter: BulkFilter) => void;

export function filterOf({ state, flow, to, code }: MessageGroup) {
  return { state, flow, to: to ?? undefined, code: code ?? undefined };
}

/** As in `map toInvoice, field total (crossdock.yaml:31): …`. */
const PLACE = /\(([^()]+\.(?:ya?ml|[cm]?[jt]s)):(\d+)\):/;

interface Props {
  group: MessageGroup;
  /** The flow to link to, if the project has one for it. */
  owner?: string;
  give: Give;
}

export function Suspended({ group, owner, give }: Props) {
  const { may } = useLogin();
  const { flow, to, code, example, error, remedy, oldest } = group;
  const filter = filterOf(group);
  const [, file, line] = PLACE.exec(error ?? "") ?? [];
  return (
    <Cause
      icon={OctagonAlert}
      title={
        <>
          <To href={messagesHref(filter)}>{plural(group.count, "message")}</To> suspended in {flow}
          {to && ` at ${to}`}
        </>
      }
      facts={
        <>
          {code && <Code>{code}</Code>}
          <span>
            The oldest came <Time at={oldest} />
          </span>
        </>
      }
      actions={
        may("operate") && (
          <>
            <Button size="xs" variant="subtle" color="gray" onClick={() => give("terminate", filter)}>
              Terminate
            </Button>
            <Button size="xs" leftSection={<Play size={13} />} onClick={() => give("resume", filter)}>
              Resume
            </Button>
          </>
        )
      }
      error={error}
      example={{ id: example, to, code }}
      remedy={remedy ?? "Mend what the error names, or repair the message, and then resume."}
    >
      <Group gap="lg" style={{ rowGap: 4 }}>
        {file && may("deploy") && (
          <To href={withQuery("/project", { file, line, message: example })}>
            Open {file}:{line}
          </To>
        )}
        <To href={messageHref(example)}>See an example</To>
        {owner && <To href={flowHref(owner)}>See the flow</To>}
      </Group>
    </Cause>
  );
}
