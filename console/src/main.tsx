import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "./shell/global.css";
import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { LoginGate } from "./screens/access/gate.tsx";
import { queries } from "./shared/api.ts";
import { nonce } from "./shared/nonce.ts";
import { Shell } from "./shell/shell.tsx";
import { theme, variables } from "./shell/theme.ts";

createRoot(document.getElementById("root")!).render(
  <MantineProvider theme={theme} cssVariablesResolver={variables} defaultColorScheme="auto" getStyleNonce={() => nonce}>
    <QueryClientProvider client={queries}>
      <Notifications />
      <LoginGate>
        <Shell />
      </LoginGate>
    </QueryClientProvider>
  </MantineProvider>,
);
