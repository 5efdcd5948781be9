import { Alert, Button, Code, Divider, PasswordInput, Stack, Text, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { CircleAlert, KeyRound } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { Ways } from "../../../../src/admin/shapes/access.ts";
import { ask, useApi, withQuery } from "../../shared/api.ts";
import { explain } from "../../shared/explain.ts";
import { loggedIn } from "../../shared/lapse.ts";
import { Loaded } from "../../shared/states.tsx";
import { Entrance, submitting } from "./entrance.tsx";

/** Where a login in a second tab ends, so that the first keeps its page. */
export const RETURNED = "/logged-in";

const REFUSALS = new Map([
  ["oidc.no_role", "Your account has no role on this hub. Ask an administrator for one."],
  ["oidc.denied", "The identity provider did not let you in."],
  ["oidc.expired", "The login took too long, or began at another address. Try again."],
  ["oidc.unreachable", "The identity provider cannot be reached. The hub's log says why."],
]);

function refusalInAddress(): string | undefined {
  const code = /^#refused=(.+)/.exec(location.hash)?.[1];
  return code && (REFUSALS.get(code) ?? "The login through the identity provider failed. The hub's log says why.");
}

export function Refused({ children }: { children: string }) {
  return (
    <Alert color="red" icon={<CircleAlert size={18} />} py="xs">
      {children}
    </Alert>
  );
}

export function inOneLine(error: Error): string {
  const { what, remedy = "" } = explain(error);
  return `${what}. ${remedy}`;
}

/** `last` is the name of the user whose session has ended under an open page. */
export function Login({ last }: { last?: string }) {
  const ways = useApi<Ways>("/session/ways");
  const [refusal] = useState(refusalInAddress);
  useEffect(() => {
    if (refusal) history.replaceState(null, "", location.pathname + location.search);
  }, [refusal]);
  if (ways.data && !ways.data.password && !ways.data.oidc) return <NoUsers />;
  const to = last ? RETURNED : location.pathname + location.search;
  return (
    <Entrance
      title={last ? "Log in again" : "Log in"}
      about={last && "Your session has ended. The page is as you left it, with all that you have typed."}
    >
      {refusal && <Refused>{refusal}</Refused>}
      <Loaded query={ways}>
        {({ oidc, password }) => (
          <>
            {oidc && (
              <Button
                component="a"
                href={withQuery("/api/session/oidc", { to })}
                target={last && "_blank"}
                leftSection={<KeyRound size={16} />}
              >
                Log in with single sign-on
              </Button>
            )}
            {oidc && password && <Divider label="or with a password" />}
            {password && <PasswordForm last={last?.startsWith("oidc:") ? undefined : last} second={oidc} />}
          </>
        )}
      </Loaded>
    </Entrance>
  );
}

function PasswordForm({ last = "", second }: { last?: string; second: boolean }) {
  const [name, setName] = useInputState(last);
  const [password, setPassword] = useInputState("");
  const field = useRef<HTMLInputElement>(null);
  const { mutate, isPending, error } = useMutation({
    mutationFn: () => ask("POST", "/session", { name, password }),
    onSuccess: loggedIn,
    onError: () => field.current?.select(),
  });
  return (
    <form onSubmit={submitting(mutate)}>
      <Stack gap="sm">
        <TextInput
          label="Name"
          name="username"
          autoComplete="username"
          autoCapitalize="none"
          spellCheck={false}
          required
          withAsterisk={false}
          autoFocus={!last && !second}
          value={name}
          onChange={setName}
        />
        <PasswordInput
          ref={field}
          label="Password"
          name="password"
          autoComplete="current-password"
          required
          withAsterisk={false}
          autoFocus={last !== ""}
          value={password}
          onChange={setPassword}
        />
        {error && <Refused>{inOneLine(error)}</Refused>}
        <Button type="submit" variant={second ? "default" : "filled"} loading={isPending} mt={4}>
          Log in
        </Button>
        <Text size="xs" c="dimmed" ta="center">
          Forgot your password? Ask an admin for a link.
        </Text>
      </Stack>
    </form>
  );
}

function NoUsers() {
  return (
    <Entrance title="This hub has no users yet" about="There is no default password.">
      <Text size="sm">
        Open the one-time link that <Code>crossdock serve</Code> printed when it started, and make the first admin
        there. For a new link, run this in the project's folder:
      </Text>
      <Code block>crossdock users link</Code>
    </Entrance>
  );
}
