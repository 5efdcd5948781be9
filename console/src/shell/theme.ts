import {
  Anchor,
  Badge,
  Card,
  createTheme,
  Drawer,
  Modal,
  Notification,
  Paper,
  Table,
  Tooltip,
  type CSSVariablesResolver,
} from "@mantine/core";

/** For each hue, a shade that reads well on light ground, and one that does on dark: 4.5 to 1 or better. */
const INKS = {
  indigo: ["#364fc7", "#9db1ff"],
  blue: ["#1560a8", "#82c2fa"],
  teal: ["#066b4d", "#5fdcb4"],
  green: ["#1d6e33", "#7ddc92"],
  yellow: ["#855400", "#f5cb5c"],
  orange: ["#a83c07", "#ffb370"],
  red: ["#b42323", "#ff9c9c"],
  violet: ["#5f3dc4", "#bba6fc"],
  gray: ["#495057", "#bfc5d0"],
};

const closeButtonProps = { "aria-label": "Close" };
const dialog = {
  defaultProps: { closeButtonProps, overlayProps: { backgroundOpacity: 0.45 } },
  styles: { title: { fontWeight: 600, overflowWrap: "anywhere" } },
} as const;
// Or a dialog's header would be a second banner of the page.
const dialogHeader = { defaultProps: { role: "none" } };

export const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: 8,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  fontFamily: "Inter, system-ui, sans-serif",
  colors: {
    dark: [
      "#e3e6ec",
      "#c3c8d2",
      "#a0a7b4",
      "#727a89",
      "#373d4a",
      "#2d323d",
      "#242832",
      "#1b1e26",
      "#14161c",
      "#0e1014",
    ],
  },
  headings: {
    fontWeight: "600",
    sizes: {
      h1: { fontSize: "1.375rem", lineHeight: "1.4" },
      h2: { fontSize: "1rem", lineHeight: "1.5" },
      h3: { fontSize: "0.875rem", lineHeight: "1.5" },
    },
  },
  components: {
    Anchor: Anchor.extend({ defaultProps: { inherit: true } }),
    Badge: Badge.extend({ defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 600, fz: "xs", px: 7 } }),
    Card: Card.extend({ defaultProps: { withBorder: true, bg: "var(--mantine-color-body)" } }),
    Drawer: Drawer.extend(dialog),
    DrawerHeader: dialogHeader,
    Modal: Modal.extend(dialog),
    ModalHeader: dialogHeader,
    Notification: Notification.extend({ defaultProps: { closeButtonProps, withBorder: true } }),
    Paper: Paper.extend({ defaultProps: { radius: "md" } }),
    Table: Table.extend({ defaultProps: { horizontalSpacing: "md", verticalSpacing: 8, tabularNums: true } }),
    Tooltip: Tooltip.extend({ defaultProps: { fz: "xs", events: { hover: true, focus: true, touch: true } } }),
  },
});

function inks(scheme: 0 | 1): Record<string, string> {
  return Object.fromEntries(
    Object.entries(INKS).flatMap(([hue, shades]) => {
      const name = `--mantine-color-${hue}`;
      const tint = (percent: number) => `color-mix(in srgb, var(${name}-6) ${percent}%, var(--mantine-color-body))`;
      return [
        ...["text", "light-color", "outline"].map((use) => [`${name}-${use}`, shades[scheme]]),
        [`${name}-light`, tint(scheme ? 16 : 11)],
        [`${name}-light-hover`, tint(scheme ? 24 : 18)],
        [`${name}-filled`, shades[0]],
        [`${name}-filled-hover`, `color-mix(in srgb, ${shades[0]} 88%, black)`],
      ];
    }),
  );
}

const links = {
  "--mantine-color-anchor": "var(--mantine-color-indigo-text)",
  "--mantine-color-error": "var(--mantine-color-red-text)",
  "--mantine-color-placeholder": "var(--mantine-color-dimmed)",
};

export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    ...inks(0),
    ...links,
    "--mantine-color-text": "#1a1d24",
    "--mantine-color-dimmed": "#5c6470",
    "--canvas": "#f6f7f9",
    "--line": "#e2e5ea",
  },
  dark: {
    ...inks(1),
    ...links,
    "--mantine-color-indigo-filled": "#4263eb",
    "--canvas": "var(--mantine-color-dark-8)",
    "--line": "var(--mantine-color-dark-5)",
  },
});
