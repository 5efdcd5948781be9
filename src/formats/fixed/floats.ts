import type { Leaf } from "./plan.ts";

// IBM's form is a sign bit, a power of 16 in excess of 64, and a fraction of 24 or 56 bits.

function fromHex(bytes: Buffer): number {
  const fraction = bytes.subarray(1).reduce((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  const size = Number(fraction) * 2 ** (4 * ((bytes[0] & 0x7f) - 64) - 8 * (bytes.length - 1));
  return bytes[0] & 0x80 ? 0 - size : size;
}

function toHex(value: number, width: number): Buffer {
  const bytes = Buffer.alloc(8);
  if (value === 0) return bytes.subarray(0, width);
  const bits = 8 * (width - 1);
  const fractionAt = (power: number) => Math.round(Math.abs(value) * 2 ** (bits - 4 * power));
  let power = -64;
  while (power < 63 && fractionAt(power) >= 2 ** bits) power++;
  // Beyond the range this is another number, which the caller sees by reading it back.
  if (fractionAt(power) < 2 ** bits) bytes.writeBigUInt64BE(BigInt(fractionAt(power)) << BigInt(56 - bits));
  bytes[0] = (value < 0 ? 0x80 : 0) | (power + 64);
  return bytes.subarray(0, width);
}

/** The nearest that the field can hold. */
export function floatBytes(value: number, { width, hex, little }: Leaf): Buffer {
  if (hex) return toHex(value, width);
  const bytes = Buffer.alloc(width);
  if (width === 4) bytes.writeFloatBE(value);
  else bytes.writeDoubleBE(value);
  return little ? bytes.reverse() : bytes;
}

/** A short float gets the fewest digits that give the same bytes: 0.1, not 0.10000000149. */
export function floatOf(bytes: Buffer, leaf: Leaf): number {
  const big = leaf.little ? Buffer.from(bytes).reverse() : bytes;
  const value = leaf.hex ? fromHex(bytes) : leaf.width === 4 ? big.readFloatBE() : big.readDoubleBE();
  for (let digits = 1; leaf.width === 4 && digits <= 9 && Number.isFinite(value); digits++) {
    const short = Number(value.toPrecision(digits));
    if (floatBytes(short, leaf).equals(bytes)) return short;
  }
  return value;
}
