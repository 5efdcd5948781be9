// The program in which instances' code runs. It ends when the hub does.
import { Machine } from "./machine.ts";
import type { Request } from "./protocol.ts";

// A service manager sends these to the hub's children too, and the hub needs this one to finish.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
process.on("unhandledRejection", () => {});
process.on("disconnect", () => process.exit());

let machine: Machine | undefined = new Machine();
process.on("message", (request: Request) => {
  const reply = (machine ??= new Machine()).serve(request);
  if (reply.lost) machine = undefined;
  process.send!(reply);
});
