/** The page's policy lets in only style elements that carry this. */
export const nonce = document.querySelector<HTMLElement>("meta[property=csp-nonce]")!.nonce!;

// Where the library that locks scrolling behind a dialog looks for it.
Object.assign(globalThis, { __webpack_nonce__: nonce });
