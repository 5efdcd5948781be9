import { pathsOf } from "../admin/api/document.ts";
import { routes } from "../admin/api/routes.ts";
import { openApiOf } from "../admin/openapi.ts";
import { stringifyJson } from "../formats/json/write.ts";
import { loadProject } from "../project/load.ts";
import { print, type Common } from "./output.ts";

export async function openApi(options: Common & { url: string; adminUrl: string; admin?: boolean }): Promise<void> {
  const { release } = await loadProject(options.project, { standIns: true });
  const urls = { routes: options.url, admin: options.adminUrl };
  print(stringifyJson(openApiOf(release, urls, options.admin ? pathsOf(routes) : undefined), 2));
}
