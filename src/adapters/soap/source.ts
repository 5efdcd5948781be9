import { HubError } from "../../message/errors.ts";
import { isLoopback } from "../../world/listen.ts";
import type { Source, SourceContext } from "../adapter.ts";
import { openGate } from "../http/auth.ts";
import { routeServerOf } from "../http/routes.ts";
import { pathOf, type ServedOptions } from "./declaration.ts";
import { Service } from "./service.ts";
import { openTokenGate } from "./wss.ts";

export async function openSource(options: ServedOptions, context: SourceContext): Promise<Source> {
  const { flow, format } = context;
  if (format !== undefined && format !== "json")
    throw new HubError("project.invalid", `flow ${flow}: a soap source takes no format`);
  const path = pathOf(options);
  const server = routeServerOf(context);
  const service = context.shared(`soap.service ${path}`, () => new Service(path, server, context.limits));
  const wss = typeof options.auth === "object" ? options.auth.wss : undefined;
  const gate = await openGate(wss ? undefined : options.auth, context);
  service.add({ options, context, gate, checkToken: wss && (await openTokenGate(wss, context)) });
  return {
    async check(address) {
      const { host } = address;
      server.check(address);
      await service.prepare();
      if (options.auth !== undefined || isLoopback(host)) return;
      throw new HubError("auth.missing", `flow ${flow} has no auth, and the hub is to listen on ${host}`, {
        remedy: "Give its source an auth (wss, basic, bearer, hmac, jwt or mtls), or write auth: none.",
      });
    },
    prepare: (address) => server.prepare(address),
    listen: async (address) => `POST ${await server.listen(address)}${path} (SOAP ${options.operation})`,
    close: () => server.close(),
  };
}
