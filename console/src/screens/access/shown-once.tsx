import { Button, Code, Group, Modal, Stack, Text } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";
import type { ReactNode } from "react";

export interface Secret {
  title: string;
  text: string;
  about: ReactNode;
}

/** A token or a link. The hub keeps only its hash. */
export function ShownOnce({ title, text, about, onClose }: Secret & { onClose: () => void }) {
  const { copy, copied } = useClipboard();
  return (
    <Modal opened onClose={onClose} title={title} size="lg" closeOnClickOutside={false}>
      <Stack gap="sm">
        <Text size="sm">{about}</Text>
        <Code block style={{ whiteSpace: "pre-wrap", wordBreak: "break-all", userSelect: "all" }}>
          {text}
        </Code>
        <Text size="sm" c="dimmed">
          It is shown only now.
        </Text>
        <Group justify="flex-end" gap="xs">
          <Button variant="default" onClick={onClose}>
            Done
          </Button>
          {/* Browsers have no clipboard for a page without TLS, but on loopback. */}
          {isSecureContext && (
            <Button
              data-autofocus
              leftSection={copied ? <Check size={15} /> : <Copy size={15} />}
              onClick={() => copy(text)}
            >
              {copied ? "Copied" : "Copy"}
            </Button>
          )}
        </Group>
      </Stack>
    </Modal>
  );
}
