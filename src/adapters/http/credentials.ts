// The names under which requests carry credentials: those that come in, and those that the hub makes.

export const CREDENTIAL_HEADER =
  /^cookie$|authorization|(api|access|auth|functions|subscription|private)-?key|token|secret|passw|credential|signature|(^|-)(auth|jwt|pwd)(-|$)/;
export const CREDENTIAL_PARAMETER =
  /^((x-)?(access|api|auth|private|subscription)[-_]?(key|token)|(client_)?secret|pass(word|wd)?|pwd|((id|refresh)_)?token|jwt|auth(orization)?|sig|signature|x-amz-(signature|credential|security-token))$/i;

/** The values of the credentials in a request's query and headers, but not those that a message gives. */
export function credentialsIn(path: string, headers: [string, string][]): string[] {
  const query = [...new URLSearchParams(/\?.*/s.exec(path)?.[0])];
  return [
    ...query.flatMap(([name, value]) => (CREDENTIAL_PARAMETER.test(name) ? value : [])),
    ...headers.flatMap(([name, value]) => (CREDENTIAL_HEADER.test(name) ? value.replace(/^\w+ +/, "") : [])),
  ].filter((value) => !value.includes("{{"));
}

/** A URL less the credentials in its query. */
export function withoutCredentials(url: string): string {
  return url.replace(/(?<=[?&])([^?&=#]*)=[^&#]*&?/g, (pair, name: string) =>
    CREDENTIAL_PARAMETER.test(name) ? "" : pair,
  );
}
