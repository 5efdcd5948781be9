import { useDidUpdate, useInterval } from "@mantine/hooks";
import { useEffect, useMemo, useState, type ReactNode } from "react";
import type { Session } from "../../../../src/admin/shapes/access.ts";
import { ask, useApi } from "../../shared/api.ts";
import { loggedIn, useLapsed } from "../../shared/lapse.ts";
import { LoginContext, type CurrentLogin } from "../../shared/login.ts";
import { Failure } from "../../shared/states.tsx";
import classes from "./entrance.module.css";
import { Entrance } from "./entrance.tsx";
import { Login, RETURNED } from "./login.tsx";
import { Welcome } from "./welcome.tsx";

// Escape would close the dialogs beneath the login, with what was typed in them. This listens before they do.
window.addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Escape" || !document.querySelector(`.${classes.dialog}`)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  true,
);

async function logOut(): Promise<void> {
  await ask("DELETE", "/session");
  // Nothing that was read stays in memory.
  location.assign("/");
}

/** Shows what is inside it to those who are logged in. */
export function LoginGate({ children }: { children: ReactNode }) {
  return location.pathname === "/welcome" ? <Welcome /> : <Guarded>{children}</Guarded>;
}

function Guarded({ children }: { children: ReactNode }) {
  const { data, error, refetch } = useApi<Session>("/session", undefined, 15_000);
  const lapsed = useLapsed();
  useDidUpdate(() => {
    if (!lapsed) void refetch();
  }, [lapsed]);
  if (!data && lapsed) return <Login />;
  if (data) {
    if (location.pathname === RETURNED) return <Returned />;
    return (
      <Inside session={data}>
        {children}
        {lapsed && <Again name={data.name} />}
      </Inside>
    );
  }
  return (
    error && (
      <Entrance title="The console cannot start">
        <Failure error={error} retry={() => void refetch()} />
      </Entrance>
    )
  );
}

function Inside({ session, children }: { session: Session; children: ReactNode }) {
  const [first] = useState(session.name);
  const another = session.name !== first;
  // Another user must not see what the first has read.
  useEffect(() => {
    if (another) location.reload();
  }, [another]);
  const login = useMemo<CurrentLogin>(
    () => ({ ...session, may: (right) => session.rights[right] === true, logOut }),
    [session],
  );
  return another ? null : <LoginContext value={login}>{children}</LoginContext>;
}

/** The browser's own dialog lies above all of the page's, and leaves them as they are. */
function Again({ name }: { name: string }) {
  // The login may happen in another tab.
  const look = () => fetch("/api/session").then(({ ok }) => ok && loggedIn());
  useInterval(() => void (document.hidden || look().catch(() => {})), 1500, { autoInvoke: true });
  return (
    <dialog
      ref={open}
      className={classes.dialog}
      aria-label="Log in again"
      onKeyDown={(event) => event.stopPropagation()}
      onClose={(event) => open(event.currentTarget)}
    >
      <Login last={name} />
    </dialog>
  );
}

function open(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
  dialog?.querySelector<HTMLElement>("[type=password]")?.focus();
}

function Returned() {
  useEffect(() => window.close(), []);
  return <Entrance title="You are logged in" about="Close this tab, and go on where you were." />;
}
