/** The most characters in the note of a release. */
export const NOTE_MAX = 500;
