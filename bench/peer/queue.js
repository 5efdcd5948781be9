import { connect } from "amqplib";

export const QUEUE = "orders";

/** A quorum queue, because it confirms a message only after its fsync. */
export async function openQueue(url) {
  const connection = await connect(url, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue(QUEUE, { durable: true, arguments: { "x-queue-type": "quorum" } });
  return channel;
}
