// node ingress.js BROKER PORT: answers 202 once the broker has confirmed the order.
import fastify from "fastify";
import { openQueue, QUEUE } from "./queue.js";

const [url, port] = process.argv.slice(2);
const channel = await openQueue(url);
const app = fastify();
app.post("/orders", (request, reply) => {
  const content = Buffer.from(JSON.stringify(request.body));
  channel.sendToQueue(QUEUE, content, { persistent: true }, (error) => void reply.code(error ? 503 : 202).send());
});
await app.listen({ host: "127.0.0.1", port: Number(port) });
console.log("ready");
