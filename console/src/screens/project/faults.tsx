import { Anchor, Button, Loader, Popover, Stack, Text } from "@mantine/core";
import { CircleAlert, CircleCheck } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import { sentence } from "../../shared/explain.ts";
import { plural } from "../../shared/format.ts";
import { Failure } from "../../shared/states.tsx";
import { sectionsOf, settingsOf, useWorkspace } from "./draft/workspace.ts";
import { fieldHref, textHref } from "./places.ts";
import classes from "./project.module.css";

/** Each fault, with a link to its field or its line. */
export function FaultList({ onFollow }: { onFollow: () => void }) {
  const { check, forms } = useWorkspace();
  const asText = useSearchParams()[0].get("as") === "text";
  return (
    <Stack gap="xs" component="ul" m={0} p={0} style={{ listStyle: "none", overflowWrap: "anywhere" }}>
      {check.faults.map(({ file, line, path, message, remedy }, index) => (
        <li key={index}>
          <Anchor
            component={Link}
            href={(!asText && fieldHref(sectionsOf(forms), settingsOf(forms), path)) || textHref(file, line)}
            ff="monospace"
            fz="xs"
            onClick={onFollow}
          >
            {file}:{line}
          </Anchor>
          <Text size="sm">{sentence(message)}</Text>
          {remedy && (
            <Text size="xs" c="dimmed">
              {remedy}
            </Text>
          )}
        </li>
      ))}
    </Stack>
  );
}

export function CheckState() {
  const { faults, pending, error } = useWorkspace().check;
  const [opened, setOpened] = useState(false);
  const icon = (Icon: typeof CircleAlert) => (pending ? <Loader size={15} color="gray" /> : <Icon size={15} />);
  return (
    <div className={classes.state} role="status" aria-label="Check" aria-busy={pending}>
      {faults.length === 0 && !error ? (
        <Text span size="sm" c={pending ? "dimmed" : "teal"} className={classes.sound}>
          {icon(CircleCheck)} {pending ? "Checking" : "No faults"}
        </Text>
      ) : (
        <Popover
          opened={opened}
          onChange={setOpened}
          position="top-start"
          shadow="md"
          width={520}
          trapFocus
          returnFocus
        >
          <Popover.Target>
            <Button variant="light" color="red" leftSection={icon(CircleAlert)} onClick={() => setOpened(!opened)}>
              {error ? "Not checked" : plural(faults.length, "fault")}
            </Button>
          </Popover.Target>
          <Popover.Dropdown maw="calc(100vw - 24px)" mah="60vh" style={{ overflowY: "auto" }}>
            {error ? <Failure error={error} /> : <FaultList onFollow={() => setOpened(false)} />}
          </Popover.Dropdown>
        </Popover>
      )}
    </div>
  );
}
