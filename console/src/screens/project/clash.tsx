import { Button, Group, Radio, SimpleGrid, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { Code } from "../../shared/code.tsx";
import type { Clash } from "./draft/draft.ts";
import { useWorkspace } from "./draft/workspace.ts";
import { languageOf } from "./places.ts";

const SIDES = { mine: "Your draft", theirs: "The folder" } as const;
type Choice = keyof typeof SIDES | "both";

/** Shows both sides of each stretch that clashes, and lets the user choose. */
export function Choosing({ clash }: { clash: Clash }) {
  const { path, stretches } = clash;
  const workspace = useWorkspace();
  const [choices, setChoices] = useState<Record<number, Choice>>({});
  const removed = clash.mine === null || clash.theirs === null;
  const open = stretches.some((stretch, index) => typeof stretch !== "string" && !choices[index]);
  const chosen = stretches.map((stretch, index) => {
    const choice = choices[index] ?? "mine";
    if (typeof stretch === "string") return stretch;
    return choice === "both" ? stretch.theirs.replace(/(?<=.)$/, "\n") + stretch.mine : stretch[choice];
  });
  const settle = () => workspace.put(path, removed ? clash[choices[0] as keyof typeof SIDES] : chosen.join(""), true);
  return (
    <Stack gap="sm">
      {stretches.map(
        (stretch, index) =>
          typeof stretch !== "string" && (
            <Radio.Group
              key={index}
              label={`${path}, line ${chosen.slice(0, index).join("").split("\n").length}: both sides changed this`}
              value={choices[index] ?? null}
              onChange={(choice) => setChoices({ ...choices, [index]: choice as Choice })}
            >
              <SimpleGrid cols={{ base: 1, sm: 2 }} mt="xs">
                {(["mine", "theirs"] as const).map((side) => (
                  <Stack key={side} gap={6}>
                    <Radio value={side} label={SIDES[side]} />
                    {stretch[side] === "" ? (
                      <Text size="sm" c="dimmed">
                        {removed ? "The file is deleted." : "These lines are deleted."}
                      </Text>
                    ) : (
                      <Code
                        label={`${SIDES[side]}: ${path}`}
                        language={languageOf(path)}
                        value={stretch[side].trimEnd()}
                        maxHeight="16rem"
                      />
                    )}
                  </Stack>
                ))}
              </SimpleGrid>
              {!removed && <Radio mt="xs" value="both" label="Both, the folder's first" />}
            </Radio.Group>
          ),
      )}
      <Group>
        <Button variant="default" disabled={open} onClick={settle}>
          Use these choices
        </Button>
      </Group>
    </Stack>
  );
}
