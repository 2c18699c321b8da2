// Streams a JSON object that holds long lists, and may be too large for one string.

import { createReadStream } from 'node:fs';
import { getManyValues, none } from 'stream-chain/defs.js';
import { Assembler } from 'stream-json/core/assembler.js';
import { jsonParser } from 'stream-json/core/parser.js';
import { jsonVerifier, type VerifierError } from 'stream-json/core/utils/verifier.js';
import { ZodError, type z } from 'zod';
import { onDisk } from '../../images/names.js';
import { unicodeOf } from './text.js';

/** The schema of the items of each list. */
type Schemas = Record<string, z.ZodType>;

/** The object's fields. One that has a schema is a list, if it is there. */
type Fields<Items extends Schemas> = { [Key in keyof Items]?: z.output<Items[Key]>[] } & Record<
  string,
  unknown
>;

/** Tells a parser that its text has ended. The parsers' types leave this value out. */
const END = none as unknown as string;

/** The text in chunks, and then {@link END}. */
async function* chunksOf(file: string, encoding?: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const bytes of createReadStream(onDisk(file))) {
    decoder ??= new TextDecoder(encoding ?? unicodeOf(bytes), { fatal: true });
    yield decoder.decode(bytes, { stream: true });
  }
  yield decoder?.decode() ?? '';
  yield END;
}

function parseLast(list: unknown[], key: string, schema: z.ZodType): void {
  const index = list.length - 1;
  const { data, error } = schema.safeParse(list[index]);
  if (error) {
    throw new ZodError(
      error.issues.map((issue) => ({ ...issue, path: [key, index, ...issue.path] })),
    );
  }
  list[index] = data;
}

async function assemble(file: string, schemas: Schemas, encoding?: string): Promise<unknown> {
  const parse = jsonParser({ streamValues: false });
  const assembler = new Assembler();
  for await (const chunk of chunksOf(file, encoding)) {
    const tokens = parse(chunk);
    for (const token of tokens === none ? [] : getManyValues(tokens)) {
      const { depth, current } = assembler.consume(token);
      // Directly within a list, every token but its opening bracket completes an item.
      if (depth !== 2 || token.name === 'startArray' || !Array.isArray(current)) continue;
      const key = `${assembler.path[0]}`;
      if (Object.hasOwn(schemas, key)) parseLast(current, key, schemas[key]);
    }
  }
  return assembler.current;
}

/** The parser does not count lines, so the verifier reads a broken file again. */
async function syntaxErrorIn(file: string, encoding?: string): Promise<Error | undefined> {
  const verify = jsonVerifier();
  for await (const chunk of chunksOf(file, encoding)) {
    try {
      verify(chunk);
    } catch (error) {
      const { line, pos } = error as VerifierError;
      const cause = chunk === END ? 'ends too early' : 'is malformed';
      return new Error(`line ${line}, column ${pos}: the JSON ${cause}`);
    }
  }
  return undefined;
}

/**
 * Each item of a list is replaced by its schema's output as soon as it is complete, so only that
 * stays in memory. A file that is not Unicode is read as Latin-1.
 */
export async function readJsonLists<Items extends Schemas>(
  file: string,
  schemas: Items,
  encoding?: string,
): Promise<Fields<Items>> {
  let fields: Fields<Items>;
  try {
    fields = Object(await assemble(file, schemas, encoding));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return readJsonLists(file, schemas, 'latin1');
    if (code || error instanceof ZodError) throw error;
    throw (await syntaxErrorIn(file, encoding)) ?? error;
  }
  for (const key of Object.keys(schemas)) {
    if (!Array.isArray(fields[key])) delete fields[key];
  }
  return fields;
}
