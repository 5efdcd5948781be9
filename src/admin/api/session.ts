import * as z from "zod";
import { Accounts } from "../access/accounts.ts";
import type { Login } from "../access/rights.ts";
import { lookAtLink, useLink } from "../access/welcome.ts";
import { linkFor, session, ways, type Session } from "../shapes/access.ts";
import { oidcRoutes } from "./oidc.ts";
import { route } from "./route.ts";

function shown({ name, kind, rights }: Login): Session {
  return { name, kind, rights };
}

export const sessionRoutes = [
  route({
    at: "GET /session",
    summary: "Say who is logged in, and with which rights",
    needs: [],
    answer: session,
    handle: async ({ office }) => shown(office.login),
  }),
  route({
    at: "POST /session",
    summary: "Log in with a password, and get a cookie",
    needs: [],
    open: true,
    body: z.strictObject({ name: z.string(), password: z.string() }),
    answer: session,
    handle: async ({ gate, exchange, body }) => shown(await gate.logIn(exchange, body.name, body.password)),
  }),
  route({
    at: "DELETE /session",
    summary: "Log out",
    needs: [],
    answer: z.object({}),
    handle: ({ gate, exchange, office }) => gate.logOut(exchange, office.login).then(() => ({})),
  }),
  route({
    at: "PUT /session/password",
    summary: "Change one's own password, which ends one's other sessions",
    needs: [],
    body: z.strictObject({ current: z.string(), password: z.string() }),
    answer: session,
    handle: async ({ gate, exchange, office, body }) =>
      shown(await gate.changePassword(exchange, office.login, body.current, body.password)),
  }),
  route({
    at: "GET /session/ways",
    summary: "Say how one can log in",
    needs: [],
    open: true,
    answer: ways,
    handle: async ({ gate, office }) => ({
      password: !(await new Accounts(office.store).areNone()),
      oidc: gate.settings.oidc !== undefined,
    }),
  }),
  route({
    at: "POST /session/link/check",
    summary: "Say whose a one-time link is, and leave it unused",
    needs: [],
    open: true,
    body: z.strictObject({ secret: z.string() }),
    answer: linkFor,
    async handle({ office, body }) {
      const account = await lookAtLink(office, body.secret);
      return { name: account?.name ?? null, reset: account?.password !== undefined };
    },
  }),
  route({
    at: "POST /session/link",
    summary: "Use a one-time link: choose a password, and log in",
    needs: [],
    open: true,
    body: z.strictObject({
      secret: z.string(),
      name: z.string().optional().describe("Of the first admin."),
      password: z.string(),
    }),
    answer: session,
    handle: async ({ gate, exchange, office, body }) =>
      shown(await gate.admit(exchange, await useLink(office, body), "link")),
  }),
  ...oidcRoutes,
];
