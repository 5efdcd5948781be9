/** The page's policy lets in only style elements that carry this. */
export const nonce = document.querySelector<HTMLElement>("meta[property=csp-nonce]")!.nonce!;
