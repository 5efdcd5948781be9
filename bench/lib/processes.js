import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export { freePorts } from "../../test/support/ports.js";

const SAMPLE_MS = 50;
// With authorities of the machine's own, every Node first spends 30 ms on reading certificates.
const DEFAULT_ENV = { ...process.env, NODE_EXTRA_CA_CERTS: "" };
const running = new Set();

/** `VmHWM` is the high-water mark, and `VmRSS` the present size. */
export function megabytesOf(field) {
  const pattern = new RegExp(`${field}:\\s*(\\d+)`);
  return (pid) => Number(pattern.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024e-6;
}

/** Over a process and all its descendants. */
export function sumOver(pid, read) {
  try {
    return readdirSync(`/proc/${pid}/task`)
      .flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [])
      .reduce((sum, child) => sum + sumOver(child, read), read(pid));
  } catch {
    // It, or one of its threads, has just ended.
    return 0;
  }
}

/** A program that the bench started. It leads a process group, so that what it starts can be ended with it. */
export class Process {
  stdout = "";
  stderr = "";
  /** Set once it has ended. */
  status;
  #peak = 0;

  /** `output` is a file descriptor. `watch: false` suits a server, whose memory can be read when it is wanted. */
  constructor(command, args, { cwd, env, output = "pipe", watch = true } = {}) {
    this.name = [command, ...args.slice(0, 2)].map((word) => basename(word)).join(" ");
    this.began = performance.now();
    const stdio = ["ignore", output, "pipe"];
    const child = spawn(command, args, { cwd, env: { ...DEFAULT_ENV, ...env }, stdio, detached: true });
    this.pid = child.pid;
    child.stdout?.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr = (this.stderr + text).slice(-4000)));
    child.on("error", (error) => (this.stderr += error.message));
    const timer = watch ? setInterval(() => this.megabytes(), SAMPLE_MS) : undefined;
    running.add(this);
    this.ended = new Promise((resolve) =>
      child.on("close", (code, signal) => {
        this.seconds = this.elapsed();
        this.status = code ?? signal;
        clearInterval(timer);
        running.delete(this);
        resolve();
      }),
    );
  }

  elapsed() {
    return (performance.now() - this.began) / 1000;
  }

  megabytes() {
    return (this.#peak = Math.max(this.#peak, running.has(this) ? sumOver(this.pid, megabytesOf("VmHWM")) : 0));
  }

  /** Waits for its end, which must be with this status. */
  async finish(status = 0) {
    await this.ended;
    if (this.status !== status) throw this.#failure();
    return { seconds: this.seconds, megabytes: this.megabytes(), stdout: this.stdout };
  }

  /** Polls for something that it should bring about. */
  async until(check, { seconds = 90, everyMs = 5 } = {}) {
    const deadline = Date.now() + seconds * 1000;
    while (!(await check())) {
      if (this.status !== undefined) throw this.#failure();
      if (Date.now() > deadline) throw new Error(`gave up waiting for ${this.name}\n${this.stderr}`);
      await sleep(everyMs);
    }
  }

  signal(name) {
    try {
      if (running.has(this)) process.kill(-this.pid, name);
    } catch {
      // It has just ended.
    }
  }

  async stop(signal = "SIGTERM") {
    this.signal(signal);
    const timer = setTimeout(() => this.signal("SIGKILL"), 20_000);
    await this.ended;
    clearTimeout(timer);
  }

  #failure() {
    return new Error(`${this.name} ended with ${this.status}\n${this.stdout.slice(-2000)}${this.stderr}`);
  }
}

/** Newest first, so that clients go before their servers. */
export async function stopAll() {
  for (const one of [...running].reverse()) await one.stop();
}

export function killAll() {
  for (const one of running) one.signal("SIGKILL");
}

/** Writes out what earlier work left in the page cache, so that the next run's fsyncs do not pay for it. */
export function flush(folder) {
  return new Process("sync", ["--file-system", folder]).finish();
}
