import type { ChildProcess } from "node:child_process";
import { readFile } from "node:fs/promises";

const LOOK_MS = 100;

/**
 * Ends a program that outgrows `mib`, until the function that it returns is called. The limit of a heap does not count
 * buffers. Only Linux tells a program's size so cheaply.
 */
export function limitMemory(child: ChildProcess, mib: number): () => void {
  const look = async () => {
    const status = await readFile(`/proc/${child.pid}/status`, "utf8").catch(() => "");
    if (Number(/^VmRSS:\s*(\d+) kB/m.exec(status)?.[1]) > mib * 1024) child.kill("SIGKILL");
  };
  const timer = setInterval(() => void look(), LOOK_MS);
  return () => clearInterval(timer);
}
