/** What a login may do, one key for each kind of act. A right that is absent is not held. */
export interface Rights {
  /** See flows, counts, keys, errors and releases. */
  view?: boolean;
  /** Resume, terminate and resubmit messages; pause, trigger and cancel flows. */
  operate?: boolean;
  /** See, edit, deploy and roll back the project. A project is code, so this is the right to run any. */
  deploy?: boolean;
  /** See and search bodies, headers and destinations' answers. */
  bodies?: boolean;
  /** See the fields that an object marks as sensitive. */
  sensitive?: boolean;
  /** Manage users and tokens, and read the audit record. */
  admin?: boolean;
  /** The flows that it may call. */
  call?: "all" | string[];
}

export type Right = Exclude<keyof Rights, "call">;

/** Whoever has made a request, or given a command. */
export interface Login {
  name: string;
  kind: "user" | "token" | "command";
  rights: Rights;
}

export function mayCall({ call }: Rights, flow: string): boolean {
  return call === "all" || call?.includes(flow) === true;
}
