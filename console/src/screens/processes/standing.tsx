import { Alert, Anchor, Button, Code, Group, Stack, Text } from "@mantine/core";
import { CircleAlert, Clock, Pause, Undo2 } from "lucide-react";
import { Link } from "wouter";
import type { Instance, Wait } from "../../../../src/admin/shapes/processes.ts";
import { processFlow } from "../../../../src/engine/process-plan.ts";
import { colorOf } from "../../shared/badge.tsx";
import { sentence } from "../../shared/explain.ts";
import { count, plural } from "../../shared/format.ts";
import { flowHref, instanceHref, instancesHref, placeHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { When } from "./wait.tsx";

const WAITS_SHOWN = 8;
const PLACE = /\(([^()]+\.[cm]?[jt]s):(\d+)\)/;

/** Why it is not done, and what to do. */
export function Standing({ instance }: { instance: Instance }) {
  const { state, waits, code, error } = instance;
  const isTold = state !== "suspended" && waits.some((wait) => wait.code === code);
  return (
    <>
      {instance.paused && (
        <Alert color="yellow" icon={<Pause size={18} />} role="note">
          It stands still, because{" "}
          <Anchor component={Link} href={flowHref(processFlow(instance.process))} inherit underline="always">
            its process
          </Anchor>{" "}
          is paused.
        </Alert>
      )}
      {error && !isTold && <Failed instance={instance} />}
      {state !== "suspended" && waits.length > 0 && (
        <Alert color={colorOf(state)} icon={<Clock size={18} />} style={{ overflowWrap: "anywhere" }} role="note">
          <Stack gap="xs">
            {waits.slice(0, WAITS_SHOWN).map((wait, at) => (
              <Waiting key={at} wait={wait} />
            ))}
            {waits.length > WAITS_SHOWN && (
              <Text size="sm">It waits for {count(waits.length - WAITS_SHOWN)} more.</Text>
            )}
          </Stack>
        </Alert>
      )}
    </>
  );
}

function Waiting({ wait }: { wait: Wait }) {
  const { words, name, attempts, code, error, remedy, instance } = wait;
  const [href, label] = instance
    ? [instanceHref(instance), "See the child"]
    : code
      ? [flowHref(name!), "See the flow"]
      : [];
  return (
    <div>
      <Text size="sm" fw={600}>
        {words}
      </Text>
      {error && (
        <Text size="sm">
          {sentence(error)} <Code fw={400}>{code}</Code> {remedy}
        </Text>
      )}
      <Text size="sm">
        <When wait={wait} />
        {attempts ? `, after ${plural(attempts, "attempt")}. ` : ". "}
        {href && (
          <Anchor component={Link} href={href} inherit underline="always">
            {label}
          </Anchor>
        )}
      </Text>
    </div>
  );
}

function Failed({ instance: { process, state, code, error, remedy } }: { instance: Instance }) {
  const { may } = useLogin();
  const suspended = state === "suspended";
  const [, file, line] = PLACE.exec(error!) ?? [];
  const Icon = suspended ? CircleAlert : Undo2;
  return (
    <Alert
      color={suspended ? "red" : "gray"}
      icon={<Icon size={18} />}
      role="status"
      style={{ overflowWrap: "anywhere" }}
    >
      <Stack gap={4}>
        <Text size="sm" fw={600}>
          {sentence(error!)} <Code fw={400}>{code}</Code>
        </Text>
        {remedy && <Text size="sm">{remedy}</Text>}
        <Group gap="xs" mt={4}>
          {file && may("deploy") && (
            <Button component={Link} href={placeHref(file, Number(line))} size="xs" variant="default">
              Open {file}:{line}
            </Button>
          )}
          <Button component={Link} href={instancesHref({ process, state, code })} size="xs" variant="default">
            Find all with this cause
          </Button>
        </Group>
      </Stack>
    </Alert>
  );
}
