// npm run simulate -- [COUNT] [FIRST SEED]
import { simulate } from "./bundle.js";

const [count = 10_000, first = 0] = process.argv.slice(2).map(Number);
const { seeds, messages, crashes, missed, failure } = await simulate(first, count);
console.log(
  `${seeds} seeds, ${messages} messages, ${crashes} crashes; fault points not reached: ${missed.join(", ") || "none"}`,
);
console.log(
  failure ? `Seed ${failure.seed} broke the promise: ${failure.error}` : "Nothing was lost, doubled or reordered.",
);
process.exit(failure ? 1 : 0);
