import { Alert, AppShell, Burger, Group, Text } from "@mantine/core";
import { useDisclosure, useDidUpdate } from "@mantine/hooks";
import { Compass, Lock, Unplug } from "lucide-react";
import { Suspense, useRef } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { LoginMenu } from "../screens/access/login-menu.tsx";
import { Refusal } from "../shared/api.ts";
import { clock } from "../shared/format.ts";
import { useLogin } from "../shared/login.ts";
import { Page } from "../shared/page.tsx";
import { usePulse } from "../shared/pulse.ts";
import { Empty, Loading } from "../shared/states.tsx";
import { Boundary } from "./boundary.tsx";
import { SearchBox, ThemeSwitch } from "./header.tsx";
import { Logo } from "../shared/logo.tsx";
import { Navigation } from "./navigation.tsx";
import { Drains } from "./progress.tsx";
import { screens } from "./screens.ts";
import classes from "./shell.module.css";

export function Shell() {
  const [opened, { toggle, close }] = useDisclosure();
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  useDidUpdate(() => {
    close();
    // As after loading a page, eye and keyboard go on from the top, unless the screen has placed the focus.
    if (main.current!.contains(document.activeElement)) return;
    window.scrollTo(0, 0);
    main.current!.focus({ preventScroll: true });
  }, [path]);

  return (
    <AppShell
      className={classes.shell}
      header={{ height: 52 }}
      navbar={{ width: 208, breakpoint: "sm", collapsed: { mobile: !opened } }}
      padding={{ base: "sm", sm: "lg" }}
    >
      <AppShell.Header>
        <a className={classes.skip} href="#main">
          Skip to the content
        </a>
        <Group h="100%" px="md" gap="sm" wrap="nowrap">
          <Burger opened={opened} onClick={toggle} hiddenFrom="sm" size="sm" aria-label="Menu" aria-expanded={opened} />
          <Link href="/" className={classes.brand} aria-label="crossdock">
            <Logo />
            <Text span inherit visibleFrom="sm">
              crossdock
            </Text>
          </Link>
          <SearchBox />
          <Group gap={4} ml="auto" wrap="nowrap">
            <ThemeSwitch />
            <LoginMenu />
          </Group>
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="xs" aria-label="Screens">
        <Navigation opened={opened} />
      </AppShell.Navbar>
      <AppShell.Main id="main" tabIndex={-1} ref={main}>
        <div className={classes.notices}>
          <Unreachable />
          <Drains />
        </div>
        <Boundary path={path}>
          <Suspense fallback={<Loading />}>
            <Screens />
          </Suspense>
        </Boundary>
      </AppShell.Main>
    </AppShell>
  );
}

function Screens() {
  const { may } = useLogin();
  return (
    <Switch>
      {screens.map(({ path, component: Screen, needs }) => (
        <Route key={path} path={path}>
          {may(needs) ? <Screen /> : <Forbidden right={needs} />}
        </Route>
      ))}
      <Route>
        <Page title="Not found">
          <Empty icon={Compass} title="There is no screen at this address">
            Choose one from the menu, or press / to find a message.
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}

function Forbidden({ right }: { right: string }) {
  return (
    <Page title="Not allowed">
      <Empty icon={Lock} title={`This screen needs the right “${right}”`}>
        An administrator can give it to you.
      </Empty>
    </Page>
  );
}

function Unreachable() {
  const { error, dataUpdatedAt } = usePulse();
  if (!error || error instanceof Refusal) return null;
  return (
    <Alert color="yellow" icon={<Unplug size={18} />} title="The hub cannot be reached">
      {dataUpdatedAt > 0 && `What you see is from ${clock(dataUpdatedAt)}. `}
      The console keeps trying. Messages that the hub has accepted are safe on its disk.
    </Alert>
  );
}
