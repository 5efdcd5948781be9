import { realpathSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { basename } from "node:path";
import { HubError, quote } from "../message/errors.ts";
import { print, printError, type Common } from "./output.ts";
import { projectFolder } from "./project-folder.ts";

export interface Service {
  root: string;
  user: string;
  /** Node and the script. */
  program: [string, string];
  /** Those of `serve`. */
  options: string[];
  /** It listens on a port below 1024. */
  lowPort: boolean;
}

/** In a unit, `%` begins a specifier. */
function literal(text: string): string {
  if (!/\p{Cc}/u.test(text)) return text.replaceAll("%", "%%");
  throw new HubError("systemd.bad_text", `${quote(text)} has a control character, which a unit cannot hold`);
}

function word(text: string): string {
  return /^[\w/.:=@,+-]+$/.test(text) ? text : `"${literal(text).replace(/["\\]/g, "\\$&")}"`;
}

/** In a command's arguments, `$` begins a variable. */
function command(executable: string, ...args: string[]): string {
  return [executable, ...args.map((arg) => arg.split("$").join("$$"))].map(word).join(" ");
}

export function unitOf({ root, user, program, options, lowPort }: Service): string {
  const capabilities = lowPort ? "CAP_NET_BIND_SERVICE" : "";
  // A line that ends in a space or a backslash would lose it, so neither of these ends with the folder's name.
  return `[Unit]
Description=crossdock (${literal(basename(root))})
Wants=network-online.target
After=network-online.target remote-fs.target
StartLimitIntervalSec=0

[Service]
Type=exec
User=${user}
WorkingDirectory=${literal(root)}/
ExecStart=${command(...program, "serve", "--json", ...options)}
ExecReload=${command(...program, "deploy", "--json")}
SyslogIdentifier=crossdock
Restart=always
RestartSec=3
# SIGTERM goes to the hub alone, which delivers for up to 10s more. A kill after that loses nothing.
KillMode=mixed
TimeoutStopSec=30

# Flows may use any folder that the user may, apart from /usr, /boot and /etc.
ProtectSystem=full
ReadWritePaths=${word(root)}
NoNewPrivileges=yes
CapabilityBoundingSet=${capabilities}
AmbientCapabilities=${capabilities}
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service @pkey
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target`;
}

function ownerOf(root: string): string {
  const { uid } = statSync(root);
  return uid === process.getuid?.() && process.env.USER ? userInfo().username : String(uid);
}

export async function systemd(
  ports: number[],
  options: string[],
  { project, json, user: given }: Common & { user?: string },
): Promise<void> {
  const root = projectFolder(project);
  const user = given ?? ownerOf(root);
  if (!/^\w[\w.@-]*$/.test(user))
    throw new HubError("systemd.bad_text", `${quote(user)} is not the name of an account`);
  const program: Service["program"] = [process.execPath, realpathSync(process.argv[1])];
  const lowPort = ports.some((port) => port > 0 && port < 1024);
  const unit = unitOf({ root, user, program, options, lowPort });
  print(json ? JSON.stringify({ unit }) : unit);
  if (user === "root" || user === "0")
    printError("This unit runs the hub as root. Better give the project's folder to an account of its own.");
}
