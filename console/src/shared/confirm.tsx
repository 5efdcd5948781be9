import { Button, Group, Modal, Stack, TextInput, type ModalProps } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { Failure } from "./states.tsx";

interface Props {
  opened: boolean;
  onClose: () => void;
  title: string;
  /** On the button: a verb, never "OK". */
  action: string;
  /** The dialog closes when this resolves, and shows why if it rejects. */
  onConfirm: () => Promise<unknown>;
  /** It cannot be undone. */
  danger?: boolean;
  /** What must be typed first. */
  typed?: string;
  disabled?: boolean;
  size?: ModalProps["size"];
  children?: ReactNode;
}

/** Asks before a change. */
export function Confirm(props: Props) {
  const { opened, onClose, title, size } = props;
  return (
    <Modal opened={opened} onClose={onClose} title={title} size={size}>
      <Question {...props} />
    </Modal>
  );
}

function Question({ onClose, action, onConfirm, danger, typed, disabled, children }: Props) {
  const [text, setText] = useState("");
  const { mutate, isPending, error } = useMutation({ mutationFn: onConfirm, onSuccess: onClose });
  const ready = !disabled && !isPending && (typed === undefined || text.trim().replaceAll(",", "") === typed);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (ready) mutate();
      }}
    >
      <Stack gap="sm" fz="sm">
        {children}
        {typed !== undefined && (
          <TextInput
            label={`Type ${typed} to confirm`}
            value={text}
            onChange={(event) => setText(event.currentTarget.value)}
            autoComplete="off"
            // It may appear only after a preview, when the dialog has placed the focus already.
            autoFocus
            data-autofocus
          />
        )}
        {error && <Failure error={error} />}
        <Group justify="flex-end" gap="xs" mt="xs">
          <Button variant="default" onClick={onClose}>
            Not now
          </Button>
          <Button type="submit" color={danger ? "red" : undefined} loading={isPending} disabled={!ready}>
            {action}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}
