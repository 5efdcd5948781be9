/** Each has `crossdock_` before its name. */
export const FAMILIES = {
  messages_total: ["counter", "Messages received, delivered (once for each destination), filtered and suspended."],
  messages_unfinished: ["gauge", "Messages waiting or suspended at a destination, or in the flow where to is empty."],
  oldest_waiting_seconds: ["gauge", "How long ago the oldest waiting message was accepted; 0 if none waits."],
  delivery_seconds: [
    "histogram",
    "From acceptance, or from the last step that waits, until a destination or step has it.",
  ],
  reply_seconds: ["histogram", "How long a flow took to make its answer."],
  send_failures_total: ["counter", "Sends that did not pass."],
  requests_refused_total: ["counter", "HTTP and SOAP requests that were not accepted."],
  destination_up: ["gauge", "0 while a destination is down."],
  source_up: ["gauge", "0 while a source that the hub reads fails."],
  flow_paused: ["gauge", "1 while a flow is paused."],
  process_instances: [
    "gauge",
    "The instances of a process in each state. Finished ones count until retention removes them.",
  ],
  process_call_up: ["gauge", "0 while a flow that a process has calls for is down."],
  last_run_timestamp_seconds: ["gauge", "When a flow's last run began."],
  next_run_timestamp_seconds: ["gauge", "When a flow's schedule is next due."],
  sync_records: ["gauge", "The records that a sync's member has."],
  sync_owed: ["gauge", "The records that are yet to be created, changed or deleted at a member."],
  sync_conflicts: ["gauge", "A sync's open conflicts."],
  sync_deletes_unconfirmed: ["gauge", "The records of a mass delete that waits for confirmation."],
  problems: ["gauge", "The causes for alerts that a flow has now, whether a rule tells of them or not."],
  alerts_raised: ["gauge", "Alerts that have been raised and have not cleared."],
  alerts_total: ["counter", "Alerts raised and cleared."],
  alerts_undelivered: ["gauge", "Alerts that are waiting or suspended at their own destinations."],
  release: ["gauge", "The number of the release at work."],
  build_info: ["gauge", "Always 1, with the version of crossdock."],
  store_bytes: ["gauge", "The size of the hub's data folder."],
  disk_free_bytes: ["gauge", "What is free on the store's disk."],
  disk_reserve_bytes: ["gauge", "Intake stops when less than this is free."],
} as const;

export type Family = keyof typeof FAMILIES;
