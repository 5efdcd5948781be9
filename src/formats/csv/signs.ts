// In a file that imports nothing, so that the bundler puts their values into the hot loops.
export const LF = 10;
export const CR = 13;
export const ONES = 0x01010101;
export const HIGH_BITS = -0x7f7f7f80;
export const LOW_BITS = 0x7f7f7f7f;
