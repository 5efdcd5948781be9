/** How a message stands, as users see it. */
export const STATES = ["waiting", "suspended", "delivered", "filtered", "terminated"] as const;
export type State = (typeof STATES)[number];
