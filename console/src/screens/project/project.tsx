import { Badge, Button, Stack } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { Rocket, Undo2 } from "lucide-react";
import { useState } from "react";
import type { Forms } from "../../../../src/admin/shapes/forms.ts";
import type { Folder } from "../../../../src/admin/shapes/project.ts";
import type { Deployed } from "../../../../src/admin/shapes/releases.ts";
import { ask, useApi } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { plural } from "../../shared/format.ts";
import { useLogin } from "../../shared/login.ts";
import { Page } from "../../shared/page.tsx";
import { Loaded } from "../../shared/states.tsx";
import { rereadFolder } from "./draft/check.ts";
import { useNewWorkspace, WorkspaceContext } from "./draft/workspace.ts";
import { CheckState } from "./faults.tsx";
import { Notices } from "./notices.tsx";
import { Outline } from "./outline.tsx";
import classes from "./project.module.css";
import { Review } from "./review.tsx";
import { Subject } from "./subject.tsx";

export default function Project() {
  const folder = useApi<Folder>("/project");
  const forms = useQuery({
    queryKey: ["/project/forms"],
    queryFn: () => ask<Forms>("GET", "/project/forms"),
    staleTime: Infinity,
  });
  // Whoever comes back from another window may have edited a file there.
  useWindowEvent("focus", () => void rereadFolder());
  if (folder.data && forms.data) return <Editing folder={folder.data} forms={forms.data} />;
  return (
    <Page title="Project">
      {folder.data ? <Loaded query={forms}>{() => null}</Loaded> : <Loaded query={folder}>{() => null}</Loaded>}
    </Page>
  );
}

function Editing({ folder, forms }: { folder: Folder; forms: Forms }) {
  const workspace = useNewWorkspace(useLogin().name, folder, forms);
  const { draft, shelf } = workspace;
  const [dialog, setDialog] = useState<"review" | "discard">();
  const [deployed, setDeployed] = useState<Deployed>();
  const close = () => setDialog(undefined);
  const review = () => {
    void rereadFolder();
    setDialog("review");
  };
  return (
    <WorkspaceContext value={workspace}>
      <Page
        title="Project"
        badge={draft.length > 0 && <Badge color="violet">Draft of {plural(draft.length, "file")}</Badge>}
        about="Changes stay in this browser until you deploy them."
      >
        <div className={classes.layout}>
          <Outline />
          <Stack gap="md" className={classes.main}>
            <Notices deployed={draft.length === 0 ? deployed : undefined} onReview={review} />
            <Subject />
            <div className={classes.bar} role="group" aria-label="Draft">
              <CheckState />
              <Button
                variant="subtle"
                color="gray"
                leftSection={<Undo2 size={15} />}
                disabled={!shelf.canUndo}
                onClick={() => shelf.undo()}
              >
                Undo
              </Button>
              <Button variant="default" disabled={draft.length === 0} onClick={() => setDialog("discard")}>
                Discard
              </Button>
              <Button
                leftSection={<Rocket size={15} />}
                disabled={draft.length + folder.differences.length === 0}
                onClick={review}
              >
                Review and deploy
              </Button>
            </div>
          </Stack>
        </div>
      </Page>
      <Review opened={dialog === "review"} onClose={close} onDeployed={setDeployed} />
      <Confirm
        opened={dialog === "discard"}
        onClose={close}
        title="Discard the draft?"
        action="Discard"
        danger
        onConfirm={async () => shelf.put([])}
      >
        Your changes to {draft.map(({ path }) => path).join(", ")} are dropped. The folder stays as it is.
      </Confirm>
    </WorkspaceContext>
  );
}
