/** The members of every parcel of one message. Shared, because each array that goes to another thread is slow to copy. */
export const JUST_ONE = Uint8Array.of(1);

/** Packs rising indexes as a bitmap that starts at the first of them. */
export function packMembers(indexes: ArrayLike<number>): Uint8Array {
  if (indexes.length === 1) return JUST_ONE;
  const first = indexes[0];
  const bits = new Uint8Array(((indexes[indexes.length - 1] - first) >> 3) + 1);
  const unbroken = indexes[indexes.length - 1] - first === indexes.length - 1;
  const filled = unbroken ? indexes.length >> 3 : 0;
  bits.fill(0xff, 0, filled);
  for (let at = filled * 8; at < indexes.length; at++) {
    const bit = indexes[at] - first;
    bits[bit >> 3] |= 1 << (bit & 7);
  }
  return bits;
}

/** The indexes, in their batch, of a parcel's messages. */
export function membersOf({ first, members }: { first: number; members: Uint8Array }): number[] {
  const indexes: number[] = [];
  for (let bit = 0; bit < members.length * 8; bit++) {
    if (members[bit >> 3] & (1 << (bit & 7))) indexes.push(first + bit);
  }
  return indexes;
}

export function hasMember({ first, members }: { first: number; members: Uint8Array }, index: number): boolean {
  const bit = index - first;
  return bit >= 0 && (members[bit >> 3] & (1 << (bit & 7))) !== 0;
}

/** The fields of a parcel that say which messages it holds. */
export function membership(indexes: ArrayLike<number>): { first: number; count: number; members: Uint8Array } {
  return { first: indexes[0], count: indexes.length, members: packMembers(indexes) };
}

/** Some of a batch's messages: bit N of `members` stands for the index `first` + N. */
export interface Members {
  first: number;
  members: Uint8Array;
}

const ONES = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll("0", "").length);

/** How many members have an index from `from` on, and below `to`. */
export function countBetween({ first, members }: Members, from = 0, to = Infinity): number {
  const low = Math.max(from - first, 0);
  const high = Math.min(to - first, members.length * 8) - 1;
  if (low > high) return 0;
  let count = -ONES[members[low >> 3] & ((1 << (low & 7)) - 1)] - ONES[members[high >> 3] >> ((high & 7) + 1)];
  for (let at = low >> 3; at <= high >> 3; at++) count += ONES[members[at]];
  return count;
}

/** A set of a batch's indexes, which works a byte at a time. */
export class Bitmap implements Members {
  readonly first = 0;
  members: Uint8Array;

  /** It takes these bytes for its own. */
  constructor(members: Uint8Array = new Uint8Array()) {
    this.members = members;
  }

  get count(): number {
    return countBetween(this);
  }

  /** Infinity if it is empty. */
  get lowest(): number {
    const at = this.members.findIndex((byte) => byte !== 0);
    return at < 0 ? Infinity : at * 8 + 31 - Math.clz32(this.members[at] & -this.members[at]);
  }

  /** The index after its highest. */
  get end(): number {
    const bytes = this.trimmed();
    return bytes.length === 0 ? 0 : (bytes.length - 1) * 8 + 32 - Math.clz32(bytes.at(-1)!);
  }

  /** Without the zeros at its end. */
  trimmed(): Uint8Array {
    return this.members.subarray(0, this.members.findLastIndex((byte) => byte !== 0) + 1);
  }

  /** Adds those that it lacks, and removes those that it has. */
  toggle({ first, members }: Members): this {
    const start = first >> 3;
    const bits = this.#room(start + members.length + 1);
    for (let at = 0; at < members.length; at++) {
      const shifted = members[at] << (first & 7);
      bits[start + at] ^= shifted;
      bits[start + at + 1] ^= shifted >> 8;
    }
    return this;
  }

  add({ members }: Bitmap): this {
    const bits = this.#room(members.length);
    for (let at = 0; at < members.length; at++) bits[at] |= members[at];
    return this;
  }

  addRange(from: number, to: number): this {
    if (from >= to) return this;
    const bits = this.#room((to + 7) >> 3);
    for (; from < to && from & 7; from++) bits[from >> 3] |= 1 << (from & 7);
    for (; from < to && to & 7; to--) bits[(to - 1) >> 3] |= 1 << ((to - 1) & 7);
    bits.fill(0xff, from >> 3, to >> 3);
    return this;
  }

  /** A new one, of what both have. */
  among({ members }: Bitmap): Bitmap {
    const bits = new Uint8Array(Math.min(members.length, this.members.length));
    for (let at = 0; at < bits.length; at++) bits[at] = this.members[at] & members[at];
    return new Bitmap(bits);
  }

  /** A new one, of what only this has. */
  without({ members }: Bitmap): Bitmap {
    const bits = new Uint8Array(this.members);
    for (let at = Math.min(members.length, bits.length) - 1; at >= 0; at--) bits[at] &= ~members[at];
    return new Bitmap(bits);
  }

  #room(length: number): Uint8Array {
    if (length <= this.members.length) return this.members;
    const bits = new Uint8Array(Math.max(length, Math.min(2 * this.members.length, 1025)));
    bits.set(this.members);
    return (this.members = bits);
  }
}
