// node worker.js BROKER FILE: appends each order's line, and then acknowledges it. Unlike the hub, it does not fsync.
import { open } from "node:fs/promises";
import { toSale } from "./map.js";
import { openQueue, QUEUE } from "./queue.js";

const [url, path] = process.argv.slice(2);
const file = await open(path, "a");
const channel = await openQueue(url);
const arrived = [];
let writing = false;

/** One write and one acknowledgement for all that came while the last write was under way. */
async function writeArrived() {
  while (arrived.length > 0) {
    const group = arrived.splice(0);
    await file.appendFile(group.map(({ content }) => `${JSON.stringify(toSale(JSON.parse(content)))}\n`).join(""));
    channel.ack(group.at(-1), true);
  }
  writing = false;
}

await channel.prefetch(300);
await channel.consume(QUEUE, (message) => {
  arrived.push(message);
  if (!writing) setImmediate(() => void writeArrived());
  writing = true;
});
console.log("ready");
