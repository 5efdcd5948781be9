import {
  Alert,
  Anchor,
  Badge,
  Button,
  Code as Literal,
  Group,
  SegmentedControl,
  Stack,
  Text,
  Title,
} from "@mantine/core";
import { Download, EyeOff, FileDigit } from "lucide-react";
import { Link } from "wouter";
import type { Journey, Place } from "../../../../src/admin/shapes/journey.ts";
import { withQuery } from "../../shared/api.ts";
import { Code, Diff } from "../../shared/code.tsx";
import { sentence } from "../../shared/explain.ts";
import { bytes } from "../../shared/format.ts";
import { messageHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Empty } from "../../shared/states.tsx";
import type { Point } from "./points.ts";

export type View = "body" | "changes" | "headers";

const UNSEEN = {
  none: 'To see bodies, headers and answers takes the right "bodies".',
  unsure: "The project does not load, so it is not known which fields are sensitive.",
};

/** The editor offers the message as a sample there. */
export function projectHref({ file, line }: Place, message: string): string {
  return withQuery("/project", { file, line, message });
}

interface Props {
  journey: Journey;
  point: Point;
  view: View;
  onView: (view: View) => void;
}

export function Panel({ journey, point, view: wanted, onView }: Props) {
  const { deploy } = useLogin().rights;
  const { name, place, stored, shown, part, text, before, after, headers, values = {}, answer, error, note } = point;
  const views = [
    {
      value: "body",
      label: point.destination ? (point.status === "delivered" || answer ? "As sent" : "To be sent") : "Body",
      has: true,
    },
    { value: "changes", label: "Changes", has: before !== undefined && after !== undefined },
    { value: "headers", label: "Headers", has: headers !== undefined },
  ].filter(({ has }) => has);
  const view = views.some(({ value }) => value === wanted) ? wanted : "body";
  const where = place && `${place.file}:${place.line}`;
  const { sight } = journey;
  return (
    <Stack gap="sm">
      <div>
        <Group gap="xs">
          <Title order={3} style={{ overflowWrap: "anywhere" }}>
            {name}
          </Title>
          {stored !== undefined && point.status !== "unknown" && (
            <Badge color={stored ? "gray" : "indigo"}>{stored ? "stored" : "run again"}</Badge>
          )}
          {where &&
            (deploy ? (
              <Anchor component={Link} href={projectHref(place, journey.id)} size="xs">
                {where}
              </Anchor>
            ) : (
              <Text size="xs" c="dimmed">
                {where}
              </Text>
            ))}
        </Group>
        {stored === false && point.status !== "unknown" && (
          <Text size="xs" c="dimmed" mt={2}>
            This is not stored. It was computed just now by the current release, which may not be the one that handled
            the message.
          </Text>
        )}
      </div>
      {error && !journey.error?.endsWith(error) && (
        <Alert
          color={point.status === "waiting" ? "yellow" : "red"}
          p="xs"
          role="note"
          style={{ overflowWrap: "anywhere" }}
        >
          {sentence(error)}
        </Alert>
      )}
      {note && <Text size="sm">{note}</Text>}
      {answer && <Titled title="Its answer" value={answer} />}
      {Object.entries(values).map(([expression, value]) => (
        <Text key={expression} size="sm" style={{ overflowWrap: "anywhere" }}>
          In its address, <Literal>{`{{ ${expression} }}`}</Literal> is <Literal>{value}</Literal>
        </Text>
      ))}
      {(sight === "none" || sight === "unsure") && (
        <Empty title="The content is not shown" icon={EyeOff}>
          {UNSEEN[sight]}
        </Empty>
      )}
      {!shown && before !== undefined && <Titled title="The body that it was given" value={before} />}
      {shown && (
        <>
          <Group justify="space-between" gap="xs">
            {views.length > 1 ? (
              <SegmentedControl
                size="xs"
                aria-label="What to show"
                data={views}
                value={view}
                onChange={(value) => onView(value as View)}
              />
            ) : (
              <span />
            )}
            {shown.form !== "withheld" && (
              <Button
                component="a"
                download
                href={withQuery(`/api${messageHref(journey.id)}/body`, part)}
                size="xs"
                variant="default"
                leftSection={<Download size={14} />}
              >
                Download {bytes(shown.bytes)}
              </Button>
            )}
          </Group>
          {view === "headers" && <Code label="Headers" language="json" value={headers!} />}
          {view === "changes" && before === after && <Text size="sm">Nothing has changed from the step before.</Text>}
          {view === "changes" && before !== after && (
            <Diff label="Changes from the step before" language="json" before={before!} after={after!} />
          )}
          {view === "body" && text !== undefined && (
            <Code label="Body" language={shown.format.endsWith("json") ? "json" : "plain"} value={text} />
          )}
          {view === "body" && shown.form === "cut" && (
            <Text size="sm" c="dimmed">
              This is only its start. The download has all {bytes(shown.bytes)}.
            </Text>
          )}
          {view === "body" && shown.form === "binary" && (
            <Empty title={`${bytes(shown.bytes)} that are not text`} icon={FileDigit}>
              Download them to look at them.
            </Empty>
          )}
          {view === "body" && shown.form === "withheld" && (
            <Empty title={`${bytes(shown.bytes)} that cannot be masked`} icon={EyeOff}>
              They may hold sensitive fields, so to see them takes the right "sensitive".
            </Empty>
          )}
        </>
      )}
    </Stack>
  );
}

function Titled({ title, value }: { title: string; value: string }) {
  return (
    <div>
      <Text size="xs" fw={600} c="dimmed" mb={4}>
        {title}
      </Text>
      <Code label={title} language={/^[[{]/.test(value) ? "json" : "plain"} value={value} />
    </div>
  );
}
