import { AppShell, NavLink } from "@mantine/core";
import { Suspense } from "react";
import { Link, Route, Switch } from "wouter";
import { screens } from "./screens.ts";

export function Shell() {
  return (
    <AppShell navbar={{ width: 220, breakpoint: "sm" }} padding="lg">
      <AppShell.Navbar p="sm">
        {screens.map(
          ({ link }) => link && <NavLink key={link.to} component={Link} href={link.to} label={link.label} />,
        )}
      </AppShell.Navbar>
      <AppShell.Main>
        <Suspense>
          <Switch>
            {screens.map(({ path, component: Screen }) => (
              <Route key={path} path={path}>
                <Screen />
              </Route>
            ))}
          </Switch>
        </Suspense>
      </AppShell.Main>
    </AppShell>
  );
}
