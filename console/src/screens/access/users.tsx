import { Badge, Button, Group, Table, Text, TextInput } from "@mantine/core";
import { useFocusReturn, useInputState } from "@mantine/hooks";
import { UserPlus } from "lucide-react";
import { useState } from "react";
import type { Role } from "../../../../src/admin/access/rights.ts";
import type { OneTimeLink, UserRow } from "../../../../src/admin/shapes/access.ts";
import { ActionsHeading } from "../../shared/actions-heading.tsx";
import { change, useApi } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { exact } from "../../shared/format.ts";
import { useLogin } from "../../shared/login.ts";
import { notify, notifyFailure } from "../../shared/notify.ts";
import { Section } from "../../shared/page.tsx";
import { Loaded } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";
import { RoleBadges, RolePicker } from "./roles.tsx";
import { ShownOnce, type Secret } from "./shown-once.tsx";

const LOGINS = { password: "Password", oidc: "Single sign-on", invited: <Badge color="yellow">invited</Badge> };

function pathOf({ name }: UserRow): string {
  return `/users/${encodeURIComponent(name)}`;
}

function secretOf(name: string, { link, expires }: OneTimeLink): Secret {
  const about = `Send this link to ${name}, who chooses a password there. It works once, until ${exact(expires)}.`;
  return { title: `A link for ${name}`, text: link, about };
}

export function Users() {
  const users = useApi<UserRow[]>("/users");
  const me = useLogin().name;
  const [asked, setAsked] = useState<{ what: "add" } | { what: "roles" | "remove"; user: UserRow }>();
  const [secret, setSecret] = useState<Secret>();
  useFocusReturn({ opened: Boolean(asked ?? secret) });
  const close = () => setAsked(undefined);
  const link = (user: UserRow) =>
    change<OneTimeLink>("POST", `${pathOf(user)}/link`).then(
      (made) => setSecret(secretOf(user.name, made)),
      notifyFailure,
    );
  const action = (label: string, user: UserRow, onClick: () => void, color?: string) => (
    <Button size="compact-sm" variant="subtle" color={color} aria-label={`${label}: ${user.name}`} onClick={onClick}>
      {label}
    </Button>
  );
  return (
    <Section
      title="Users"
      about="People who log in to the console. A change counts at once, in open sessions too."
      flush
      actions={
        <Button leftSection={<UserPlus size={15} />} onClick={() => setAsked({ what: "add" })}>
          Add a user
        </Button>
      }
    >
      <Loaded query={users}>
        {(rows) => (
          <Table style={{ whiteSpace: "nowrap" }}>
            <Table.Thead>
              <Table.Tr>
                <Table.Th>Name</Table.Th>
                <Table.Th>Roles</Table.Th>
                <Table.Th>Login</Table.Th>
                <Table.Th>Last login</Table.Th>
                <ActionsHeading />
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {rows.map((user) => (
                <Table.Tr key={user.name}>
                  <Table.Td fw={500}>
                    {user.name}
                    {user.name === me && (
                      <Text span inherit c="dimmed" fw={400}>
                        {" "}
                        (you)
                      </Text>
                    )}
                  </Table.Td>
                  <Table.Td>
                    <RoleBadges roles={user.roles} />
                  </Table.Td>
                  <Table.Td>{LOGINS[user.login]}</Table.Td>
                  <Table.Td>{user.lastLogin ? <Time at={user.lastLogin} /> : "Never"}</Table.Td>
                  <Table.Td>
                    <Group gap={4} justify="flex-end" wrap="nowrap">
                      {user.login !== "oidc" &&
                        action(
                          user.login === "invited" ? "Invite again" : "Reset password",
                          user,
                          () => void link(user),
                        )}
                      {user.login !== "oidc" && action("Change roles", user, () => setAsked({ what: "roles", user }))}
                      {action("Remove", user, () => setAsked({ what: "remove", user }), "red")}
                    </Group>
                  </Table.Td>
                </Table.Tr>
              ))}
            </Table.Tbody>
          </Table>
        )}
      </Loaded>
      {asked?.what === "add" && <Add onClose={close} onAdded={setSecret} />}
      {asked?.what === "roles" && <ChangeRoles user={asked.user} onClose={close} />}
      {asked?.what === "remove" && <Remove user={asked.user} onClose={close} />}
      {secret && <ShownOnce {...secret} onClose={() => setSecret(undefined)} />}
    </Section>
  );
}

function Add({ onClose, onAdded }: { onClose: () => void; onAdded: (secret: Secret) => void }) {
  const [name, setName] = useInputState("");
  const [roles, setRoles] = useState<Role[]>(["viewer"]);
  const add = async () => onAdded(secretOf(name.trim(), await change("POST", "/users", { name: name.trim(), roles })));
  return (
    <Confirm
      opened
      onClose={onClose}
      title="Add a user"
      action="Add and get a link"
      onConfirm={add}
      disabled={!name.trim()}
    >
      <TextInput label="Name" autoComplete="off" data-autofocus value={name} onChange={setName} />
      <RolePicker roles={roles} onChange={setRoles} />
    </Confirm>
  );
}

function ChangeRoles({ user, onClose }: { user: UserRow; onClose: () => void }) {
  const [roles, setRoles] = useState(user.roles);
  const save = () =>
    change("PUT", pathOf(user), { roles }).then(() => notify(`${user.name} is now ${roles.join(", ")}.`));
  return (
    <Confirm opened onClose={onClose} title={`The roles of ${user.name}`} action="Save" onConfirm={save}>
      <RolePicker roles={roles} onChange={setRoles} />
    </Confirm>
  );
}

function Remove({ user, onClose }: { user: UserRow; onClose: () => void }) {
  const remove = () => change("DELETE", pathOf(user)).then(() => notify(`${user.name} is removed.`));
  return (
    <Confirm opened danger onClose={onClose} title={`Remove ${user.name}?`} action="Remove" onConfirm={remove}>
      <Text size="sm">
        Their sessions end at once. What they did stays in the audit record, and tokens that they made go on working.
        {user.login === "oidc" && " They can log in again for as long as the identity provider gives them a role."}
      </Text>
    </Confirm>
  );
}
