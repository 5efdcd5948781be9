import type * as z from "zod";
import type { Exchange } from "../../adapters/http/server.ts";
import type { Gate } from "../access/gate.ts";
import type { Right } from "../access/rights.ts";
import type { Host } from "../host.ts";
import type { Office } from "../office.ts";

type Content = string | Iterable<Uint8Array> | AsyncIterable<string | Uint8Array>;

/** An answer that is not JSON. */
export class Download {
  readonly type: string;
  readonly name: string;
  readonly content: Content;

  constructor(type: string, name: string, content: Content) {
    this.type = type;
    this.name = name;
    this.content = content;
  }
}

/** Sends a browser elsewhere. */
export class Redirect {
  readonly location: string;

  constructor(location: string) {
    this.location = location;
  }
}

export interface Asked<Query, Body> {
  office: Office;
  host: Host;
  gate: Gate;
  params: Record<string, string>;
  query: Query;
  body: Body;
  exchange: Exchange;
}

/** One operation under `/api`. Its checks and its part of the OpenAPI document both come from this. */
export interface Route<Query = unknown, Body = unknown, Answer = unknown> {
  /** As `POST /flows/:flow/pause`. */
  at: `${"GET" | "POST" | "PUT" | "DELETE"} /${string}`;
  summary: string;
  /** All of these. With none, any login will do. */
  needs: Right[];
  /** It takes no login, because it is a way to get one. */
  open?: true;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  answer?: z.ZodType<Answer>;
  /** The media types of the downloads with which it may answer. */
  downloads?: string[];
  handle(asked: Asked<Query, Body>): Promise<NoInfer<Answer> | Download | Redirect>;
}

export function route<Query, Body, Answer>(declaration: Route<Query, Body, Answer>): Route {
  return declaration;
}
