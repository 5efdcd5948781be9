import { Button, Menu, PasswordInput, Text } from "@mantine/core";
import { useDisclosure, useInputState } from "@mantine/hooks";
import { CircleUser, KeyRound, LogOut } from "lucide-react";
import { useRef } from "react";
import { ask } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { useLogin } from "../../shared/login.ts";
import { notify, notifyFailure } from "../../shared/notify.ts";
import { useNewPassword } from "./new-password.tsx";

export function LoginMenu() {
  const { name, rights, logOut } = useLogin();
  const button = useRef<HTMLButtonElement>(null);
  const [changing, { open, close }] = useDisclosure(false, { onClose: () => button.current?.focus() });
  const own = name.replace(/^oidc:/, "");
  return (
    <>
      <Menu shadow="md" position="bottom-end" width={240} withInitialFocusPlaceholder={false} withinPortal={false}>
        <Menu.Target>
          <Button ref={button} variant="subtle" color="gray" px={8} aria-label={`Logged in as ${own}`}>
            <CircleUser size={18} />
            <Text span inherit truncate maw={160} ml={6} lh={1.4} visibleFrom="sm">
              {own}
            </Text>
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Label>Rights: {Object.keys(rights).join(", ")}</Menu.Label>
          {own === name && (
            <Menu.Item leftSection={<KeyRound size={15} />} onClick={open}>
              Change password
            </Menu.Item>
          )}
          <Menu.Item leftSection={<LogOut size={15} />} onClick={() => void logOut().catch(notifyFailure)}>
            Log out
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {changing && <ChangePassword name={name} onClose={close} />}
    </>
  );
}

function ChangePassword({ name, onClose }: { name: string; onClose: () => void }) {
  const [current, setCurrent] = useInputState("");
  const { password, fields } = useNewPassword();
  async function confirm() {
    await ask("PUT", "/session/password", { current, password });
    notify("Your password is changed, and your other sessions have ended.");
  }
  return (
    <Confirm opened onClose={onClose} title="Change your password" action="Change password" onConfirm={confirm}>
      {/* It tells a password manager whose password this is. */}
      <input hidden readOnly autoComplete="username" value={name} />
      <PasswordInput
        label="Current password"
        autoComplete="current-password"
        required
        withAsterisk={false}
        data-autofocus
        value={current}
        onChange={setCurrent}
      />
      {fields}
    </Confirm>
  );
}
