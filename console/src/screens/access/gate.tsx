import { Button, Container, PasswordInput, Stack, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Session } from "../../../../src/admin/shapes/access.ts";
import { ask, change, useApi } from "../../shared/api.ts";
import { LoginContext } from "../../shared/login.ts";

async function logOut(): Promise<void> {
  await ask("DELETE", "/session");
  location.assign("/");
}

export function LoginGate({ children }: { children: ReactNode }) {
  const { data, isPending } = useApi<Session>("/session");
  const logIn = useMutation({ mutationFn: (form: FormData) => change("POST", "/session", Object.fromEntries(form)) });
  if (data)
    return <LoginContext value={{ ...data, may: (right) => !!data.rights[right], logOut }}>{children}</LoginContext>;
  if (isPending) return null;
  return (
    <Container size={360} mt="xl">
      <form action={(form) => logIn.mutate(form)}>
        <Stack>
          <TextInput name="name" label="Name" />
          <PasswordInput name="password" label="Password" error={logIn.error?.message} />
          <Button type="submit">Log in</Button>
        </Stack>
      </form>
    </Container>
  );
}
