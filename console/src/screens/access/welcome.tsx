import { Button, Stack, TextInput } from "@mantine/core";
import { useHash, useInputState } from "@mantine/hooks";
import { useMutation, useQuery } from "@tanstack/react-query";
import type { LinkFor } from "../../../../src/admin/shapes/access.ts";
import { ask } from "../../shared/api.ts";
import { Entrance, submitting } from "./entrance.tsx";
import { inOneLine, Refused } from "./login.tsx";
import { useNewPassword } from "./new-password.tsx";

/** Where a one-time link leads. */
export function Welcome() {
  const secret = useHash({ getInitialValueInEffect: false })[0].slice(1);
  const { data, error } = useQuery({
    queryKey: ["link", secret],
    queryFn: () => ask<LinkFor>("POST", "/session/link/check", { secret }),
    staleTime: Infinity,
  });
  if (data) return <Choose key={secret} secret={secret} {...data} />;
  if (!error) return null;
  return (
    <Entrance title="This link does not work" about={inOneLine(error)}>
      <Button component="a" href="/" variant="default">
        Go to the login
      </Button>
    </Entrance>
  );
}

function Choose({ secret, name: known, reset }: LinkFor & { secret: string }) {
  const [name, setName] = useInputState(known ?? "");
  const { password, fields } = useNewPassword(known !== null);
  const { mutate, isPending, isSuccess, error } = useMutation({
    mutationFn: () => ask("POST", "/session/link", { secret, name, password }),
    onSuccess: () => location.replace("/"),
  });
  const [title, about, action] =
    known === null
      ? [
          "Make the first admin",
          "Your hub is running. Choose the name and password that you will log in with.",
          "Make the admin",
        ]
      : reset
        ? ["Choose a new password", "The old one stops working, and its sessions end.", "Set the password"]
        : ["Welcome", "You have been given a login to this hub. Choose a password for it.", "Set the password"];
  return (
    <Entrance title={title} about={about}>
      <form onSubmit={submitting(mutate)}>
        <Stack gap="sm">
          <TextInput
            label="Name"
            autoComplete="username"
            autoCapitalize="none"
            spellCheck={false}
            required
            withAsterisk={false}
            readOnly={known !== null}
            variant={known === null ? "default" : "filled"}
            autoFocus={known === null}
            value={name}
            onChange={setName}
          />
          {fields}
          {error && <Refused>{inOneLine(error)}</Refused>}
          <Button type="submit" loading={isPending || isSuccess} mt={4}>
            {action}
          </Button>
        </Stack>
      </form>
    </Entrance>
  );
}
