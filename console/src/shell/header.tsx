import { ActionIcon, Kbd, TextInput, Tooltip, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { Moon, Search, Sun } from "lucide-react";
import { useRef } from "react";
import { useLocation } from "wouter";
import { withQuery } from "../shared/api.ts";

export function SearchBox() {
  const [, navigate] = useLocation();
  const input = useRef<HTMLInputElement>(null);
  // By the character, not the key: on many keyboards a slash needs Shift.
  useWindowEvent("keydown", (event) => {
    const typing = (event.target as Element).closest("input, textarea, select, [contenteditable], [role=dialog]");
    if (event.key !== "/" || event.ctrlKey || event.metaKey || typing) return;
    event.preventDefault();
    input.current?.focus();
  });
  return (
    <form
      role="search"
      aria-label="All messages"
      style={{ flex: 1, maxWidth: 440 }}
      onSubmit={(event) => {
        event.preventDefault();
        navigate(withQuery("/messages", { q: input.current!.value.trim() }));
        event.currentTarget.reset();
        input.current!.blur();
      }}
    >
      <TextInput
        ref={input}
        aria-label="Find a message"
        aria-keyshortcuts="/"
        placeholder="Find a message by key, id or text"
        autoComplete="off"
        leftSection={<Search size={15} />}
        rightSection={<Kbd size="xs">/</Kbd>}
        rightSectionPointerEvents="none"
        onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
      />
    </form>
  );
}

export function ThemeSwitch() {
  // Mantine would otherwise add a style element that the page's policy refuses.
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const label = `Switch to the ${other} theme`;
  return (
    <Tooltip label={label}>
      <ActionIcon variant="subtle" color="gray" size="lg" aria-label={label} onClick={() => setColorScheme(other)}>
        {other === "dark" ? <Moon size={17} /> : <Sun size={17} />}
      </ActionIcon>
    </Tooltip>
  );
}
