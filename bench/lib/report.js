export function count(number) {
  return Math.round(number).toLocaleString("en-US");
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/**
 * Calls `round` once for each run; it gives a `{ seconds, megabytes }` under each label, for things that it measured
 * in turn. Prints a line for each label, with a rate where `messages` is given too. Returns the median times.
 */
export async function measure(title, runs, round) {
  console.log(`\n${title}`);
  const rounds = [];
  for (let run = 0; run < runs; run++) rounds.push(await round(run));
  return Object.keys(rounds[0]).map((label) => {
    const results = rounds.map((each) => each[label]);
    const times = results.map(({ seconds }) => seconds);
    const { messages } = results[0];
    const cells = [
      label.padEnd(42),
      `${median(times).toFixed(2)} s`.padStart(9),
      (messages ? `${count(messages / median(times))}/s` : "").padStart(12),
      `${count(Math.max(...results.map(({ megabytes }) => megabytes)))} MB`.padStart(9),
      runs > 1 ? `  (${times.map((time) => time.toFixed(2)).join(", ")})` : "",
    ];
    console.log(`  ${cells.join(" ").trimEnd()}`);
    return median(times);
  });
}

export function ratio(value, words) {
  console.log(`  ${value.toFixed(2)}x ${words}`);
}
