import type { Change } from "../../store/store.ts";
import type { HubContext } from "../context.ts";
import { newToken } from "../ids.ts";
import { Onward } from "../junctions/onward.ts";
import { flapsOf, historyOf, incidentsOf, type Incident } from "./incidents.ts";
import { clearing, post, raising, type Notice, type Sender } from "./notice.ts";
import { afterOf, dueAt, rulesFor, toldOf, untoldOf } from "./rules.ts";
import type { Finding, Look } from "./sensor.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
// A hub that has just started may yet find the system back, or the file there.
const WARM_UP_MS = 10_000;
// An incident is stored no more often for its count and its words alone.
const REFRESH_MS = 10_000;
const HISTORY_MIN_MS = 30 * 24 * HOUR;

interface Flaps {
  count: number;
  until: number;
}

/** What follows from one look's findings. All of it is one commit, so an alert is sent if, and only if, it is recorded. */
export class Verdict {
  readonly onward: Onward;
  readonly notices: Notice[] = [];
  readonly #look: Look;
  readonly #hub: HubContext;
  readonly #sender: Sender;
  readonly #startedAt: number;
  readonly #open = new Map<string, Incident>();

  constructor(look: Look, url: string | undefined, startedAt: number) {
    this.#look = look;
    this.#hub = look.hub.context;
    this.#sender = { root: this.#hub.release.root, url, now: look.now };
    this.#startedAt = startedAt;
    this.onward = new Onward(() => look.now);
  }

  /** `unreached` are destinations whose alerts were given up, and which have therefore not been told. */
  async changes(unreached: string[]): Promise<Change[]> {
    const { incidents, found, now } = this.#look;
    for (const [key, incident] of incidents) {
      const told = incident.told.filter(({ name }) => !unreached.includes(name));
      this.#open.set(key, { ...incident, told, goneAt: incident.goneAt ?? now });
    }
    for (const finding of found) this.#open.set(finding.key, await this.#present(finding));
    for (const incident of this.#open.values()) if (incident.goneAt !== undefined) this.#clear(incident);
    for (const incident of this.#open.values()) if (incident.goneAt === undefined) this.#raise(incident);
    for (const key of new Set([...incidents.keys(), ...this.#open.keys()])) this.#store(key);
    return this.onward.finish();
  }

  async #present(finding: Finding): Promise<Incident> {
    const { now } = this.#look;
    const known = this.#open.get(finding.key);
    if (!known) {
      const [flaps] = await flapsOf(this.#hub.store).get<Flaps>([finding.key]);
      const { since = now, because } = finding;
      const count = flaps && flaps.until > now ? flaps.count : 0;
      return { id: newToken(now), finding, since, because, told: [], flaps: count, storedAt: now };
    }
    // An outage with short gaps is one outage.
    const fixed = known.told.length > 0 || finding.cause === "down";
    const since = fixed ? known.since : (finding.since ?? known.since);
    return { ...known, finding, since, because: finding.because ?? known.because, goneAt: undefined };
  }

  #raise(incident: Incident): void {
    const { now, last } = this.#look;
    if (incident.because !== undefined && !this.#open.has(incident.because))
      Object.assign(incident, { because: undefined, excusedUntil: now });
    const due = untoldOf(this.#hub.release.alerts, incident, this.#open).filter(({ rule }) => {
      // Left to the next run, an alert that nobody asked to have put off could be a day late.
      if (last) return rule.afterMs === undefined || dueAt(rule, incident) <= now;
      const warm = this.#startedAt + Math.min(WARM_UP_MS, afterOf(rule, incident.finding));
      return Math.max(warm, dueAt(rule, incident)) <= now;
    });
    const recipients = new Map(due.map(({ recipient }) => [recipient.name, recipient]));
    incident.told = [...incident.told, ...recipients.values()];
    this.#send(incident, raising(incident, this.#sender), [...recipients.keys()]);
  }

  #clear(incident: Incident): void {
    const { now } = this.#look;
    const { finding, told, flaps, goneAt } = incident;
    if (now - goneAt! < this.#calmOf(incident)) return;
    this.#open.delete(finding.key);
    if (told.length === 0) return;
    const memory: Flaps = { count: flaps + 1, until: now + HOUR };
    this.onward.changes.push(flapsOf(this.#hub.store).change([finding.key, memory], memory.until));
    this.#send(incident, clearing(incident, this.#sender), toldOf(this.#hub.release.alerts, incident));
  }

  /** How long it must stay away to count as over. */
  #calmOf({ finding, told, flaps }: Incident): number {
    if (told.length > 0 && flaps >= 2) return Math.min(HOUR, 15 * MINUTE * 2 ** (flaps - 2));
    const rules = rulesFor(this.#hub.release.alerts, finding);
    if (this.#look.last || rules.length === 0 || (told.length === 0 && finding.cause !== "down")) return 0;
    return Math.min(MINUTE, ...rules.map((rule) => afterOf(rule, finding)));
  }

  #send({ finding: { flows } }: Incident, notice: Notice, told: string[]): void {
    if (told.length === 0) return;
    const { store, release } = this.#hub;
    const key = `${notice.at} ${String(this.notices.push(notice)).padStart(6, "0")}`;
    const expires = this.#look.now + Math.max(HISTORY_MIN_MS, release.retentionMs);
    this.onward.changes.push(historyOf(store).change([key, { ...notice, flows, told }], expires));
    post(this.onward, notice, told);
  }

  #store(key: string): void {
    const { incidents, now, last } = this.#look;
    const [before, after] = [incidents.get(key), this.#open.get(key)];
    if (before && after) {
      const fresh = !last && Math.abs(now - before.storedAt) < REFRESH_MS;
      const spell = ({ finding, since, told, because, goneAt }: Incident) =>
        JSON.stringify([told, because, goneAt, fresh || [finding, since]]);
      if (spell(before) === spell(after)) return;
    }
    this.onward.changes.push(incidentsOf(this.#hub.store).change([key, after && { ...after, storedAt: now }]));
  }
}
