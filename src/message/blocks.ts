// More than nearly any record leaves over at the end of a block.
const ROOM_BYTES = 4096;

/** Where the bytes begin, in memory that has room before them. */
const fronts = new WeakMap<ArrayBufferLike, number>();

/** For a piece of a stream, to which `joinBlocks` can add what the last piece left over. Its taker gets its memory. */
export function newBlock(length: number): Buffer {
  const block = Buffer.allocUnsafeSlow(ROOM_BYTES + length).subarray(ROOM_BYTES);
  fronts.set(block.buffer, ROOM_BYTES);
  return block;
}

/** As `Buffer.concat`, but a last piece from `newBlock` stays where it is, if the rest fits before it. */
export function joinBlocks(pieces: Buffer[]): Buffer {
  const { buffer, byteOffset, length } = pieces.at(-1) ?? Buffer.alloc(0);
  const before = pieces.reduce((sum, piece) => sum + piece.length, -length);
  if (fronts.get(buffer) !== byteOffset || before > byteOffset) return Buffer.concat(pieces);
  const joined = Buffer.from(buffer, byteOffset - before, before + length);
  pieces.slice(0, -1).reduce((at, piece) => at + piece.copy(joined, at), 0);
  fronts.set(buffer, joined.byteOffset);
  return joined;
}
