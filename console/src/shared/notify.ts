import { notifications } from "@mantine/notifications";
import { explain } from "./explain.ts";

/** Tells that something was done. */
export function notify(message: string): void {
  notifications.show({ message, color: "teal", role: "status" });
}

/** Tells that something was not done, why, and the remedy. */
export function notifyFailure(error: Error): void {
  const { what, remedy } = explain(error);
  notifications.show({ title: what, message: remedy, color: "red", autoClose: 15_000 });
}
