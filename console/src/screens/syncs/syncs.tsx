import { Button, Paper } from "@mantine/core";
import { ArrowLeftRight, ArrowRight } from "lucide-react";
import { Link } from "wouter";
import { plural } from "../../shared/format.ts";
import { syncHref } from "../../shared/links.ts";
import { Page, Section } from "../../shared/page.tsx";
import { LIVE_MS, usePulse } from "../../shared/pulse.ts";
import { Empty, Loaded } from "../../shared/states.tsx";
import { Members } from "./members.tsx";
import { Undecided } from "./undecided.tsx";
import { rulesOf } from "./words.ts";

export default function SyncsScreen() {
  return (
    <Page title="Syncs">
      <Loaded query={usePulse(LIVE_MS)}>
        {(overview) => (
          <>
            {overview.syncs.length === 0 && (
              <Paper withBorder>
                <Empty icon={ArrowLeftRight} title="The project has no syncs">
                  A sync keeps the same records alike in several systems. Add one to crossdock.yaml, and deploy it.
                </Empty>
              </Paper>
            )}
            <Undecided syncs={overview.syncs} />
            {overview.syncs.map((sync) => (
              <Section
                key={sync.sync}
                title={sync.sync}
                about={`${plural(sync.records, "record")} · ${rulesOf(sync)}`}
                actions={
                  <Button
                    component={Link}
                    href={syncHref(sync.sync)}
                    size="xs"
                    variant="default"
                    rightSection={<ArrowRight size={14} />}
                    aria-label={`Open ${sync.sync}`}
                  >
                    Open
                  </Button>
                }
                flush
              >
                <Members sync={sync} overview={overview} />
              </Section>
            ))}
          </>
        )}
      </Loaded>
    </Page>
  );
}
