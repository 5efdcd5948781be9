import type { Dispatcher } from "undici";

/** The way out, passed in so that tests can stand in for other systems. */
export interface Network {
  http(options: { connectTimeoutMs: number }): Promise<Dispatcher>;
}

export const realNetwork: Network = {
  async http({ connectTimeoutMs }) {
    const { Agent } = await import("undici");
    return new Agent({ connect: { timeout: connectTimeoutMs }, headersTimeout: 0, bodyTimeout: 0 });
  },
};
