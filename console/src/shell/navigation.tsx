import { Badge, NavLink, Stack } from "@mantine/core";
import { useMediaQuery } from "@mantine/hooks";
import { Link, useLocation } from "wouter";
import { useOverdue } from "../shared/alerts.ts";
import { brief } from "../shared/format.ts";
import { useLogin } from "../shared/login.ts";
import { usePulse } from "../shared/pulse.ts";
import { problemCount } from "../shared/trouble.ts";
import { screens } from "./screens.ts";
import classes from "./shell.module.css";

/** `opened` tells whether it is shown on a narrow screen. */
export function Navigation({ opened }: { opened: boolean }) {
  const [path] = useLocation();
  const wide = useMediaQuery("(min-width: 48em)", true);
  const { data } = usePulse();
  const problems = useOverdue().length + (data ? problemCount(data) : 0);
  const { may } = useLogin();
  const links = screens
    .flatMap(({ link, needs }) => (link && may(needs) ? link : []))
    .filter(({ when }) => !when || (data && when(data)));
  return (
    <Stack gap={2} inert={!wide && !opened}>
      {links.map(({ label, icon: Icon, to }) => {
        const active = path.split("/")[1] === to.split("/")[1];
        return (
          <NavLink
            key={to}
            className={classes.link}
            component={Link}
            href={to}
            label={label}
            active={active}
            aria-current={active ? "page" : undefined}
            leftSection={<Icon size={17} />}
            rightSection={
              to === "/problems" &&
              problems > 0 && (
                <Badge color="red" variant="filled">
                  {brief(problems)}
                </Badge>
              )
            }
          />
        );
      })}
    </Stack>
  );
}
