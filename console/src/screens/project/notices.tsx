import { Alert, Button, Group } from "@mantine/core";
import { CircleCheck, FolderSync, GitMerge, Lock } from "lucide-react";
import { useEffect, useState } from "react";
import { Link, useSearchParams } from "wouter";
import type { Journey } from "../../../../src/admin/shapes/journey.ts";
import type { Deployed } from "../../../../src/admin/shapes/releases.ts";
import { useApi } from "../../shared/api.ts";
import { Bulk } from "../../shared/bulk.tsx";
import { messageHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { useWorkspace } from "./draft/workspace.ts";

const named = (files: { path: string }[]) => files.map(({ path }) => path).join(", ");

export function Notices({ deployed, onReview }: { deployed?: Deployed; onReview: () => void }) {
  const { folder, draft, clashes } = useWorkspace();
  const merged = draft.filter(({ mergedFrom }) => mergedFrom !== undefined);
  const review = (label: string) => (
    <Group mt="xs">
      <Button size="xs" variant="default" onClick={onReview}>
        {label}
      </Button>
    </Group>
  );
  return (
    <>
      {deployed && <Done deployed={deployed} />}
      {!folder.writable && (
        <Alert color="yellow" icon={<Lock size={18} />} title="The project's folder is read-only to the hub">
          You can check and try changes here, but not save them. Change the files where they come from.
        </Alert>
      )}
      {clashes.length > 0 && (
        <Alert
          color="red"
          icon={<GitMerge size={18} />}
          title={`Somebody else changed the same lines of ${named(clashes)}`}
        >
          Nothing is deployed until you choose between them.
          {review("Compare and choose")}
        </Alert>
      )}
      {merged.length > 0 && (
        <Alert color="blue" icon={<GitMerge size={18} />} title={`Somebody else changed ${named(merged)} meanwhile`}>
          Your draft now has those changes too.
          {review("See the result")}
        </Alert>
      )}
      {folder.differences.length > 0 && (
        <Alert
          color="yellow"
          icon={<FolderSync size={18} />}
          title={`The folder differs from release ${folder.release}, which runs`}
        >
          That is so after a rollback, or an edit that was not deployed. What you see here is the folder, and a deploy
          takes its changes to {named(folder.differences)} along.
          {review("See the differences")}
        </Alert>
      )}
    </>
  );
}

function Done({ deployed: { release, made, warnings } }: { deployed: Deployed }) {
  const message = useSearchParams()[0].get("message");
  const { may } = useLogin();
  useEffect(() => {
    window.scrollTo(0, 0);
  }, [release]);
  return (
    <Alert
      color="teal"
      icon={<CircleCheck size={18} />}
      title={made ? `Release ${release} is deployed` : `Release ${release} runs on, with the same files`}
    >
      {warnings.join(" ")}
      {may("view") && (
        <Group gap="xs" mt={4}>
          {message && may("operate") && <Resume id={message} />}
          <Button size="xs" variant="default" component={Link} href="/problems">
            See the problems
          </Button>
          <Button size="xs" variant="default" component={Link} href="/releases">
            See the releases, or roll back
          </Button>
        </Group>
      )}
    </Alert>
  );
}

/** For whoever came here from a problem: all the messages that share its cause. */
function Resume({ id }: { id: string }) {
  const { data } = useApi<Journey>(messageHref(id));
  const [opened, setOpened] = useState(false);
  if (!data) return null;
  const { state, flow, code, to } = data;
  return (
    <>
      {state === "suspended" && (
        <Button size="xs" onClick={() => setOpened(true)}>
          Resume the suspended messages
        </Button>
      )}
      <Bulk
        action={opened ? "resume" : undefined}
        filter={{ state: "suspended", flow, code: code ?? undefined, to: to ?? undefined }}
        onClose={() => setOpened(false)}
      />
    </>
  );
}
