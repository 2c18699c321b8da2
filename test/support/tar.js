// A tar archive, written from its specification.

const BLOCK = 512;

/** From { 'member/name': bytes }. `endBlocks` is how many blocks of zeros close it. */
export function tarOf(members, endBlocks = 2) {
  const blocks = Object.entries(members).flatMap(([name, content]) => {
    const header = Buffer.alloc(BLOCK);
    header.write(name);
    header.write('0000644', 100);
    header.write(content.length.toString(8).padStart(11, '0'), 124);
    header.write('        0', 148);
    header.write('ustar\x0000', 257);
    header.write(
      `${header
        .reduce((a, b) => a + b)
        .toString(8)
        .padStart(6, '0')}\0`,
      148,
    );
    return [header, Buffer.from(content), Buffer.alloc(-content.length & (BLOCK - 1))];
  });
  return Buffer.concat([...blocks, Buffer.alloc(endBlocks * BLOCK)]);
}
