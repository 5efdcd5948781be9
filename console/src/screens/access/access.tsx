import { Tabs } from "@mantine/core";
import { useLocation, useParams } from "wouter";
import { Page } from "../../shared/page.tsx";
import { Audit } from "./audit.tsx";
import { Tokens } from "./tokens.tsx";
import { Users } from "./users.tsx";

const TABS = [
  { value: "users", label: "Users", Content: Users },
  { value: "tokens", label: "Tokens", Content: Tokens },
  { value: "audit", label: "Audit record", Content: Audit },
];

export default function Access() {
  const [, navigate] = useLocation();
  const { tab } = useParams<{ tab?: string }>();
  const shown = TABS.find(({ value }) => value === tab) ?? TABS[0];
  return (
    <Page title="Access" about="Who may do what, and who did what.">
      <Tabs value={shown.value} onChange={(to) => navigate(`/access/${to}`)} keepMounted={false}>
        <Tabs.List mb="md">
          {TABS.map(({ value, label }) => (
            <Tabs.Tab key={value} value={value}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {TABS.map(({ value, Content }) => (
          <Tabs.Panel key={value} value={value}>
            <Content />
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
