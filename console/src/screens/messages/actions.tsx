import { Button, Menu } from "@mantine/core";
import { Ban, ChevronDown, CopyPlus, FlaskConical, Pencil, Play, Wrench } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import type { Outcome } from "../../../../src/admin/shapes/common.ts";
import type { Journey, RepairAction } from "../../../../src/admin/shapes/journey.ts";
import { Refusal } from "../../shared/api.ts";
import { Bulk, type BulkAction } from "../../shared/bulk.tsx";
import { messageHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { notify, notifyFailure } from "../../shared/notify.ts";
import { Repair } from "./repair.tsx";

/** By a request of its own, since a plain link would save a refusal as the file. */
async function saveTest(id: string): Promise<void> {
  const response = await fetch(`/api${messageHref(id)}/test`);
  if (!response.ok) throw new Refusal(response.status, await response.json());
  const [, download] = /filename="(.*)"/.exec(response.headers.get("content-disposition")!)!;
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download }).click();
  URL.revokeObjectURL(href);
  notify("Put the file in the project's tests folder, and run crossdock test.");
}

export function Actions({ journey: { id, state, repairable } }: { journey: Journey }) {
  const { operate, bodies } = useLogin().rights;
  const [, navigate] = useLocation();
  const [action, setAction] = useState<BulkAction>();
  const [repair, setRepair] = useState({ action: "resume" as RepairAction, opened: false });
  const suspended = operate && state === "suspended";
  const follow = ({ ids: [copy] }: Outcome) => navigate(messageHref(copy));
  const repaired = (outcome: Outcome) => {
    notify(repair.action === "resume" ? "Resumed with the new body." : "Resubmitted. This is the new message.");
    if (repair.action === "resubmit") follow(outcome);
  };
  const test = () => void saveTest(id).catch(notifyFailure);
  return (
    <>
      {suspended && (
        <Button leftSection={<Play size={15} />} onClick={() => setAction("resume")}>
          Resume
        </Button>
      )}
      {suspended && repairable && (
        <Button
          variant="default"
          leftSection={<Wrench size={15} />}
          onClick={() => setRepair({ action: "resume", opened: true })}
        >
          Repair
        </Button>
      )}
      {bodies && repairable && (
        <Button variant="default" leftSection={<FlaskConical size={15} />} onClick={test}>
          Download as a test
        </Button>
      )}
      {operate && (
        <Menu position="bottom-end" withinPortal={false} withInitialFocusPlaceholder={false}>
          <Menu.Target>
            <Button variant="default" rightSection={<ChevronDown size={15} />}>
              More
            </Button>
          </Menu.Target>
          <Menu.Dropdown>
            <Menu.Item leftSection={<CopyPlus size={15} />} onClick={() => setAction("resubmit")}>
              Resubmit
            </Menu.Item>
            {repairable && (
              <Menu.Item
                leftSection={<Pencil size={15} />}
                onClick={() => setRepair({ action: "resubmit", opened: true })}
              >
                Edit and resubmit
              </Menu.Item>
            )}
            {(suspended || state === "waiting") && (
              <Menu.Item color="red" leftSection={<Ban size={15} />} onClick={() => setAction("terminate")}>
                Terminate
              </Menu.Item>
            )}
          </Menu.Dropdown>
        </Menu>
      )}
      <Bulk
        action={action}
        filter={{ ids: [id] }}
        onClose={() => setAction(undefined)}
        onDone={action === "resubmit" ? follow : undefined}
      />
      <Repair id={id} {...repair} onClose={() => setRepair({ ...repair, opened: false })} onDone={repaired} />
    </>
  );
}
