import * as z from "zod";
import type { Schema } from "../object-schemas.ts";
import type { Route } from "./route.ts";

const PROBLEM = {
  description: "What went wrong, with a stable `code` and a `remedy`.",
  content: { "application/problem+json": { schema: { $ref: "#/components/schemas/crossdock.Problem" } } },
};

function schemaOf(shape: z.ZodType, io: "input" | "output"): Schema {
  const { $schema: _, ...schema } = z.toJSONSchema(shape, { io, unrepresentable: "any" });
  return schema;
}

function json(shape: z.ZodType, io: "input" | "output"): Schema {
  return { "application/json": { schema: schemaOf(shape, io) } };
}

function parametersOf(path: string, query: z.ZodType | undefined): Schema[] {
  const { properties = {}, required = [] } = (query ? schemaOf(query, "input") : {}) as {
    properties?: Record<string, Schema>;
    required?: string[];
  };
  return [
    ...Array.from(path.matchAll(/:(\w+)/g), ([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: { type: "string" },
    })),
    ...Object.entries(properties).map(([name, { description, ...schema }]) => ({
      name,
      in: "query",
      description,
      required: required.includes(name),
      schema,
    })),
  ];
}

function operationOf(tag: string, { at, summary, needs, open, query, body, answer, downloads = [] }: Route): Schema {
  const [method, path] = at.split(" ");
  const content = { ...(answer && json(answer, "output")), ...Object.fromEntries(downloads.map((type) => [type, {}])) };
  return {
    operationId: `crossdock.${method.toLowerCase()}${path.replace(/\/:/g, "/by/").replace(/\W+(\w)/g, (_, first: string) => first.toUpperCase())}`,
    tags: [tag],
    summary,
    description: needs.length > 0 ? `The rights that it needs: ${needs.join(", ")}.` : undefined,
    parameters: parametersOf(path, query),
    requestBody: body && { content: json(body, "input") },
    responses: { 200: { description: "It is done.", content }, default: PROBLEM },
    security: open ? [] : [{ token: [] }],
  };
}

/** The OpenAPI path items of the admin API. */
export function pathsOf(routes: Record<string, Route[]>): Map<string, Schema> {
  const paths = new Map<string, Schema>();
  for (const [tag, some] of Object.entries(routes)) {
    for (const route of some) {
      const [method, spelled] = route.at.split(" ");
      const path = `/api${spelled.replace(/:(\w+)/g, "{$1}")}`;
      paths.set(path, { ...paths.get(path), [method.toLowerCase()]: operationOf(tag, route) });
    }
  }
  return paths;
}
