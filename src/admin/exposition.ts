import type { Histogram } from "../engine/meter.ts";

type Labels = Record<string, string | number>;

/** Metrics in Prometheus's text format. prom-client's histograms would have to be told of each message by itself. */
export class Exposition<Name extends string> {
  readonly #lines = new Map<string, string[]>();
  readonly #hide: (text: string) => string;
  readonly #seen = new Set<string>();

  /** `hide` takes the secrets out of a label's value. */
  constructor(families: Record<Name, readonly [type: string, help: string]>, hide: (text: string) => string) {
    this.#hide = hide;
    for (const [name, [type, help]] of Object.entries<readonly [string, string]>(families))
      this.#lines.set(name, [`# HELP crossdock_${name} ${help}`, `# TYPE crossdock_${name} ${type}`]);
  }

  set(name: Name, labels: Labels, value: number | boolean, suffix = ""): void {
    const pairs = Object.entries(labels).map(([label, text]) => {
      return `${label}="${this.#hide(String(text)).replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    });
    const series = `crossdock_${name}${suffix}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""}`;
    // Two names may differ in a secret alone.
    if (!this.#seen.has(series)) this.#lines.get(name)!.push(`${series} ${Number(value)}`);
    this.#seen.add(series);
  }

  histogram(name: Name, labels: Labels, { bounds, counts, sum }: Histogram): void {
    let total = 0;
    for (const [at, count] of counts.entries())
      this.set(name, { ...labels, le: bounds[at] ?? "+Inf" }, (total += count), "_bucket");
    this.set(name, labels, sum, "_sum");
    this.set(name, labels, total, "_count");
  }

  toString(): string {
    return `${[...this.#lines.values()].flat().join("\n")}\n`;
  }
}
