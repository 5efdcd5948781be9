import { Badge, Checkbox, Group, Radio, Stack } from "@mantine/core";
import { inOrder, rightsOf, type Role } from "../../../../src/admin/access/rights.ts";

const RANKS = [
  ["viewer", "Viewer", "Sees flows, counts, keys and errors."],
  ["operator", "Operator", "Also resumes and ends messages, and controls flows."],
  ["deployer", "Deployer", "Also edits and deploys the project, and so can run any code."],
  ["admin", "Admin", "Also sees bodies and the audit record, and manages access."],
] as const;
const EXTRAS = [
  ["bodies", "Bodies", "Sees and searches the content of messages."],
  ["sensitive", "Sensitive fields", "Sees the fields that are marked as sensitive, too."],
] as const;
const COLORS: Partial<Record<Role, string>> = {
  operator: "blue",
  deployer: "violet",
  admin: "indigo",
  sensitive: "orange",
};

export function RoleBadges({ roles }: { roles: Role[] }) {
  return (
    <Group gap={4} wrap="nowrap">
      {roles.map((role) => (
        <Badge key={role} color={COLORS[role] ?? "gray"} miw="max-content">
          {role}
        </Badge>
      ))}
    </Group>
  );
}

/** With `callers`, no role at all is a choice too. */
export function RolePicker(props: { roles: Role[]; onChange: (roles: Role[]) => void; callers?: boolean }) {
  const { roles, onChange, callers } = props;
  const rank = RANKS.findLast(([role]) => roles.includes(role))?.[0] ?? (roles.length > 0 ? "viewer" : "caller");
  const extras = roles.filter((role) => EXTRAS.some(([extra]) => extra === role));
  return (
    <>
      <Radio.Group
        label="Role"
        value={rank}
        onChange={(to) => onChange(to === "caller" ? [] : inOrder([to, ...extras]))}
      >
        <Stack gap={8} mt={6}>
          {callers && <Radio value="caller" label="Caller" description="Only calls flows that have no source." />}
          {RANKS.map(([role, label, description]) => (
            <Radio key={role} value={role} label={label} description={description} />
          ))}
        </Stack>
      </Radio.Group>
      {rank !== "caller" && (
        <Stack gap={8} mt={4} role="group" aria-label="Further rights">
          {EXTRAS.map(([extra, label, description]) => {
            const others = inOrder([rank, ...extras.filter((role) => role !== extra)]);
            const implied = rightsOf(others)[extra] === true;
            return (
              <Checkbox
                key={extra}
                label={label}
                description={description}
                disabled={implied}
                checked={implied || extras.includes(extra)}
                onChange={(event) => onChange(event.currentTarget.checked ? inOrder([...others, extra]) : others)}
              />
            );
          })}
        </Stack>
      )}
    </>
  );
}
