import { flowRoutes } from "./flows.ts";
import { messageRoutes } from "./messages.ts";
import type { Route } from "./route.ts";

/** By the heading under which the OpenAPI document lists them. */
export const routes: Record<string, Route[]> = {
  flows: flowRoutes,

  messages: messageRoutes,
};
