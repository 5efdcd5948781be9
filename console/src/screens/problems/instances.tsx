import { Button, Code, Group } from "@mantine/core";
import { OctagonAlert, RotateCw } from "lucide-react";
import type { InstanceGroup } from "../../../../src/admin/shapes/processes.ts";
import { blamesCode } from "../../../../src/process/blame.ts";
import { useApi } from "../../shared/api.ts";
import { plural } from "../../shared/format.ts";
import { instanceHref, instancesHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Loaded } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";
import { useOrders, type Give } from "../processes/order.tsx";
import { Cause, To } from "./cause.tsx";

/** The suspended instances of processes, by their causes. */
export function SuspendedInstances() {
  const query = useApi<InstanceGroup[]>("/processes/summary", undefined, 5000);
  const { give, dialog } = useOrders();
  return (
    <>
      <Loaded query={query}>
        {(groups) => groups.map((group) => <One key={`${group.process} ${group.code}`} group={group} give={give} />)}
      </Loaded>
      {dialog}
    </>
  );
}

function One({ group, give }: { group: InstanceGroup; give: Give }) {
  const { process, code, count, example, oldest, error, remedy } = group;
  const filter = { process, state: "suspended", code };
  return (
    <Cause
      icon={OctagonAlert}
      title={
        <>
          <To href={instancesHref(filter)}>{plural(count, "instance")}</To> of {process} suspended
        </>
      }
      facts={
        <>
          <Code>{code}</Code>
          <span>
            The oldest stopped <Time at={oldest} />
          </span>
        </>
      }
      actions={
        useLogin().may("operate") && (
          <>
            <Button size="xs" variant="subtle" color="gray" onClick={() => give("terminate", filter)}>
              Terminate
            </Button>
            <Button
              size="xs"
              leftSection={<RotateCw size={13} />}
              onClick={() => give("retry", filter, blamesCode(code))}
            >
              Retry
            </Button>
          </>
        )
      }
      error={error}
      remedy={remedy}
    >
      <Group>
        <To href={instanceHref(example)}>See an example</To>
      </Group>
    </Cause>
  );
}
