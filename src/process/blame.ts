/** Whether an instance that is suspended with this error code would stop again, unless it were moved to mended code. */
export function blamesCode(code: string | null): boolean {
  return /^value\.|^process\.(?!undo_failed$|unknown_(flow|process)$)/.test(code ?? "");
}
